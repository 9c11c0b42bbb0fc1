package file

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// backupStamp follows the file's name, as in Salt, except that there the dot is an underscore.
var backupStamp = func() string {
	if hostos.Windows {
		return "_Mon_Jan_02_15-04-05.000000_2006"
	}
	return "_Mon_Jan_02_15:04:05.000000_2006"
}()

func backupPrefix(env fn.Env, path string) string {
	return filepath.Join(data.Str(env.Opts().Value("cachedir")), "file_backup", cp.WithoutDrive(Resolve(path)))
}

// Backup keeps a copy of a file in the minion's cachedir. Only the minion's user can read the copy.
func Backup(env fn.Env, p files.Place) error {
	content, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer content.Close()
	name := backupPrefix(env, p.Path) + strings.Replace(time.Now().Format(backupStamp), ".", "_", 1)
	f, err := files.Dest{Path: name, Mode: 0o600, MakeDirs: 0o700}.Write(content)
	if err != nil {
		return err
	}
	return f.Close()
}

type backup struct {
	path string
	made time.Time
	size int
}

// backupsOf returns the newest first.
func backupsOf(env fn.Env, path string) (all []backup) {
	dir, name := filepath.Split(backupPrefix(env, path))
	entries, _ := os.ReadDir(dir) // No folder, no backups.
	for _, entry := range entries {
		stamp, ok := strings.CutPrefix(entry.Name(), name)
		if dot := strings.Index(backupStamp, "."); ok && len(stamp) == len(backupStamp) {
			made, err := time.Parse(backupStamp, stamp[:dot]+"."+stamp[dot+1:])
			if info, gone := entry.Info(); err == nil && gone == nil {
				all = append(all, backup{dir + entry.Name(), made, int(info.Size())})
			}
		}
	}
	slices.SortFunc(all, func(a, b backup) int { return b.made.Compare(a.made) })
	return all
}

type listBackupsArgs struct {
	pathArg
	Limit *int `arg:"limit" doc:"list at most this many"`
}

func listBackups(_ context.Context, env fn.Env, a listBackupsArgs) (data.Value, error) {
	byID := &data.Map{}
	for id, b := range backupsOf(env, a.expanded()) {
		if a.Limit == nil || id < *a.Limit {
			byID.Set(id, data.MapOf("Backup Time", b.made.Format("Mon Jan 02 2006 15:04:05.000000"), "Size", b.size, "Location", b.path))
		}
	}
	return byID, nil
}

type backupArgs struct {
	pathArg
	ID int `arg:"backup_id,required" doc:"its number in file.list_backups"`
}

// with reports, as a result and a comment, how use fared with the chosen backup.
func (a backupArgs) with(env fn.Env, use func(backup string) (comment string, err error)) *data.Map {
	all := backupsOf(env, a.expanded())
	if a.ID < 0 || a.ID >= len(all) {
		return data.MapOf("result", false, "comment", fmt.Sprintf("backup_id '%d' does not exist for %s", a.ID, a.expanded()))
	}
	comment, err := use(all[a.ID].path)
	if err != nil {
		comment = err.Error()
	}
	return data.MapOf("result", err == nil, "comment", comment)
}

func restoreBackup(_ context.Context, env fn.Env, a backupArgs) (data.Value, error) {
	return a.with(env, func(backup string) (string, error) {
		return "Successfully restored " + backup + " to " + a.expanded(), At(a.expanded(), true, func(to files.Place) error {
			var perms Perms
			if err := Backup(env, to); files.Missing(err) {
				perms.Mode = ModeOf(0o600) // Its mode is not known, and it may be a secret.
			} else if err != nil {
				return err
			}
			return At(backup, false, func(from files.Place) error { return copyFile(from, to, perms) })
		})
	}), nil
}

func deleteBackup(_ context.Context, env fn.Env, a backupArgs) (data.Value, error) {
	return a.with(env, func(backup string) (string, error) { return "Successfully removed " + backup, os.Remove(backup) }), nil
}
