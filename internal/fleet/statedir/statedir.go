// Package statedir makes and locks the folders in which daemons keep what must not leak or be lost.
package statedir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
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
	err := put(path, content, func(from, to string) error {
		if err := os.Link(from, to); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Replace gives path a new content, owner-only, whole or not at all.
func Replace(path string, content []byte) error {
	return put(path, func() []byte { return content }, os.Rename)
}

func put(path string, content func() []byte, move func(from, to string) error) error {
	if err := Private(filepath.Dir(path)); err != nil {
		return err
	}
	return WriteWhole(path, move, func(out io.Writer) error {
		_, err := out.Write(content())
		return err
	})
}

// WriteWhole fills an owner-only file beside path, and moves it there once it is whole and synced.
func WriteWhole(path string, move func(from, to string) error, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	file, err := os.CreateTemp(dir, ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err = cmp.Or(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := move(file.Name(), path); err != nil {
		return err
	}
	return hostos.SyncDir(dir)
}
