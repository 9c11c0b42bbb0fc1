package filestate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type symlinkArgs struct {
	nameArg
	Target string `arg:"target,required" doc:"what the link leads to, which need not exist"`
	ownerArgs
	Force      bool       `arg:"force" doc:"replace a file or directory that is in the way, and an old backup"`
	Atomic     bool       `arg:"atomic" doc:"replace a file that is in the way; a link is always replaced in one step"`
	Backupname string     `arg:"backupname" doc:"move what is in the way to this path, or name"`
	RenameOnly bool       `arg:"disallow_copy_and_unlink" doc:"fail if backupname is on another file system"`
	Makedirs   bool       `arg:"makedirs" doc:"make missing folders above the link"`
	Mode       data.Value `arg:"mode" doc:"their mode"`
	Inherit    bool       `arg:"inherit_user_and_group" doc:"without user or group, keep those of the old link instead of the minion's"`
}

func symlink(_ context.Context, _ fn.Env, a symlinkArgs) (state.Plan, error) {
	path, err := a.path()
	if err != nil {
		return state.Plan{}, err
	} else if a.Target == "" {
		return fail("target is empty")
	}
	return a.with(a.Mode, func(perms file.Perms) (state.Plan, error) { return a.plan(path, perms) })
}

func ownership(p file.Perms) string {
	if hostos.Windows {
		return data.Str(p.User)
	}
	return data.Str(p.User) + ":" + data.Str(p.Group)
}

func (a symlinkArgs) plan(path string, perms file.Perms) (state.Plan, error) {
	old, resolved, err := file.Look(path, false)
	if err != nil {
		return state.Plan{}, err
	}
	if a.Inherit && old.IsLink() {
		perms = perms.Or(file.PermsOf(&old).WithMode(file.Mode{}))
	}
	perms = perms.OrOwner()
	plan, backup := state.Plan{Done: "Created new symlink " + path + " -> " + a.Target}, ""
	switch target, _ := os.Readlink(resolved); {
	case old.IsLink() && filepath.Clean(target) == filepath.Clean(a.Target):
		return planLinkOwner(path, &old, perms)
	case old.IsLink():
		plan.Changes, plan.Comment = data.MapOf("change", path), "Link "+path+" target is set to be changed to "+a.Target
	case !old.Exists():
		plan.Changes, plan.Comment = data.MapOf("new", path), "Symlink "+path+" to "+a.Target+" is set for creation"
	case a.Force || a.Backupname != "" || (a.Atomic && !old.IsDir()):
		plan.Comment = "The file or directory " + path + " is set for removal to make way for a new symlink targeting " + a.Target
		backup, err = backupPlace(path, a.Backupname, &old, a.Force)
	case old.IsDir():
		return fail("Directory exists where the symlink %s should be", path)
	default:
		return fail("File exists where the symlink %s should be", path)
	}
	noParent := "Directory " + filepath.Dir(path) + " for symlink is not present"
	if parent := filepath.Dir(resolved); !file.IsDir(parent) && a.Makedirs {
		plan.Comment += "\n" + filepath.Dir(path) + " will be created"
	} else if !file.IsDir(parent) {
		plan.Comment += "\n" + noParent
	}
	plan.Apply = func(_ context.Context, result *state.Result) error {
		err := needParent(path, a.Makedirs, perms, noParent)
		if err == nil && (backup != "" || old.IsDir()) {
			err = makeWay(path, backup, !a.RenameOnly)
		}
		if err != nil {
			return err
		}
		return file.At(path, false, func(p files.Place) error {
			if err := p.Symlink(a.Target); err != nil {
				return err
			}
			result.Changes = data.MapOf("new", path)
			return perms.WithMode(file.Mode{}).Apply(p)
		})
	}
	return plan, err
}

func planLinkOwner(path string, link *files.Stat, perms file.Perms) (state.Plan, error) {
	after := ownership(perms)
	if perms.User == nil { // On Windows, any owner will do.
		after = ownership(file.PermsOf(link))
	}
	if perms.Changes(link) == nil {
		return settled("Symlink "+path+" is present and owned by "+after, "The symlink "+path+" is present"), nil
	}
	before := ownership(file.PermsOf(link))
	return state.Plan{
		Changes: data.MapOf("ownership", before),
		Comment: fmt.Sprintf("The symlink %s is present, but the ownership of the symlink would be changed from %s to %s", path, before, after),
		Done:    "Set ownership of symlink " + path + " to " + after,
		Apply: reporting(data.MapOf("ownership", after), func() error {
			return file.At(path, false, perms.WithMode(file.Mode{}).Apply)
		}),
	}, nil
}

type hardlinkArgs struct {
	nameArg
	Target   string `arg:"target,required" doc:"the absolute path of the file"`
	Force    bool   `arg:"force" doc:"replace a file that has no other name"`
	Makedirs bool   `arg:"makedirs" doc:"make missing folders above the link, with user, group and dir_mode"`
	ownerArgs
	DirMode data.Value `arg:"dir_mode" doc:"their mode"`
}

func hardlink(_ context.Context, _ fn.Env, a hardlinkArgs) (state.Plan, error) {
	path, err := a.path()
	if err != nil {
		return state.Plan{}, err
	} else if !filepath.IsAbs(a.Target) {
		return fail("Specified target %s is not an absolute path", a.Target)
	}
	old, _, err := file.Look(path, false)
	target, _, targetErr := file.Look(a.Target, false)
	changes, arrow := data.MapOf("new", path), path+" -> "+a.Target
	plan := state.Plan{Done: "Created new hard link " + arrow}
	switch {
	case err != nil || targetErr != nil:
		return state.Plan{}, errors.Join(err, targetErr)
	case !target.Exists():
		return fail("Target %s for hard link does not exist", a.Target)
	case target.IsDir():
		return fail("Unable to hard link from directory %s", a.Target)
	case old.IsDir():
		return fail("Unable to hard link to directory %s", path)
	case old.Same(&target):
		return fine("Target of hard link %s is already pointing to %s", path, a.Target)
	case !old.Exists():
		plan.Changes, plan.Comment = changes, "Hard link "+path+" to "+a.Target+" is set for creation"
	case old.Nlink > 1:
		plan.Changes, plan.Comment = data.MapOf("change", path), "Link "+path+" target is set to be changed to "+a.Target
		plan.Done = "Set target of hard link " + arrow
	case a.Force:
		plan.Comment = "The file or directory " + path + " is set for removal to make way for a new hard link targeting " + a.Target
		changes.Set("forced", "File for hard link was forcibly replaced")
	default:
		return fail("File exists where the hard link %s should be", path)
	}
	return a.with(a.DirMode, func(perms file.Perms) (state.Plan, error) {
		plan.Apply = reporting(changes, func() error {
			if err := needParent(path, a.Makedirs, perms.OrOwner(), "Directory "+filepath.Dir(path)+" for hard link is not present"); err != nil {
				return err
			}
			return file.Hardlink(a.Target, path)
		})
		return plan, nil
	})
}
