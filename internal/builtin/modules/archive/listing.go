package archive

import (
	"archive/tar"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Listing holds the names of an archive's members, sorted and as it spells them. Those of folders end in a slash.
type Listing struct {
	Dirs, Files, Links []string
	Encrypted          bool
	Hazard             string // a member that would land outside the destination
}

// List reads the whole archive, leaving out the first strip parts of each name.
func (a Archive) List(ctx context.Context, strip int) (l Listing, err error) {
	leadingOut := map[string]bool{}
	err = a.each(ctx, func(m member) error {
		name := stripped(m.Name, strip)
		if name == "" {
			return nil
		}
		inside, err := Inside(name)
		for above := path.Dir(inside); err == nil && above != "."; above = path.Dir(above) {
			if leadingOut[above] {
				err = errOutside
			}
		}
		if err == nil && m.Typeflag == tar.TypeLink {
			_, err = Inside(m.Linkname)
		}
		if err != nil {
			l.Hazard = m.Name
		}
		switch m.Typeflag {
		case tar.TypeDir:
			l.Dirs = append(l.Dirs, strings.TrimRight(name, "/")+"/")
		case tar.TypeSymlink:
			l.Links = append(l.Links, name)
			leadingOut[inside] = path.IsAbs(m.Linkname) || !filepath.IsLocal(path.Join(path.Dir(inside), m.Linkname))
		default:
			l.Files = append(l.Files, name)
			if dir, _ := path.Split(name); dir != "" && a.Format == "zip" { // These often have no entries for folders.
				l.Dirs = append(l.Dirs, dir)
			}
		}
		l.Encrypted = l.Encrypted || m.encrypted
		return nil
	})
	for _, names := range []*[]string{&l.Dirs, &l.Files, &l.Links} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return l, err
}

func stripped(name string, parts int) string {
	for range parts {
		if _, name, _ = strings.Cut(strings.TrimLeft(name, "/"), "/"); name == "" {
			break
		}
	}
	return name
}

var errOutside = errors.New("it would land outside the destination")

// Inside returns a member's clean path in the destination. As for tar, a leading slash does not count.
func Inside(name string) (string, error) {
	name = filepath.ToSlash(name)
	inside := path.Clean("./" + name)
	if slices.Contains(strings.Split(name, "/"), "..") || !filepath.IsLocal(inside) { // On Windows, C:x and NUL are not.
		return "", errOutside
	}
	return inside, nil
}

// TopLevel returns the names that have no folder above them, as Salt counts them.
func (l Listing) TopLevel() (dirs, files, links []string) {
	withSlashes := func(names []string, n int) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Count(name, "/") != n })
	}
	dirs = withSlashes(l.Dirs, 1)
	if len(dirs) == 0 && len(l.Dirs) > 0 {
		if first, _, _ := strings.Cut(l.Dirs[0], "/"); strings.HasPrefix(l.Dirs[len(l.Dirs)-1], first+"/") {
			dirs = []string{first + "/"}
		}
	}
	return dirs, withSlashes(l.Files, 0), withSlashes(l.Links, 0)
}

// Entries returns what the archive puts directly in the destination. Folders come first, and end in a slash.
func (l Listing) Entries() []string {
	var dirs, others []string
	for i, name := range slices.Concat(l.Dirs, l.Files, l.Links) {
		inside, err := Inside(name)
		switch first, _, deeper := strings.Cut(inside, "/"); {
		case err != nil || first == ".":
		case deeper || i < len(l.Dirs):
			dirs = append(dirs, first+"/")
		default:
			others = append(others, first)
		}
	}
	slices.Sort(dirs)
	return append(slices.Compact(dirs), others...)
}
