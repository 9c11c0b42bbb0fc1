package file

import (
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// At runs use on the place that path names. With follow, that is where a link leads.
func At(path string, follow bool, use func(files.Place) error) error {
	p, err := files.Locate(path, follow)
	if err != nil {
		return err
	}
	defer p.Close()
	return use(p)
}

// between is At for two paths, neither of which is followed.
func between(from, to string, use func(from, to files.Place) error) error {
	return At(from, false, func(from files.Place) error {
		return At(to, false, func(to files.Place) error { return use(from, to) })
	})
}

// Look describes a path, and returns it free of links. If it is missing, the Stat is zero.
func Look(path string, follow bool) (st files.Stat, resolved string, err error) {
	resolved = filepath.Clean(path)
	err = At(path, follow, func(p files.Place) (err error) {
		resolved = p.Path
		st, err = p.Stat()
		return err
	})
	if files.Missing(err) {
		return files.Stat{}, resolved, nil
	}
	return st, resolved, err
}

// Within reports whether path is dir, or is below it. Both are clean.
func Within(dir, path string) bool {
	if hostos.Windows {
		dir, path = hostos.FoldCase(dir), hostos.FoldCase(path)
	}
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == filepath.Separator || hostos.IsTop(dir))
}

// AtExactly is At for a path that was found free of links, and must still be.
func AtExactly(path string, use func(files.Place) error) error {
	p, err := files.Relocate(path)
	if err != nil {
		return err
	}
	defer p.Close()
	return use(p)
}
