package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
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
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			return Place{}, err
		}
		path = cwd + "/" + path
	}
	r := resolver{linksLeft: links}
	return r.locate(folder{fd: unix.AT_FDCWD}, path, follow)
}

// A folder is an open directory, with its path free of links.
type folder struct {
	fd   int
	path string
}

func (f folder) at(name string) Place {
	return Place{dir: f, name: name, Path: filepath.Join(f.path, name)}
}

type resolver struct{ linksLeft int }

func (r *resolver) locate(base folder, path string, follow bool) (Place, error) {
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if name == "" {
		parent, name = "/", "."
	}
	dir, err := r.enter(base, parent)
	if err != nil {
		return Place{}, err
	}
	p := dir.at(name)
	if !follow {
		return p, nil
	}
	if _, err := unix.Readlinkat(dir.fd, name, make([]byte, 1)); err != nil {
		return p, nil // It is not a link.
	}
	defer p.Close()
	return r.follow(p)
}

func (r *resolver) enter(base folder, path string) (folder, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	if filepath.IsAbs(path) {
		base.path = "/"
	}
	dir := folder{path: filepath.Join(base.path, path)}
	var err error
	// The links in /proc, such as a process's root, lead where their text does not say.
	if strings.Trim(path, "/") == "" || strings.HasPrefix(filepath.Clean(path), "/proc/") {
		dir.fd, err = unix.Openat(base.fd, path+"./", flags, 0)
		return dir, pathError("open", dir.path, err)
	}
	if dir.fd, err = openWithoutLinks(base.fd, path, flags); err == nil || Missing(err) {
		return dir, pathError("open", dir.path, err)
	}
	p, err := r.locate(base, path, true) // There is a link on the way, or the kernel is too old to say.
	if err != nil {
		return folder{}, err
	}
	defer p.Close()
	dir.fd, err = unix.Openat(p.dir.fd, p.name, flags|unix.O_NOFOLLOW, 0)
	return folder{dir.fd, p.Path}, pathError("open", p.Path, err)
}

func openWithoutLinks(base int, path string, flags uint64) (int, error) {
	return unix.Openat2(base, path, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// openDirect opens a file for reading if there is no link anywhere in its path, and is nil otherwise.
func openDirect(path string) *os.File {
	fd, err := openWithoutLinks(unix.AT_FDCWD, path, uint64(readFlags|unix.O_CLOEXEC))
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), path)
}

func (r *resolver) follow(link Place) (Place, error) {
	if r.linksLeft--; r.linksLeft < 0 {
		return Place{}, pathError("open", link.Path, unix.ELOOP)
	}
	// Owner and target are read from one handle, so that they belong to the same link.
	fd, err := unix.Openat(link.dir.fd, link.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return Place{}, pathError("open", link.Path, err)
	}
	defer unix.Close(fd)
	var own, around unix.Stat_t
	target, err := Place{dir: folder{fd: fd}, Path: link.Path}.Readlink()
	if err = errors.Join(err, unix.Fstat(fd, &own), unix.Fstat(link.dir.fd, &around)); err != nil {
		return Place{}, err
	}
	end, err := r.locate(link.dir, target, true)
	plantable := own.Uid != 0 && (around.Uid != 0 || around.Mode&0o022 != 0)
	if err != nil || !plantable || os.Geteuid() != 0 || end.belongsTo(own.Uid) {
		return end, err
	}
	end.Close()
	return Place{}, fmt.Errorf("the link %s is %w: it belongs to user %d, and %s does not; if it is as you want it, give the link to root",
		link.Path, ErrRefused, own.Uid, end.Path)
}

// belongsTo judges a file that is missing by its folder.
func (p Place) belongsTo(uid uint32) bool {
	st, err := p.Stat()
	if errors.Is(err, fs.ErrNotExist) {
		err = unix.Fstat(p.dir.fd, &st.Stat_t)
	}
	return err == nil && st.Uid == uid
}

// Missing reports whether err says that a path is not there, perhaps since one of its folders is a file.
func Missing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
