//go:build unix

package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

type handle = int

const (
	noFolder      = unix.AT_FDCWD
	onlyDirectory = unix.O_DIRECTORY
)

// absolute keeps .. in the path, since what that means depends on the links before it.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	cwd, err := os.Getwd()
	return cwd + "/" + path, err
}

// split divides a path, which is relative to f, before its last name. That of the root is ".".
func (f folder) split(path string) (parent, name string) {
	if parent, name = filepath.Split(strings.TrimRight(path, "/")); name == "" {
		return "/", "."
	}
	return parent, name
}

// enterDirectly is not settled if there is a link on the way, or the kernel is too old to say.
func (f folder) enterDirectly(path string) (dir folder, settled bool, err error) {
	if filepath.IsAbs(path) {
		f.path = "/"
	}
	dir.path = filepath.Join(f.path, path)
	// The links in /proc, such as a process's root, lead where their text does not say.
	if strings.Trim(path, "/") == "" || strings.HasPrefix(filepath.Clean(path), "/proc/") {
		dir.fd, err = unix.Openat(f.fd, path+"./", folderFlags, 0)
		return dir, true, err
	}
	dir.fd, err = openWithoutLinks(f.fd, path, folderFlags)
	return dir, err == nil || Missing(err), err
}

func (p Place) enter() (handle, error) {
	return unix.Openat(p.dir.fd, p.name, folderFlags|unix.O_NOFOLLOW, 0)
}

func (p Place) isLink() bool {
	_, err := unix.Readlinkat(p.dir.fd, p.name, make([]byte, 1))
	return err == nil
}

// openDirect opens a file for reading if there is no link anywhere in its path, and is nil otherwise.
func openDirect(path string) *os.File {
	fd, err := openWithoutLinks(unix.AT_FDCWD, path, readFlags|unix.O_CLOEXEC)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), path)
}

// Close lets go of the folder.
func (p Place) Close() { _ = unix.Close(p.dir.fd) }

// Stat describes what is there.
func (p Place) Stat() (Stat, error) {
	st, err := hostos.LstatAt(p.dir.fd, p.name)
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

// SetTimes sets when the file was read and written. The zero time is now.
func (p Place) SetTimes(read, written time.Time) error {
	times := []unix.Timespec{{Nsec: timeNow}, {Nsec: timeNow}}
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

// Rename moves the file, replacing what rename(2) replaces.
func (p Place) Rename(to Place) error {
	return pathError("rename to", to.Path, unix.Renameat(p.dir.fd, p.name, to.dir.fd, to.name))
}

// Rmdir removes an empty folder.
func (p Place) Rmdir() error {
	return pathError("remove", p.Path, unix.Unlinkat(p.dir.fd, p.name, unix.AT_REMOVEDIR))
}

func (p Place) symlink(target string) error { return unix.Symlinkat(target, p.dir.fd, p.name) }

func (p Place) link(file Place) error {
	return unix.Linkat(file.dir.fd, file.name, p.dir.fd, p.name, 0)
}

// unlink fails with EISDIR for a folder.
func (p Place) unlink() error {
	err := unix.Unlinkat(p.dir.fd, p.name, 0)
	if hostos.MacOS && errors.Is(err, unix.EPERM) {
		if st, _ := p.Stat(); st.IsDir() {
			return unix.EISDIR
		}
	}
	return err
}
