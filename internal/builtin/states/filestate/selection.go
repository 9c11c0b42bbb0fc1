package filestate

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
)

// A selection is the part of the file server that file.recurse copies.
type selection struct {
	Source       []string `arg:"source,required" doc:"the salt:// URL of a directory; of a list, the first that exists"`
	Include      []string `arg:"include_pat" doc:"only paths that match a glob, or a regular expression after E@"`
	Exclude      []string `arg:"exclude_pat" doc:"no paths that match one of these; clean keeps them too"`
	MaxDepth     *int     `arg:"maxdepth" doc:"how many levels of directories to enter"`
	IncludeEmpty bool     `arg:"include_empty" doc:"also make directories that hold no file"`
	KeepSymlinks bool     `arg:"keep_symlinks" doc:"copy links as links"`
}

// A tree is what a selection holds. Its paths are sorted, and relative to top.
type tree struct {
	saltenv, top string
	files, dirs  []string
	links        map[string]string
}

func (t tree) paths() []string {
	return slices.Concat(t.files, t.dirs, slices.Collect(maps.Keys(t.links)))
}

func (s selection) list(ctx context.Context, env fn.Env, saltenv string) (t tree, err error) {
	for _, url := range s.Source {
		var served bool
		if t.saltenv, t.top, served = (filesource.Source{URL: url, Saltenv: saltenv}).Served(ctx); !served {
			return t, fn.SaltError("Invalid source '%s' (must be a salt:// URI)", filesource.Source{URL: url})
		}
		if t.top, err = files.Clean(t.top); err != nil {
			return t, err
		}
		listing, err := env.Files().List(ctx, t.saltenv, t.top)
		if err != nil && !files.Missing(err) {
			return t, err
		} else if len(listing.Files)+len(listing.Dirs)+len(listing.Symlinks) > 0 {
			return t, s.choose(&t, listing)
		}
		if above, _ := env.Files().List(ctx, t.saltenv, path.Dir(t.top)); slices.Contains(above.Dirs, t.top) {
			return t, nil // It is there, and is empty.
		}
	}
	return t, fn.SaltError("Recurse failed: none of the specified sources were found: %s", strings.Join(s.Source, ", "))
}

func (s selection) choose(t *tree, listing files.Listing) (failure error) {
	t.links = map[string]string{}
	wanted := func(name string) (string, bool) {
		inside, ok := strings.CutPrefix("/"+name, path.Join("/", t.top))
		if inside = strings.TrimPrefix(inside, "/"); !ok || !filepath.IsLocal(inside) || (s.MaxDepth != nil && strings.Count(inside, "/") > *s.MaxDepth) {
			return "", false
		}
		for above := inside; len(t.links) > 0 && above != "."; above = path.Dir(above) {
			if t.links[above] != "" {
				return "", false
			}
		}
		selected, err := cp.Selected(inside, s.Include, s.Exclude)
		failure = cmp.Or(failure, err)
		return inside, selected
	}
	for _, name := range slices.Sorted(maps.Keys(listing.Symlinks)) {
		if inside, ok := wanted(name); ok && s.KeepSymlinks {
			t.links[inside] = listing.Symlinks[name]
		}
	}
	dirs := map[string]bool{}
	for _, name := range listing.Files {
		if inside, ok := wanted(name); ok {
			t.files, dirs[path.Dir(inside)] = append(t.files, inside), true
		}
	}
	for _, name := range listing.Dirs {
		if inside, ok := wanted(name); ok && s.IncludeEmpty {
			dirs[inside] = true
		}
	}
	t.dirs = slices.Sorted(maps.Keys(dirs))
	return failure
}
