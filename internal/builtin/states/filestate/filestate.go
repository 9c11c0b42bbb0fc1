// Package filestate holds the file states that manage whole files, folders and links.
package filestate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "file.managed", "Give a file its content, owner and mode.", managed).Lacks = []string{"selinux"}
	state.Add(r, "file.serialize", "Write data to a file, in a format such as YAML or JSON.", serialize)
	state.Add(r, "file.accumulated", "Gather text for the template or block of a later state.", accumulated)
	state.Add(r, "file.directory", "Make a directory, and set the owner and mode of it and its contents.", directory)
	state.Add(r, "file.recurse", "Copy a directory from the file server.", recurse).Lacks = []string{"selinux"}
	state.Add(r, "file.symlink", "Make a symbolic link.", symlink)
	state.Add(r, "file.hardlink", "Make a hard link.", hardlink)
	state.Add(r, "file.mknod", "Make a device or a named pipe.", mknod).Strict = true
	state.Add(r, "file.touch", "Make an empty file, or set the times of one that exists.", touch).Strict = true
	state.Add(r, "file.copy", "Copy a file or directory of the minion, unless the copy exists.", copyState)
	state.Add(r, "file.rename", "Move a file or directory, unless it is gone.", rename)
	state.Add(r, "file.absent", "Remove a file, a link or a whole directory.", absent)
	state.Add(r, "file.exists", "Fail unless a path exists.", exists)
	state.Add(r, "file.missing", "Fail if a path exists.", missing)
	state.Add(r, "file.cached", "Keep a copy of a URL in the minion's cache.", cached).Strict = true
	state.Add(r, "file.not_cached", "Remove the copy of a URL from the minion's cache.", notCached).Strict = true
}

func fail(format string, args ...any) (state.Plan, error) {
	return state.Plan{}, fn.SaltError(format, args...)
}

func fine(format string, args ...any) (state.Plan, error) {
	return state.Plan{Comment: fmt.Sprintf(format, args...)}, nil
}

// settled is the plan with nothing to do, where Salt words that differently in a test.
func settled(comment, inTest string) state.Plan {
	return state.Plan{Comment: comment, Preview: func(context.Context) (state.Plan, error) { return state.Plan{Comment: inTest}, nil }}
}

type nameArg struct {
	Name string `arg:"name,required" doc:"an absolute path, which may start with ~"`
}

func (a nameArg) path() (string, error) {
	path := file.ExpandHome(a.Name)
	if !filepath.IsAbs(path) {
		return "", fn.SaltError("Specified file %s is not an absolute path", path)
	}
	return path, nil
}

type ownerArgs struct {
	User     data.Value `arg:"user" doc:"the owner, by name or number"`
	Group    data.Value `arg:"group" doc:"the group, by name or number"`
	Owner    data.Value `arg:"owner" doc:"the owner, if user is not given"`
	WinOwner data.Value `arg:"win_owner" doc:"Windows: the owner, whatever user is"`
}

// with is file.WithPerms for the owner in a.
func (a ownerArgs) with(mode data.Value, look func(file.Perms) (state.Plan, error)) (state.Plan, error) {
	if a.User == nil {
		a.User = a.Owner
	}
	if hostos.Windows && a.WinOwner != nil {
		a.User = a.WinOwner
	}
	return file.WithPerms(a.User, a.Group, mode, look)
}

// needParent makes the folder that holds path if it may, and otherwise fails with complaint if that is missing.
func needParent(path string, mayMake bool, perms file.Perms, complaint string) error {
	if file.IsDir(filepath.Dir(filepath.Clean(path))) {
		return nil
	} else if !mayMake {
		return errors.New(complaint)
	}
	return file.MakeParents(path, perms)
}

// merged returns the entries of all maps, or nil if there are none.
func merged(maps ...*data.Map) (all *data.Map) {
	for _, m := range maps {
		if m.Len() > 0 {
			all = all.Copy()
			all.Update(m)
		}
	}
	return all
}

// newborn describes a file that the minion has just made at path, before it is given an owner.
func newborn(path string, mode uint32) *files.Stat {
	var st files.Stat
	st.Mode, st.UID, st.GID = syscall.S_IFREG|mode, uint32(os.Geteuid()), uint32(os.Getegid())
	if dir, err := hostos.StatOf(filepath.Dir(path)); err == nil && (dir.Mode&syscall.S_ISGID != 0 || hostos.MacOS) {
		st.GID = dir.GID
	}
	return &st
}

// reporting is the Apply of a state whose real changes are not worded as its planned ones are.
func reporting(changes *data.Map, work func() error) func(context.Context, *state.Result) error {
	return func(_ context.Context, result *state.Result) error {
		err := work()
		if err == nil {
			result.Changes = changes
		}
		return err
	}
}
