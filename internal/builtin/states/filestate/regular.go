package filestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/winacl"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// writeArgs are common to the states that write a whole file.
type writeArgs struct {
	Backup      data.Value `arg:"backup" doc:"minion keeps the old content in cachedir/file_backup; by default the option backup_mode"`
	ShowChanges bool       `arg:"show_changes" default:"true" doc:"show the diff; False keeps secrets out of the output"`
	ShowDiff    bool       `arg:"show_diff" default:"true" doc:"an old name for show_changes"`
	Create      bool       `arg:"create" default:"true" doc:"if False, leave a missing file missing"`
}

// A regular is a regular file, as a state wants it.
type regular struct {
	writeArgs
	env    fn.Env
	path   string
	perms  file.Perms
	attrs  *string
	access *winacl.Wish // nil for any

	// content is called only if it is needed. It is nil if any content will do.
	content  func() (*content, error)
	replace  bool
	noFollow bool
	bulk     bool
	keepMode bool
	displace bool // remove a directory that is in the way

	makedirs bool
	dirMode  file.Mode
	checker
}

func (r *regular) plan(ctx context.Context) (plan state.Plan, err error) {
	p, err := files.Locate(r.path, !r.noFollow)
	var st files.Stat
	if err == nil {
		defer p.Close()
		st, err = p.Stat()
	}
	switch {
	case err != nil && !files.Missing(err):
		return plan, err
	case !r.Create && !st.IsRegular() && !st.IsLink():
		return fine("File %s is not present and is not set for creation", r.path)
	case st.IsDir() && !r.displace:
		return fail("Specified target %s is a directory", r.path)
	case !st.Exists() || st.IsDir():
		return r.planNew()
	case r.content == nil || !r.replace:
		return r.planPerms(p, &st)
	case !st.IsRegular() && !st.IsLink():
		return fail("Specified target %s is not a regular file", r.path)
	}
	return r.planUpdate(ctx, p, &st)
}

func (r *regular) load() (*content, error) {
	c, err := r.content()
	if err == nil && r.keepMode {
		r.perms.Mode = c.mode
	}
	return c, err
}

func (r *regular) pending(changes *data.Map, apply func(context.Context, *state.Result) error) state.Plan {
	return state.Plan{
		Changes: changes, Apply: apply, Done: "File " + r.path + " updated",
		Comment: "The file " + r.path + " is set to be changed\nNote: No changes made, actual changes may\nbe different due to other states.",
	}
}

func (r *regular) planNew() (_ state.Plan, err error) {
	c, changes, done := textContent(""), data.MapOf("new", "file "+r.path+" created"), "Empty file"
	if r.content != nil {
		if c, err = r.load(); err != nil {
			return state.Plan{}, err
		}
		changes, done = data.MapOf("diff", "New file"), ""
	}
	return r.pending(data.MapOf("newfile", r.path), func(ctx context.Context, result *state.Result) error {
		if err := r.check(ctx, r.env, c, r.perms); err != nil {
			return err
		}
		if err := needParent(r.path, r.makedirs, r.perms.WithMode(cmp.Or(r.dirMode, r.perms.Mode.ForFolder())), "Parent directory not present"); err != nil {
			return err
		}
		if r.displace && file.IsDir(r.path) {
			if err := file.Remove(r.path); err != nil {
				return err
			}
		}
		return file.At(r.path, !r.noFollow, func(p files.Place) error {
			if err := r.write(ctx, p, c); err != nil {
				return err
			}
			// Salt makes a private file of its own, and reports how that is then handed over.
			perms, born := r.perms, newborn(p.Path, 0o600)
			if st, err := p.Stat(); err == nil && c.fromSource {
				perms.Mode = file.ModeOf(st.Mode)
			}
			result.Changes, result.Comment = merged(changes, perms.Changes(born)), done
			return r.unlocked(p, born, result, func() error { return relabel(ctx, p.Path) })
		})
	}), nil
}

