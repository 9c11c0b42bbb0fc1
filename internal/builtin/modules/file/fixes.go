package file

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Fix is a change of one file's owner or mode.
type Fix struct {
	Name    string // as the caller would spell it
	Changes *data.Map

	resolved string
	perms    Perms
}

// Fixes are found first, and applied later to just the files that were looked at.
type Fixes []Fix

// Add notes a path if it exists, and differs from perms. A link that leads nowhere stands for itself.
func (f *Fixes) Add(path string, follow bool, perms Perms) error {
	st, resolved, err := Look(path, follow)
	if err == nil && follow && !st.Exists() {
		st, resolved, err = Look(path, false)
	}
	if st.Exists() {
		f.add(path, resolved, &st, perms)
	}
	return err
}

func (f *Fixes) add(name, resolved string, st *files.Stat, perms Perms) {
	if changes := perms.Changes(st); changes != nil {
		*f = append(*f, Fix{name, changes, resolved, perms})
	}
}

// A Recursion says what all that is inside a folder should have. It never enters a link.
type Recursion struct {
	Dirs, Files Perms
	MaxDepth    *int // how many levels of folders to enter; nil for all
	Follow      bool // set the perms of a link's target
}

// AddInside notes what differs inside a folder.
func (f *Fixes) AddInside(ctx context.Context, dir string, r Recursion) error {
	return At(dir, true, func(top files.Place) error {
		return top.Walk(func(p files.Place, st *files.Stat) (bool, error) {
			inside := strings.TrimPrefix(filepath.ToSlash(p.Path[len(top.Path):]), "/")
			perms := r.Files
			if st.IsDir() || (st.IsLink() && IsDir(p.Path)) {
				if perms = r.Dirs; r.MaxDepth != nil && strings.Count(inside, "/") >= *r.MaxDepth {
					return false, nil
				}
			}
			if st.IsLink() && r.Follow {
				return false, f.Add(filepath.Join(dir, inside), true, perms)
			}
			f.add(filepath.Join(dir, inside), p.Path, st, perms)
			return true, ctx.Err()
		})
	})
}

// Apply goes on past a failure, and passes over what has vanished.
func (f Fixes) Apply() error {
	var failures []error
	for _, fix := range f {
		if err := AtExactly(fix.resolved, fix.perms.Apply); !files.Missing(err) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
