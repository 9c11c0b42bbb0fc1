package hostos

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

// Newline ends a line of a text file.
const Newline = "\r\n"

func tempName(dir, pattern string) string {
	if !strings.Contains(pattern, "*") {
		pattern += "*"
	}
	star := strings.LastIndex(pattern, "*")
	return filepath.Join(cmp.Or(dir, os.TempDir()), pattern[:star]+rand.Text()[:12]+pattern[star+1:])
}

// CreateTemp is os.CreateTemp for a file that is Private, whatever its folder allows.
func CreateTemp(dir, pattern string) (*os.File, error) {
	return create(tempName(dir, pattern), Private())
}

// MkdirTemp is os.MkdirTemp for a folder that is Private.
func MkdirTemp(dir, pattern string) (string, error) {
	name := tempName(dir, pattern)
	return name, MkdirPrivate(name)
}

// create makes a new file. With no security, it has what its folder passes down.
func create(path string, security *windows.SECURITY_DESCRIPTOR) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, pathError("open", path, err)
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE|windows.WRITE_DAC, ShareAll,
		attributesOf(security), windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, pathError("open", path, err)
	}
	return os.NewFile(uintptr(handle), path), nil
}

// SecurityFor returns the security of a new file with a mode: Private if that is its owner's alone, and otherwise nil.
func SecurityFor(perm fs.FileMode) *windows.SECURITY_DESCRIPTOR {
	if perm&0o077 == 0 {
		return Private()
	}
	return nil
}

// WriteFile replaces a file atomically, through one in tempDir. The file must not be open.
func WriteFile(path string, content []byte, perm fs.FileMode, tempDir string) error {
	f, err := create(tempName(tempDir, ".new-"), SecurityFor(perm))
	if err != nil {
		return err
	}
	return publish(f, path, content, nil)
}

// ReplaceFile is WriteFile for a file that keeps its access list, or is new and has its folder's.
func ReplaceFile(path string, content []byte) error {
	old, err := openExisting(path, windows.READ_CONTROL, 0)
	if err != nil {
		return WriteFile(path, content, 0o644, filepath.Dir(path))
	}
	f, err := CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return errors.Join(err, windows.Close(old))
	}
	return publish(f, path, content, errors.Join(CopyAccess(windows.Handle(f.Fd()), old), windows.Close(old)))
}

// publish fills a temporary file and renames it to path, unless preparing it has failed.
func publish(f *os.File, path string, content []byte, err error) error {
	if err == nil {
		_, err = f.Write(content)
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = Patiently(func() error { return os.Rename(f.Name(), path) })
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// Patiently tries a rename or a removal again, for over a second, while it fails as it does when a reader,
// such as a virus scanner, has the file open.
func Patiently(attempt func() error) error {
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		err := attempt()
		if pause > time.Second || (!errors.Is(err, windows.ERROR_SHARING_VIOLATION) && !errors.Is(err, windows.ERROR_ACCESS_DENIED)) {
			return err
		}
		time.Sleep(pause)
	}
}

// SyncDir does nothing: Windows cannot sync a folder, whose names NTFS journals.
func SyncDir(string) error { return nil }

// OpenDirLock returns the file whose Lock stands for a folder. It lies beside that, since a folder cannot be locked.
func OpenDirLock(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Clean(dir)+".lock", os.O_RDWR|os.O_CREATE, 0o600)
}

// lockedByte is far past the end of any file, since a lock also keeps others from reading what it covers.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

// Lock waits until no other open file has a lock on f, which lasts until Unlock or the end of the process.
func Lock(f *os.File) error {
	return windows.LockFileEx(windows.Handle(f.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, lockedByte())
}

// TryLock is Lock that fails with ErrLocked rather than wait.
func TryLock(f *os.File) error {
	return windows.LockFileEx(windows.Handle(f.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, lockedByte())
}

// ErrLocked reports a file that another holds.
const ErrLocked = windows.ERROR_LOCK_VIOLATION

// Unlock ends a lock at once, which closing the file does only in time.
func Unlock(f *os.File) { _ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, lockedByte()) }

// PipeName returns a name for NewPipe that no one can guess.
func PipeName() string { return `\\.\pipe\brine-` + rand.Text() }

// NewPipe makes the server's end of a Private pipe, which no other host can reach and which takes deadlines.
func NewPipe(name string, flags uint32) (windows.Handle, error) {
	const buffer = 64 << 10
	return windows.CreateNamedPipe(windows.StringToUTF16Ptr(name), flags|windows.FILE_FLAG_OVERLAPPED,
		windows.PIPE_TYPE_BYTE|windows.PIPE_REJECT_REMOTE_CLIENTS, windows.PIPE_UNLIMITED_INSTANCES, buffer, buffer, 0, attributesOf(Private()))
}
