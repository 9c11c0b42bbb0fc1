//go:build unix

package hostos

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// Newline ends a line of a text file.
const Newline = "\n"

// CreateTemp is os.CreateTemp, whose file only its owner can use.
func CreateTemp(dir, pattern string) (*os.File, error) { return os.CreateTemp(dir, pattern) }

// MkdirTemp is os.MkdirTemp, whose folder only its owner can use.
func MkdirTemp(dir, pattern string) (string, error) { return os.MkdirTemp(dir, pattern) }

// WriteFile replaces a file atomically, through one in tempDir, and gives it exactly perm.
func WriteFile(path string, content []byte, perm fs.FileMode, tempDir string) error {
	return write(path, content, nil, renameio.WithTempDir(tempDir), renameio.WithStaticPermissions(perm))
}

// ReplaceFile is WriteFile for a file that keeps its mode and owner, or is new and not secret.
func ReplaceFile(path string, content []byte) error {
	keepOwner := func(f *os.File) error {
		if old, missing := StatOf(path); missing == nil {
			if err := f.Chown(int(old.UID), int(old.GID)); IsRoot() { // Only root can give a file away.
				return err
			}
		}
		return nil
	}
	return write(path, content, keepOwner, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
}

func write(path string, content []byte, prepare func(*os.File) error, options ...renameio.Option) error {
	pending, err := renameio.NewPendingFile(path, options...)
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // a leftover temporary file is harmless
	if prepare != nil {
		if err := prepare(pending.File); err != nil {
			return err
		}
	}
	if _, err := pending.Write(content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// SyncDir makes the names in dir survive a power cut.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// OpenDirLock returns the file whose Lock stands for a folder.
func OpenDirLock(dir string) (*os.File, error) { return os.Open(dir) }

// Lock waits until no other open file has a lock on f, which lasts until Unlock or the end of the process.
func Lock(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX) }

// TryLock is Lock that fails with ErrLocked rather than wait.
func TryLock(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

// ErrLocked reports a file that another holds.
const ErrLocked = syscall.EWOULDBLOCK

// Unlock ends a lock. Closing alone would leave it held by a child that has forked and not yet called exec.
func Unlock(f *os.File) { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) }
