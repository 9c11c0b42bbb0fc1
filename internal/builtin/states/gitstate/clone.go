package gitstate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// isRepository does not ask git, which would answer for any repository that dir lies in.
func isRepository(dir string, bare bool) bool {
	marks := []string{".git"}
	if bare {
		marks = []string{"HEAD", "refs"}
	}
	return !slices.ContainsFunc(marks, func(mark string) bool {
		_, err := os.Stat(filepath.Join(dir, mark))
		return err != nil
	})
}

// occupied reports whether dir, which is no repository, holds files. That is an error unless force,
// the argument called forceName, allows them to go.
func occupied(dir string, force bool, forceName string) (bool, error) {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("Target '%s' cannot hold a repository: %w", dir, errors.Unwrap(err))
	case len(entries) == 0:
		return false, nil
	case !force:
		return true, fmt.Errorf("Target '%s' exists, is non-empty and is not a git repository. Set the '%s' option to True to remove this directory's contents and proceed", dir, forceName)
	}
	if _, resolved, err := file.Look(dir, true); err != nil || hostos.IsTop(resolved) {
		return true, errors.Join(err, fmt.Errorf("Target '%s' is not a folder that may be emptied", dir))
	}
	return true, nil
}

// empty removes all that is in dir, except keep.
func empty(dir files.Place, keep string) error {
	return dir.Walk(func(p files.Place, _ *files.Stat) (bool, error) {
		if filepath.Base(p.Path) == keep {
			return false, nil
		}
		return false, p.Remove()
	})
}

// planClone plans a clone with the given options. finish brings the new checkout to where it should be.
func (c checkout) planClone(force bool, options []string, finish func(context.Context, *progress) error) (state.Plan, error) {
	replace, err := occupied(c.target, force, "force_clone")
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Changes: &data.Map{}, Comment: fmt.Sprintf("Repository %s would be cloned to %s", c.url, c.target)}
	if replace {
		plan.Changes.Set("forced clone", true)
		plan.Comment = fmt.Sprintf("Target directory %[1]s exists. Since force_clone=True, the contents of %[1]s would be deleted, and %s would be cloned into this directory.", c.target, c.url)
	}
	plan.Changes.Set("new", c.url+" => "+c.target)
	plan.Apply = applying(func(ctx context.Context, p *progress) error {
		if err := c.clone(ctx, replace, options); err != nil {
			return fmt.Errorf("Clone failed: %w", err)
		}
		p.changes = plan.Changes.Copy()
		p.say("%s cloned to %s", c.url, c.target)
		return finish(ctx, p)
	})
	return plan, nil
}

// clone removes what it replaces only once the clone has succeeded.
func (c checkout) clone(ctx context.Context, replace bool, options []string) error {
	staging := ""
	if replace {
		staging = ".brine-clone-" + rand.Text()
	}
	_, err := c.repo.In("").Connect(ctx, slices.Concat([]string{"clone"}, options, []string{"--", c.url, filepath.Join(c.target, staging)})...)
	if err != nil || !replace {
		return err
	}
	return file.At(c.target, true, func(dir files.Place) error {
		if err := empty(dir, staging); err != nil {
			return err
		}
		return file.AtExactly(filepath.Join(dir.Path, staging), moveUp)
	})
}

// moveUp puts what is in dir beside it, and removes dir.
func moveUp(dir files.Place) error {
	err := dir.Walk(func(p files.Place, _ *files.Stat) (bool, error) {
		return false, file.AtExactly(filepath.Join(filepath.Dir(dir.Path), filepath.Base(p.Path)), p.Rename)
	})
	return errors.Join(err, dir.Rmdir())
}
