package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
)

// maxListing stops a tree whose links multiply it without end.
const maxListing = 2_000_000

func (r *roots) List(ctx context.Context, env, dir string) (Listing, error) {
	dir, err := Clean(dir)
	if err != nil {
		return Listing{}, err
	}
	dirs, ok := r.dirs(env)
	if !ok {
		return Listing{}, &NotFoundError{Env: env, Path: dir}
	}
	w := &walker{roots: r, env: env, found: Listing{Symlinks: map[string]string{}}}
	for _, w.top = range dirs {
		if err := w.walk(ctx, dir, nil); err != nil {
			return Listing{}, err
		}
	}
	w.found.tidy()
	return w.found, nil
}

// A walker lists the roots of one environment.
type walker struct {
	*roots
	env, top string
	found    Listing
}

// walk lists one folder, unless a link has led back to one of those above it.
func (w *walker) walk(ctx context.Context, dir string, above []fs.FileInfo) error {
	if len(w.found.Files)+len(w.found.Dirs) > maxListing {
		return fmt.Errorf("environment %q has more than %d files and folders", w.env, maxListing)
	}
	full := path.Join(w.top, dir)
	info, err := os.Stat(full)
	switch {
	case absent(err):
		return nil
	case err != nil:
		return err
	case !info.IsDir() || slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	}
	entries, err := w.entries(full)
	if absent(err) || (errors.Is(err, fs.ErrPermission) && above != nil) { // such as lost+found
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := path.Join(dir, entry.Name()); w.record(name, entry.Type()) {
			if err := w.walk(ctx, name, append(above, info)); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (w *walker) entries(full string) ([]fs.DirEntry, error) {
	f, err := w.open(w.env, full)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadDir(-1)
}

// record adds one entry to the listing if it is served, and reports whether to look inside it.
func (w *walker) record(name string, kind fs.FileMode) (enter bool) {
	full := path.Join(w.top, name)
	isLink := kind&fs.ModeSymlink != 0
	if isLink && w.rules.HideLinks {
		return false
	}
	hidden := w.hidden(name, full)
	if isLink {
		target, err := os.Readlink(full)
		if _, shadowed := w.found.Symlinks[name]; err == nil && !hidden && !shadowed {
			w.found.Symlinks[name] = target
		}
		_, _, outside := w.confine(w.env, full)
		info, err := os.Stat(full)
		if err != nil || outside != nil {
			return false
		}
		kind = info.Mode()
	}
	switch {
	case hidden: // As in Salt, what is inside a hidden folder is judged by its own path.
	case kind.IsRegular():
		w.found.Files = append(w.found.Files, name)
	case kind.IsDir():
		w.found.Dirs = append(w.found.Dirs, name)
	}
	return kind.IsDir() && (!isLink || !w.rules.SkipLinkedDirs)
}
