package files

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A Dest is a local file that is replaced as a whole, or not at all.
type Dest struct {
	Path string
	Mode fs.FileMode // for a new file, less the umask; one that exists keeps its mode and owner
	// ForceMode gives the file exactly Mode, even if it exists.
	ForceMode bool
	// Owner, if set, overrides the owner that the file would have.
	Owner *Owner
	// MakeDirs is the mode of missing folders above Path. If it is zero, they are an error.
	MakeDirs fs.FileMode
	// NoFollow uses Path as it stands, and replaces a link that is there.
	NoFollow bool

	cache string // the top of the cache that Path is in, if any
}

// An Owner is a user and a group. Either may be -1, which leaves that one alone.
type Owner struct{ UID, GID int }

// Replace is Write for content that is in memory.
func (d Dest) Replace(content []byte) error {
	f, err := d.Write(bytes.NewReader(content))
	if err != nil {
		return err
	}
	return f.Close()
}

// Write replaces the file by content, and returns it open, at its start. No error is fs.ErrNotExist,
// which would pass for a missing source.
func (d Dest) Write(content io.Reader) (*os.File, error) {
	f, err := d.write(content)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot write %s: its folder does not exist", d.Path)
	} else if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", d.Path, err)
	}
	return f, nil
}

func (d Dest) write(content io.Reader) (_ *os.File, err error) {
	old, err := d.prepare()
	if err != nil {
		return nil, err
	}
	initial := d.Mode.Perm()
	if old != nil || d.ForceMode {
		initial = 0o600 // until it has its owner
	}
	f, err := os.OpenFile(filepath.Join(filepath.Dir(d.Path), partPrefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, initial)
	if err != nil {
		return nil, errors.Unwrap(err) // The temporary name would only confuse.
	}
	defer func() {
		if err != nil {
			_, _ = f.Close(), os.Remove(f.Name())
		}
	}()
	if _, err = io.CopyBuffer(struct{ io.Writer }{f}, content, make([]byte, 64<<10)); err != nil {
		return nil, err
	}
	if err = d.finish(f, old); err != nil {
		return nil, err
	}
	if _, err = f.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return f, os.Rename(f.Name(), d.Path)
}

// partPrefix starts the name of a file that is still being written.
const partPrefix = ".brine-part-"

// prepare makes room for the file, and returns the one whose mode and owner it inherits, if any.
func (d *Dest) prepare() (old fs.FileInfo, err error) {
	if d.cache != "" {
		d.clearWay()
	} else if d.NoFollow {
		if info, err := os.Lstat(d.Path); err == nil && info.Mode().IsRegular() {
			old = info
		}
	} else if target, err := filepath.EvalSymlinks(d.Path); err == nil { // As in Salt, a link is written through.
		d.Path = target
		if old, err = os.Stat(target); err != nil || !old.Mode().IsRegular() {
			return nil, errors.New("it is there, and is not a regular file")
		}
	}
	if d.MakeDirs != 0 {
		err = os.MkdirAll(filepath.Dir(d.Path), d.MakeDirs)
	}
	return old, err
}

// clearWay removes what is left from when a cached folder was a file, or the file a folder.
func (d *Dest) clearWay() {
	if info, err := os.Lstat(d.Path); err == nil && info.IsDir() {
		_ = os.RemoveAll(d.Path) // If it stays, the rename says so.
	}
	for dir := filepath.Dir(d.Path); len(dir) > len(d.cache); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			_ = syscall.Unlink(dir) // Not Remove: another job may have made the folder by now.
		}
	}
}

func (d *Dest) finish(f *os.File, old fs.FileInfo) error {
	mode := d.Mode
	if old != nil {
		owner := old.Sys().(*syscall.Stat_t)
		if err := f.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return fmt.Errorf("keeping its owner: %w", errors.Unwrap(err))
		}
		if !d.ForceMode {
			mode = old.Mode()
		}
	}
	if d.Owner != nil {
		if err := f.Chown(d.Owner.UID, d.Owner.GID); err != nil {
			return fmt.Errorf("setting its owner: %w", errors.Unwrap(err))
		}
	}
	if old != nil || d.ForceMode {
		if err := f.Chmod(mode); err != nil {
			return err
		}
	}
	if d.cache != "" { // What a crash tears is fetched again.
		return nil
	}
	return f.Sync()
}
