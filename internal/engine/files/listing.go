package files

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A Listing holds sorted paths, from the top of the tree.
type Listing struct {
	Files, Dirs []string
	Symlinks    map[string]string // the targets of those that are links
}

// SLSNames returns the dotted names of the SLS files, sorted.
func (l Listing) SLSNames() (names []string) {
	for _, name := range l.Files {
		if stem, ok := strings.CutSuffix(name, ".sls"); ok {
			names = append(names, strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// add merges a later layer into l. Call tidy after the last.
func (l *Listing) add(later Listing) {
	l.Files, l.Dirs = append(l.Files, later.Files...), append(l.Dirs, later.Dirs...)
	links := map[string]string{}
	maps.Copy(links, later.Symlinks)
	maps.Copy(links, l.Symlinks)
	l.Symlinks = links
}

func (l *Listing) tidy() {
	slices.Sort(l.Files)
	slices.Sort(l.Dirs)
	l.Files, l.Dirs = slices.Compact(l.Files), slices.Compact(l.Dirs)
}

// EmptyDirs returns the folders that have nothing in the listing.
func (l Listing) EmptyDirs() []string {
	used := map[string]bool{}
	for _, name := range slices.Concat(l.Files, l.Dirs) {
		used[path.Dir(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(l.Dirs), func(dir string) bool { return used[dir] })
}
