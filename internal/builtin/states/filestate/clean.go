package filestate

import (
	"cmp"
	"context"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A cleaner finds what clean: True removes from a folder. Its paths are relative to that.
type cleaner struct {
	name, resolved string // the folder as the state spells it, and free of links
	kept           keepings
}

type keeping int

const (
	itself keeping = iota + 1
	withContents
)

// keepings know a path by any spelling that the file system does.
type keepings map[string]keeping

func (k keepings) of(path string) keeping { return k[hostos.FoldCase(filepath.FromSlash(path))] }

func newCleaner(name string) (*cleaner, error) {
	_, resolved, err := file.Look(name, true)
	return &cleaner{name: filepath.Clean(name), resolved: resolved, kept: keepings{}}, err
}

// keep also keeps the folders above path.
func (c *cleaner) keep(path string, how keeping) {
	for ; c.kept.of(path) < how; path, how = filepath.Dir(path), itself {
		c.kept[hostos.FoldCase(filepath.FromSlash(path))] = how
	}
}

// keepPath keeps an absolute path if it is inside the folder, however either is spelt.
func (c *cleaner) keepPath(path string, how keeping) {
	path = filepath.Clean(path)
	for top, full := range map[string]string{c.name: path, c.resolved: filepath.Join(file.Resolve(filepath.Dir(path)), filepath.Base(path))} {
		if inside, err := filepath.Rel(top, full); err == nil && filepath.IsLocal(inside) {
			c.keep(inside, how)
		}
	}
}

// keepRequired keeps what the file states that this one requires manage.
func (c *cleaner) keepRequired(ctx context.Context, env fn.Env) error {
	for _, low := range state.Current(ctx).Required() {
		name := file.ExpandHome(data.Str(low.Value("name")))
		switch {
		case low.Value("state") != "file" || !filepath.IsAbs(name):
		case low.Value("fun") != "recurse":
			c.keepPath(name, withContents)
		default:
			selection, err := selectionIn(low)
			if err != nil {
				return err
			}
			tree, err := selection.list(ctx, env, data.Str(cmp.Or(low.Value("saltenv"), low.Value("__env__"), "")))
			if err != nil {
				return err
			}
			c.keepPath(name, itself)
			for _, path := range tree.paths() {
				c.keepPath(filepath.Join(name, path), itself)
			}
		}
	}
	return nil
}

// selectionIn reads the arguments of another file.recurse.
func selectionIn(low *data.Map) (s selection, err error) {
	for field, dest := range reflect.ValueOf(&s).Elem().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("arg"), ",")
		if err := data.Assign(dest, low.Value(name)); err != nil {
			return s, err
		}
	}
	return s, nil
}

// strays returns all that is neither kept nor excluded, and of that the topmost paths.
func (c *cleaner) strays(ctx context.Context, exclude []string) (all, topmost []string, err error) {
	if hostos.IsTop(c.resolved) {
		return nil, nil, fn.SaltError(`Refusing to clean "%s"`, c.resolved)
	} else if c.kept.of(".") == withContents || !file.IsDir(c.resolved) {
		return nil, nil, nil
	}
	var found []string
	err = file.AtExactly(c.resolved, func(top files.Place) error {
		return top.Walk(func(p files.Place, _ *files.Stat) (bool, error) {
			path := strings.TrimPrefix(p.Path, c.resolved+string(filepath.Separator))
			selected, err := cp.Selected(path, nil, exclude)
			if hostos.Windows && selected && err == nil { // A pattern may have either slash.
				selected, err = cp.Selected(filepath.ToSlash(path), nil, exclude)
			}
			if !selected {
				c.keep(path, itself)
			}
			found = append(found, path)
			return c.kept.of(path) != withContents, cmp.Or(err, ctx.Err())
		})
	})
	c.keep(".", itself)
	for _, path := range found {
		if c.kept.of(path) == 0 {
			if all = append(all, path); c.kept.of(filepath.Dir(path)) != 0 {
				topmost = append(topmost, path)
			}
		}
	}
	return all, topmost, err
}

// remove adds to changes what it has removed.
func (c *cleaner) remove(paths []string, changes *data.Map) error {
	removed := &data.List{}
	for _, path := range paths {
		if err := file.AtExactly(filepath.Join(c.resolved, path), files.Place.Remove); err != nil && !files.Missing(err) {
			return err
		}
		removed.Items = append(removed.Items, filepath.Join(c.name, path))
		changes.Set("removed", removed)
	}
	return nil
}
