package files

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// maxLinks is how many links the kernel follows in one path.
const maxLinks = 40

// Locate opens the folder that holds path, which itself need not exist. With follow, a link at the
// end of path is followed too. The caller closes the Place.
//
// Root does not follow a link that a user could have planted, unless it leads to what that user owns.
func Locate(path string, follow bool) (Place, error) {
	return locateFromTop(path, follow, maxLinks)
}

// Relocate is Locate for the Path of an earlier Place. It fails if that now goes through a link.
func Relocate(path string) (Place, error) { return locateFromTop(path, false, 0) }

func locateFromTop(path string, follow bool, links int) (Place, error) {
	path, err := absolute(path)
	if err != nil {
		return Place{}, err
	}
	r := resolver{linksLeft: links}
	return r.locate(folder{fd: noFolder}, path, follow)
}

// A folder is an open directory, with its path free of links.
type folder struct {
	fd   handle
	path string
}

func (f folder) at(name string) Place {
	return Place{dir: f, name: name, Path: filepath.Join(f.path, name)}
}

type resolver struct{ linksLeft int }

func (r *resolver) locate(base folder, path string, follow bool) (Place, error) {
	parent, name := base.split(path)
	dir, err := r.enter(base, parent)
	if err != nil {
		return Place{}, err
	}
	p := dir.at(name)
	if !follow || !p.isLink() {
		return p, nil
	}
	defer p.Close()
	return r.follow(p)
}

func (r *resolver) enter(base folder, path string) (folder, error) {
	if dir, settled, err := base.enterDirectly(path); settled {
		return dir, pathError("open", dir.path, err)
	}
	p, err := r.locate(base, path, true)
	if err != nil {
		return folder{}, err
	}
	defer p.Close()
	fd, err := p.enter()
	return folder{fd, p.Path}, pathError("open", p.Path, err)
}

func (r *resolver) follow(link Place) (Place, error) {
	if r.linksLeft--; r.linksLeft < 0 {
		return Place{}, pathError("open", link.Path, syscall.ELOOP)
	}
	own, target, err := link.inspectLink()
	around, aroundErr := hostos.StatOfHandle(link.dir.fd)
	if err = errors.Join(err, aroundErr); err != nil {
		return Place{}, err
	}
	end, err := r.locate(link.dir, target, true)
	if err != nil || !hostos.IsRoot() {
		return end, err
	}
	switch {
	case hostos.Windows && own.OpenToAll(): // There a link can be pointed elsewhere, and an empty folder be made into one.
		err = fmt.Errorf("the link %s is %w: anyone may change it; %s", link.Path, ErrRefused, hostos.HowToClose)
	case isPlantable(&own, &around) && !end.belongsTo(own.UID):
		err = fmt.Errorf("the link %s is %w: it belongs to user %v, and %s does not; if it is as you want it, give the link to %s",
			link.Path, ErrRefused, hostos.ShownID(own.UID), end.Path, hostos.Root)
	default:
		return end, nil
	}
	end.Close()
	return Place{}, err
}

// isPlantable reports whether someone other than root could have put a link in the folder around it.
func isPlantable(link, around *Stat) bool {
	return !hostos.IsOurs(int(link.UID)) && (!hostos.IsOurs(int(around.UID)) || around.Mode&0o022 != 0)
}

// belongsTo judges a file that is missing by its folder.
func (p Place) belongsTo(uid uint32) bool {
	st, err := p.Stat()
	if errors.Is(err, fs.ErrNotExist) {
		st, err = hostos.StatOfHandle(p.dir.fd)
	}
	return err == nil && st.UID == uid
}

// Missing reports whether err says that a path is not there, perhaps since one of its folders is a file.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