func (r *regular) planPerms(p files.Place, st *files.Stat) (state.Plan, error) {
	oldAttrs, attrsDiffer, err := r.lookAtAttrs(p, st)
	changes := r.perms.Changes(st)
	if err != nil || (changes == nil && !attrsDiffer) {
		return settled("File "+r.path+" exists with proper permissions. No changes made.", "File "+r.path+" not updated"), err
	}
	plan := r.pending(changes, r.updater(p.Path, st, nil, changes))
	if plan.Comment, plan.Done = "File "+r.path+" not updated", ""; changes.Has("mode") {
		plan.Comment = fmt.Sprintf("File %s will be updated with permissions %s from its current state of %s", r.path, r.perms.Mode, file.ModeOf(st.Mode))
	}
	if attrsDiffer {
		plan.Changes = merged(changes, r.attrsChange(oldAttrs))
	}
	return plan, nil
}

func (r *regular) planUpdate(ctx context.Context, p files.Place, st *files.Stat) (state.Plan, error) {
	c, err := r.load()
	if err != nil {
		return state.Plan{}, err
	}
	diff, err := r.diff(ctx, p, st, c)
	if err != nil {
		return state.Plan{}, err
	}
	changes := r.perms.Changes(st)
	if diff == "" {
		c = nil
	} else {
		changes = merged(data.MapOf("diff", diff), changes)
	}
	_, attrsDiffer, err := r.lookAtAttrs(p, st)
	if err != nil || (changes == nil && !attrsDiffer) {
		return settled("File "+r.path+" is in the correct state", "The file "+r.path+" is in the correct state"), err
	}
	plan := r.pending(changes, r.updater(p.Path, st, c, changes))
	if attrsDiffer {
		plan.Changes = merged(changes, data.MapOf("attrs", *r.attrs))
	}
	return plan, nil
}

// diff is empty if the file has the content.
func (r *regular) diff(ctx context.Context, p files.Place, st *files.Stat, c *content) (string, error) {
	if st.IsLink() {
		return "Replace symbolic link with regular file", nil
	}
	if held, err := c.heldBy(p, st); held || err != nil {
		return "", err
	}
	if hidden, err := file.HiddenDiff(ctx, r.env, true, r.ShowChanges && r.ShowDiff); hidden != "" {
		return hidden, err
	}
	before, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	defer before.Close()
	after, err := c.open(ctx)
	if err != nil {
		return "", err
	}
	defer after.Close()
	diff, err := file.Diff(before, after)
	return cmp.Or(diff, "Replace text file"), err // Two encodings of one text have no diff.
}

// updater changes the file that was looked at, and its content unless c is nil.
func (r *regular) updater(resolved string, old *files.Stat, c *content, changes *data.Map) func(context.Context, *state.Result) error {
	perms := r.perms
	if !perms.Mode.Set && old.IsRegular() { // As in Salt, setuid outlasts a change of owner.
		perms.Mode = file.ModeOf(old.Mode)
	}
	return func(ctx context.Context, result *state.Result) error {
		if c != nil {
			if err := r.check(ctx, r.env, c, perms); err != nil {
				return err
			}
		}
		return file.AtExactly(resolved, func(p files.Place) error {
			return r.unlocked(p, old, result, func() (err error) {
				if c == nil {
					err = perms.Apply(p)
				} else if err = r.backUp(ctx, p, old); err == nil {
					err = r.write(ctx, p, c)
				}
				if err == nil {
					result.Changes = changes
				}
				return err
			})
		})
	}
}

func (r *regular) backUp(ctx context.Context, p files.Place, old *files.Stat) (err error) {
	mode := r.Backup
	if !data.Truthy(mode) {
		mode, err = fn.Call(ctx, r.env, "config.option", "backup_mode")
	}
	if err != nil || !old.IsRegular() || (mode != "minion" && mode != "both") {
		return err
	}
	return file.Backup(r.env, p)
}

func (r *regular) write(ctx context.Context, p files.Place, c *content) error {
	content, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	dest := r.perms.Dest(p.Path)
	dest.Bulk = r.bulk
	private := false // until it has its access list
	if r.access != nil {
		if old, _ := p.Stat(); !old.IsRegular() {
			dest.Mode, private = 0o600, true
		}
	}
	f, err := dest.WriteAt(p, content)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", r.path, err)
	}
	if err := f.Close(); err != nil || !private {
		return err
	}
	return r.access.Open(p)
}

// relabel gives a new file the label that SELinux has for its path. Until now it had no name to go by.
func relabel(ctx context.Context, path string) error {
	if _, off := os.Stat("/sys/fs/selinux/enforce"); off == nil {
		if _, err := hosttool.Run(ctx, "restorecon", path); !errors.Is(err, hosttool.ErrNotInstalled) {
			return err
		}
	}
	return nil
}
