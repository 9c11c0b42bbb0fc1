package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type ownerArgs struct {
	User  data.Value `arg:"user" doc:"the owner, by name or number"`
	Group data.Value `arg:"group" doc:"the group, by name or number"`
}

type folderArgs struct {
	Path string `arg:"path,required" alias:"dir_path" doc:"a path on the minion"`
	ownerArgs
	Mode data.Value `arg:"mode" doc:"the mode of each folder that is made"`
}

func (a folderArgs) make(dir string) error {
	perms, err := ParsePerms(a.User, a.Group, a.Mode)
	if err != nil {
		return err
	}
	return MakeDirs(dir, perms)
}

func mkdir(_ context.Context, _ fn.Env, a folderArgs) (data.Value, error) {
	return true, a.make(ExpandHome(a.Path))
}

func makedirs(_ context.Context, _ fn.Env, a folderArgs) (data.Value, error) {
	dir := filepath.Dir(ExpandHome(a.Path))
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return fmt.Sprintf("Directory '%s' already exists", dir), nil
	} else if err == nil {
		return fmt.Sprintf("The path '%s' already exists and is not a directory", dir), nil
	}
	return nil, a.make(dir)
}

type makedirsPermsArgs struct {
	Name string `arg:"name,required" doc:"the folder"`
	ownerArgs
	Mode data.Value `arg:"mode" default:"'0755'" doc:"the mode of each folder that is made"`
}

func makedirsPerms(_ context.Context, _ fn.Env, a makedirsPermsArgs) (data.Value, error) {
	if hostos.Windows && a.Mode == "0755" { // The default.
		a.Mode = nil
	}
	return nil, folderArgs{ownerArgs: a.ownerArgs, Mode: a.Mode}.make(ExpandHome(a.Name))
}

type removeArgs struct {
	pathArg
	Rest *data.Map `arg:"**kwargs" doc:"ignored"`
}

func remove(_ context.Context, _ fn.Env, a removeArgs) (data.Value, error) {
	path, err := a.absolute()
	if err != nil {
		return nil, err
	}
	st, _, err := Look(path, false)
	if err == nil {
		err = Remove(path)
	}
	if err != nil {
		return nil, fn.SaltError("Could not remove '%s': %w", path, err)
	}
	return st.Exists(), nil
}

type rmdirArgs struct {
	pathArg
	Recurse   bool `arg:"recurse" doc:"first remove the empty folders inside it"`
	Verbose   bool `arg:"verbose" doc:"list what was removed, and what could not be"`
	OlderThan int  `arg:"older_than" doc:"only folders that have not changed for this many days"`
}

func rmdir(ctx context.Context, _ fn.Env, a rmdirArgs) (data.Value, error) {
	path, err := a.absolute()
	if err != nil {
		return nil, err
	} else if !IsDir(path) {
		return nil, fn.SaltError("A valid directory was not specified.")
	}
	var dirs []string
	consider := func(p files.Place, st *files.Stat) (bool, error) {
		if st.IsDir() && (a.OlderThan == 0 || time.Unix(st.Mtim.Unix()).Before(time.Now().AddDate(0, 0, -a.OlderThan))) {
			dirs = append(dirs, p.Path)
		}
		return true, ctx.Err()
	}
	if err := At(path, false, func(p files.Place) error {
		st, err := p.Stat()
		if _, _ = consider(p, &st); err != nil || !a.Recurse {
			return err
		}
		return p.Walk(consider)
	}); err != nil {
		return nil, err
	}
	deleted, failures := &data.List{}, &data.List{}
	for _, dir := range slices.Backward(dirs) {
		if err := AtExactly(dir, files.Place.Rmdir); err != nil {
			failures.Items = append(failures.Items, data.ListOf(dir, err.Error()))
		} else {
			deleted.Items = append(deleted.Items, dir)
		}
	}
	result := len(failures.Items) == 0 && (a.Recurse || len(dirs) > 0)
	if a.Verbose {
		return data.MapOf("deleted", deleted, "errors", failures, "result", result), nil
	}
	return result, nil
}

