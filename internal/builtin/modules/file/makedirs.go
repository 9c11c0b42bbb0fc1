package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// MakeParents makes the missing folders above path. Each that it makes gets perms.
func MakeParents(path string, perms Perms) error {
	return MakeDirs(filepath.Dir(filepath.Clean(path)), perms)
}

// MakeDirs makes a folder and those above it, if they are missing. Each that it makes gets perms.
func MakeDirs(path string, perms Perms) error {
	dir, err := makeDirs(filepath.Clean(path), perms)
	if err != nil {
		return err
	}
	return dir.Close()
}

func makeDirs(path string, perms Perms) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return dir, err
	}
	parent, err := makeDirs(filepath.Dir(path), perms)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	initial := uint32(0o777)
	if perms.Mode.Set {
		initial = 0o700
	}
	if err := unix.Mkdirat(int(parent.Fd()), filepath.Base(path), initial); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &fs.PathError{Op: "mkdir", Path: path, Err: err}
	}
	fd, err := unix.Openat(int(parent.Fd()), filepath.Base(path), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	dir = os.NewFile(uintptr(fd), path)
	if err = dir.Chown(perms.Owner().UID, perms.Owner().GID); err == nil && perms.Mode.Set {
		err = dir.Chmod(perms.Mode.FileMode())
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}
