package file

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func fileExists(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	info, err := os.Stat(a.expanded())
	return err == nil && info.Mode().IsRegular(), nil
}

func directoryExists(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	return IsDir(a.expanded()), nil
}

// IsDir reports whether a path leads to a directory.
func IsDir(p string) bool {
	info, err := os.Stat(p)
	return err == nil && info.IsDir()
}

type accessArgs struct {
	pathArg
	Mode string `arg:"mode,required" doc:"f (it exists), r, w or x"`
}

func access(_ context.Context, _ fn.Env, a accessArgs) (data.Value, error) {
	p := a.expanded()
	if !filepath.IsAbs(p) {
		return nil, fn.SaltError("Path to link must be absolute.")
	}
	for letter, mode := range map[string]uint32{"f": 0, "r": 4, "w": 2, "x": 1} {
		if a.Mode == letter || a.Mode == fmt.Sprint(mode) {
			return hostos.May(p, mode), nil
		}
	}
	return nil, fn.SaltError("Invalid mode specified.")
}

// metadata is what the system knows of a file.
type metadata struct{ files.Stat }

// metadataOf describes a link itself if it is not to be followed, or leads nowhere.
func metadataOf(p string, follow bool) (m metadata, err error) {
	if follow {
		if m.Stat, err = hostos.StatOf(p); err == nil {
			return m, nil
		}
	}
	m.Stat, err = hostos.LstatOf(p)
	return m, err
}

// kind returns the file's type as file.stats names it, and as file.find does.
func (m metadata) kind() (name, letter string) {
	switch m.Type() {
	case syscall.S_IFDIR:
		return "dir", "d"
	case syscall.S_IFCHR:
		return "char", "c"
	case syscall.S_IFBLK:
		return "block", "b"
	case syscall.S_IFLNK:
		return "link", "l"
	case syscall.S_IFIFO:
		return "pipe", "p"
	case syscall.S_IFSOCK:
		return "socket", "s"
	}
	return "file", "f"
}

// user returns the owner's name, or else number.
func (m metadata) user(accounts account.Database) data.Value {
	if u, found := accounts.UserByID(m.UID); found {
		return u.Name
	}
	return int(m.UID)
}

// group returns the group's name, or else number.
func (m metadata) group(accounts account.Database) data.Value {
	if g, found := accounts.GroupByID(m.GID); found {
		return g.Name
	}
	return int(m.GID)
}

func seconds(t syscall.Timespec) float64 { return float64(t.Sec) + float64(float64(t.Nsec)*1e-9) }

type followArg struct {
	FollowSymlinks bool `arg:"follow_symlinks" default:"true" doc:"describe a link's target, not the link"`
}

type statsArgs struct {
	pathArg
	HashType string `arg:"hash_type" doc:"add the content's hash of this kind, as sum"`
	followArg
}

func stats(ctx context.Context, _ fn.Env, a statsArgs) (data.Value, error) {
	return a.describe(ctx)
}

func (a statsArgs) describe(ctx context.Context) (*data.Map, error) {
	p := a.expanded()
	m, err := metadataOf(p, a.FollowSymlinks)
	if err != nil {
		return nil, fn.SaltError("Path not found: %s", p)
	}
	accounts, err := account.Load("")
	if err != nil {
		return nil, err
	}
	all := data.MapOf(
		"inode", int(m.Ino), "uid", hostos.ShownID(m.UID), "gid", hostos.ShownID(m.GID), "group", m.group(accounts), "user", m.user(accounts),
		"atime", seconds(m.Atim), "mtime", seconds(m.Mtim), "ctime", seconds(m.Ctim),
		"size", int(m.Size), "mode", fmt.Sprintf("%04o", m.Mode&0o7777),
	)
	if a.HashType != "" {
		sum, err := hashFile(ctx, p, a.HashType)
		if err != nil {
			return nil, err
		}
		all.Set("sum", sum)
	}
	kind, _ := m.kind()
	all.Set("type", kind)
	all.Set("target", Resolve(p))
	return all, nil
}

type statsFieldArgs struct {
	pathArg
	followArg
}

func statsField(key string) func(context.Context, fn.Env, statsFieldArgs) (data.Value, error) {
	return func(ctx context.Context, _ fn.Env, a statsFieldArgs) (data.Value, error) {
		all, err := statsArgs{pathArg: a.pathArg, followArg: a.followArg}.describe(ctx)
		return all.Value(key), err
	}
}

func lstat(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	path, err := a.absolute()
	if m, missing := metadataOf(path, false); missing == nil {
		return data.MapOf(
			"st_atime", seconds(m.Atim), "st_ctime", seconds(m.Ctim), "st_gid", int(m.GID), "st_mode", int(m.Mode),
			"st_mtime", seconds(m.Mtim), "st_nlink", int(m.Nlink), "st_size", int(m.Size), "st_uid", int(m.UID),
		), nil
	}
	return &data.Map{}, err
}
