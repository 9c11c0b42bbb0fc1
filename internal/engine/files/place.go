package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// A Place is a name in a folder that is held open. No method follows a link, so whoever may write
// to the folders above cannot send the work elsewhere.
type Place struct {
	Path string // free of links

	dir  folder
	name string
}

// A Stat is what the system knows of a file.
type Stat = hostos.Stat

// Symlink makes a link, which replaces anything but a folder in one step.
func (p Place) Symlink(target string) error {
	return p.install(func(at Place) error {
		return pathError("symlink", p.Path, at.symlink(target))
	})
}

// Link makes p another name of a file, which replaces anything but a folder in one step.
func (p Place) Link(file Place) error {
	old, _ := p.Stat() // If it is missing, it is not the same.
	if st, err := file.Stat(); err != nil || st.Same(&old) {
		return err
	}
	return p.install(func(at Place) error {
		return pathError("link", p.Path, at.link(file))
	})
}

// install runs create, which fails if the name is taken, for p or else for a name that then replaces p.
func (p Place) install(create func(Place) error) error {
	if err := create(p); !errors.Is(err, fs.ErrExist) {
		return err
	}
	part := p.Part()
	if err := create(part); err != nil {
		return err
	}
	err := part.Rename(p)
	if err != nil {
		_ = part.Remove()
	}
	return err
}

// partPrefix starts the name of a file that is still being written.
const partPrefix = ".brine-part-"

// Part returns an unused name beside p, for what is to replace it. It is open for as long as p is.
func (p Place) Part() Place { return p.dir.at(partPrefix + rand.Text()) }

// Remove removes what is there, and all that is inside it. If there is nothing, that is no error.
func (p Place) Remove() error {
	if p.name == "." || p.name == ".." {
		return fmt.Errorf("removing %s is %w", p.Path, ErrRefused)
	}
	err := p.unlink()
	if errors.Is(err, syscall.EISDIR) {
		emptied := p.Walk(func(inside Place, _ *Stat) (bool, error) { return false, inside.Remove() })
		if emptied != nil {
			return emptied
		}
		err = errors.Unwrap(p.Rmdir())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return pathError("remove", p.Path, err)
}

// Walk visits what is inside a folder: its files, its folders, and then the insides of those that
// visit chose to enter. Each Place is open only during its visit. What vanishes is passed over.
func (p Place) Walk(visit func(Place, *Stat) (enter bool, err error)) error {
	f, err := p.Open(os.O_RDONLY|onlyDirectory, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int {
		return cmp.Or(cmp.Compare(a.Type()&fs.ModeDir, b.Type()&fs.ModeDir), cmp.Compare(a.Name(), b.Name()))
	})
	var chosen []Place
	dir := folder{handle(f.Fd()), p.Path}
	for _, entry := range entries {
		inside, enter := dir.at(entry.Name()), false
		st, err := inside.Stat()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			enter, err = visit(inside, &st)
		}
		if err != nil {
			return err
		} else if enter && st.IsDir() {
			chosen = append(chosen, inside)
		}
	}
	for _, inside := range chosen {
		if err := inside.Walk(visit); err != nil {
			return err
		}
	}
	return nil
}