// Times are those of touch, in seconds since 1970.
type Times struct {
	Atime *float64 `arg:"atime" doc:"the time of the last read, in seconds since 1970; by default now"`
	Mtime *float64 `arg:"mtime" doc:"the time of the last change, in seconds since 1970; by default now"`
}

func timeOf(seconds *float64) time.Time {
	if seconds == nil {
		return time.Time{}
	}
	return time.UnixMicro(int64(*seconds * 1e6))
}

// HeldBy reports whether any time is given, and a file has all that are.
func (t Times) HeldBy(st *files.Stat) bool {
	return t != Times{} && (t.Atime == nil || timeOf(t.Atime).Equal(time.Unix(st.Atim.Unix()))) &&
		(t.Mtime == nil || timeOf(t.Mtime).Equal(time.Unix(st.Mtim.Unix())))
}

// Touch makes an empty file if there is nothing at path, and sets its times.
func Touch(path string, t Times) error {
	return At(path, true, func(p files.Place) error {
		if f, err := p.Open(os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			_ = f.Close()
		} else if !errors.Is(err, os.ErrExist) {
			return err
		}
		return p.SetTimes(timeOf(t.Atime), timeOf(t.Mtime))
	})
}

type touchArgs struct {
	Name string `arg:"name,required" doc:"a path on the minion"`
	Times
}

func touch(_ context.Context, _ fn.Env, a touchArgs) (data.Value, error) {
	return true, Touch(ExpandHome(a.Name), a.Times)
}

type writeArgs struct {
	pathArg
	Lines []data.Value `arg:"*args" doc:"the lines"`
	Named data.Value   `arg:"args" doc:"the lines, if they would pass for keyword arguments"`
}

func write(_ context.Context, _ fn.Env, a writeArgs) (data.Value, error) {
	if items, isList := data.Items(a.Named); isList {
		a.Lines = items
	} else if a.Named != nil {
		a.Lines = []data.Value{a.Named}
	}
	var text strings.Builder
	for _, line := range a.Lines {
		text.WriteString(data.Str(line) + hostos.Newline)
	}
	path := a.expanded()
	return fmt.Sprintf(`Wrote %d lines to "%s"`, len(a.Lines), path), Perms{}.Dest(path).Replace([]byte(text.String()))
}

type truncateArgs struct {
	pathArg
	Length int `arg:"length,required" doc:"the new size, in bytes"`
}

func truncate(_ context.Context, _ fn.Env, a truncateArgs) (data.Value, error) {
	return nil, At(a.expanded(), true, func(p files.Place) error {
		f, err := p.Open(os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(f.Truncate(int64(a.Length)), f.Close())
	})
}

type linkArgs struct {
	Target string `arg:"src,required" doc:"what the link leads to"`
	pathArg
}

func hardlink(_ context.Context, _ fn.Env, a linkArgs) (data.Value, error) {
	target, err := pathArg{a.Target}.absolute()
	if err != nil {
		return nil, err
	}
	if _, missing := os.Lstat(a.Path); missing == nil {
		err = syscall.EEXIST
	} else {
		err = Hardlink(target, a.Path)
	}
	if err != nil {
		return nil, fn.SaltError("Could not create '%s': %w", a.Path, err)
	}
	return true, nil
}

// Hardlink makes path another name of target, replacing any file that is there.
func Hardlink(target, path string) error { return between(path, target, files.Place.Link) }

type symlinkArgs struct {
	linkArgs
	Force  bool `arg:"force" doc:"replace a file or link that is there"`
	Atomic bool `arg:"atomic" doc:"the same as force, since replacing is always atomic"`
}

func symlink(_ context.Context, _ fn.Env, a symlinkArgs) (data.Value, error) {
	path, err := a.absolute()
	if err != nil {
		return nil, err
	}
	return true, At(path, false, func(p files.Place) error {
		old, _ := p.Stat()
		switch target, _ := p.Readlink(); {
		case old.IsLink() && filepath.Clean(target) == filepath.Clean(a.Target):
			return nil
		case a.Force || a.Atomic || !old.Exists():
			return p.Symlink(a.Target)
		case old.IsLink():
			return fn.SaltError("Found existing symlink: %s", path)
		}
		return fn.SaltError("Existing path is not a symlink: %s", path)
	})
}
