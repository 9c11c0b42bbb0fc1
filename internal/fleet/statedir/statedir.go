// Package statedir makes and locks the folders in which daemons keep what must not leak or be lost.
package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Own makes dir, owner-only, if it is missing. It refuses one that another user could change.
func Own(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user (uid %d)", dir, stat.Uid)
	}
	if info.Mode()&0o002 != 0 {
		return fmt.Errorf("%s can be changed by anyone; run chmod o-w on it", dir)
	}
	return nil
}

// Private is Own for a folder that others must not read either.
func Private(dir string) error {
	if err := Own(dir); err != nil {
		return err
	}
	return os.Chmod(dir, 0o700)
}

// Sync makes the names in dir survive a power cut.
func Sync(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// ErrClaimed reports a folder that Claim has given to another process.
var ErrClaimed = errors.New("another daemon is already running")

// Claim makes dir private and keeps other daemons out of it, until release is called or the
// process ends.
func Claim(dir string) (release func(), err error) {
	if err := Private(dir); err != nil {
		return nil, err
	}
	release, err = lock(dir, syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%w on %s", ErrClaimed, dir)
	}
	return release, err
}

// Lock waits for its turn at dir, among all the processes that call it.
func Lock(dir string) (release func(), err error) {
	if err := Private(dir); err != nil {
		return nil, err
	}
	return lock(dir, 0)
}

func lock(dir string, flags int) (func(), error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return func() {
		// Closing alone would leave it held by a child that has forked and not yet called exec.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}, nil
}

// ReadOrCreate returns the content of path, creating it owner-only if it is missing. The file
// appears whole or not at all, and of two racing processes both end with the winner's content.
func ReadOrCreate(path string, content func() []byte) ([]byte, error) {
	if text, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	dir := filepath.Dir(path)
	if err := Private(dir); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, ".new-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	if err := os.Link(file.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := Sync(dir); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
