package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A Place is a name in a folder that is held open. No method follows a link, so whoever may write
// to the folders above cannot send the work elsewhere.
type Place struct {
	Path string // free of links

	dir  folder
	name string
}

// Close lets go of the folder.
func (p Place) Close() { _ = unix.Close(p.dir.fd) }

// A Stat is what the system knows of a file. The zero Stat is that of none.
type Stat struct{ unix.Stat_t }

// Exists reports whether there is anything at all.
func (s *Stat) Exists() bool { return s.Mode != 0 }

// Type returns one of the S_IF constants.
func (s *Stat) Type() uint32 { return s.Mode & unix.S_IFMT }

// IsDir reports whether it is a folder.
func (s *Stat) IsDir() bool { return s.Type() == unix.S_IFDIR }

// IsLink reports whether it is a symbolic link.
func (s *Stat) IsLink() bool { return s.Type() == unix.S_IFLNK }

// IsRegular reports whether it is a plain file.
func (s *Stat) IsRegular() bool { return s.Type() == unix.S_IFREG }

// Same reports whether both are one file.
func (s *Stat) Same(other *Stat) bool { return s.Exists() && s.Dev == other.Dev && s.Ino == other.Ino }

// Stat describes what is there.
func (p Place) Stat() (st Stat, err error) {
	err = unix.Fstatat(p.dir.fd, p.name, &st.Stat_t, unix.AT_SYMLINK_NOFOLLOW)
	return st, pathError("stat", p.Path, err)
}

// Open is os.OpenFile, and never waits for the other end of a pipe.
func (p Place) Open(flags int, perm uint32) (*os.File, error) {
	fd, err := unix.Openat(p.dir.fd, p.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, perm)
	if err != nil {
		return nil, pathError("open", p.Path, err)
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags) // or package os would try to poll it
	return os.NewFile(uintptr(fd), p.Path), nil
}

// Readlink returns the target of a link.
func (p Place) Readlink() (string, error) {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(p.dir.fd, p.name, target)
	return string(target[:max(n, 0)]), pathError("readlink", p.Path, err)
}

// Chown sets the owner.
func (p Place) Chown(o Owner) error {
	return pathError("chown", p.Path, unix.Fchownat(p.dir.fd, p.name, o.UID, o.GID, unix.AT_SYMLINK_NOFOLLOW))
}

// Chmod sets the permissions. A link has none, and is left alone.
func (p Place) Chmod(bits uint32) error {
	fd, err := unix.Openat(p.dir.fd, p.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return pathError("chmod", p.Path, err)
	}
	defer unix.Close(fd)
	var st Stat
	if err = unix.Fstat(fd, &st.Stat_t); err != nil || st.IsLink() {
		return pathError("chmod", p.Path, err)
	}
	if hasProc() {
		return pathError("chmod", p.Path, unix.Chmod(procPath(fd), bits))
	}
	f, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return pathError("chmod", p.Path, unix.Fchmod(int(f.Fd()), bits))
}

func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// SetTimes sets when the file was read and written. The zero time is now.
func (p Place) SetTimes(read, written time.Time) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
	for i, t := range []time.Time{read, written} {
		if spec, err := unix.TimeToTimespec(t); err == nil && !t.IsZero() {
			times[i] = spec
		}
	}
	return pathError("touch", p.Path, unix.UtimesNanoAt(p.dir.fd, p.name, times, unix.AT_SYMLINK_NOFOLLOW))
}

// Mkdir makes a folder.
func (p Place) Mkdir(bits uint32) error {
	return pathError("mkdir", p.Path, unix.Mkdirat(p.dir.fd, p.name, bits))
}

// Mknod makes a device or a pipe. mode holds its type.
func (p Place) Mknod(mode, major, minor uint32) error {
	return pathError("mknod", p.Path, unix.Mknodat(p.dir.fd, p.name, mode, int(unix.Mkdev(major, minor))))
}

// Symlink makes a link, which replaces anything but a folder in one step.
func (p Place) Symlink(target string) error {
	return p.install(func(at Place) error {
		return pathError("symlink", p.Path, unix.Symlinkat(target, at.dir.fd, at.name))
	})
}

// Link makes p another name of a file, which replaces anything but a folder in one step.
func (p Place) Link(file Place) error {
	old, _ := p.Stat() // If it is missing, it is not the same.
	if st, err := file.Stat(); err != nil || st.Same(&old) {
		return err
	}
	return p.install(func(at Place) error {
		return pathError("link", p.Path, unix.Linkat(file.dir.fd, file.name, at.dir.fd, at.name, 0))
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

// Part returns an unused name beside p, for what is to replace it. It is open for as long as p is.
func (p Place) Part() Place { return p.dir.at(partPrefix + rand.Text()) }

// Rename moves the file, replacing what rename(2) replaces.
func (p Place) Rename(to Place) error {
	return pathError("rename to", to.Path, unix.Renameat(p.dir.fd, p.name, to.dir.fd, to.name))
}

// Rmdir removes an empty folder.
func (p Place) Rmdir() error {
	return pathError("remove", p.Path, unix.Unlinkat(p.dir.fd, p.name, unix.AT_REMOVEDIR))
}

// Remove removes what is there, and all that is inside it. If there is nothing, that is no error.
func (p Place) Remove() error {
	if p.name == "." || p.name == ".." {
		return fmt.Errorf("removing %s is %w", p.Path, ErrRefused)
	}
	err := unix.Unlinkat(p.dir.fd, p.name, 0)
	if errors.Is(err, unix.EISDIR) {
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
	f, err := p.Open(os.O_RDONLY|unix.O_DIRECTORY, 0)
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
	dir := folder{int(f.Fd()), p.Path}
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
