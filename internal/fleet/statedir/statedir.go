// Package statedir makes and locks the folders in which daemons keep what must not leak or be lost.
package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// Own makes dir, owner-only, if it is missing. It refuses one that another user could change.
func Own(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := hostos.MkdirPrivate(dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	switch st, err := hostos.StatOf(dir); {
	case err != nil:
		return &fs.PathError{Op: "stat", Path: dir, Err: err}
	case !hostos.IsOurs(int(st.UID)):
		return fmt.Errorf("%s belongs to another user (%s)", dir, hostos.DescribeUser(st.UID))
	case st.OpenToAll():
		return fmt.Errorf("%s can be changed by anyone; %s", dir, hostos.HowToClose)
	}
	return nil
}

// Private is Own for a folder that others must not read either.
func Private(dir string) error {
	if err := Own(dir); err != nil {
		return err
	}
	return hostos.MakePrivate(dir)
}

// Sync makes the names in dir survive a power cut.
func Sync(dir string) error { return hostos.SyncDir(dir) }

// ErrClaimed reports a folder that Claim has given to another process.
var ErrClaimed = errors.New("another daemon is already running")

// Claim makes dir private and keeps other daemons out of it, until release is called or the
// process ends.
func Claim(dir string) (release func(), err error) {
	if err := Private(dir); err != nil {
		return nil, err
	}
	release, err = lock(dir, hostos.TryLock)
	if errors.Is(err, hostos.ErrLocked) {
		return nil, fmt.Errorf("%w on %s", ErrClaimed, dir)
	}
	return release, err
}

// Lock waits for its turn at dir, among all the processes that call it.
func Lock(dir string) (release func(), err error) {
	if err := Private(dir); err != nil {
		return nil, err
	}
	return lock(dir, hostos.Lock)
}

func lock(dir string, take func(*os.File) error) (func(), error) {
	file, err := hostos.OpenDirLock(dir)
	if err != nil {
		return nil, err
	}
	if err := take(file); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return func() {
		hostos.Unlock(file)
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
