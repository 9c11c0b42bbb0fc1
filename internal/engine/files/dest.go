package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// A Dest is a local file that is replaced as a whole, or not at all.
type Dest struct {
	Path string
	Mode fs.FileMode // for a new file, less the umask; one that exists keeps its mode, owner and extended attributes
	// ForceMode gives the file exactly Mode, even if it exists.
	ForceMode bool
	// Owner, if set, overrides the owner that the file would have.
	Owner *Owner
	// MakeDirs is the mode of missing folders above Path. If it is zero, they are an error.
	MakeDirs fs.FileMode
	// NoFollow replaces a link at Path. Otherwise it is written through, if Locate allows.
	NoFollow bool
	// Bulk does not wait for a new file to reach the disk. It is for one of many, that the next run checks.
	Bulk bool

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

func (d Dest) write(content io.Reader) (*os.File, error) {
	if d.cache != "" {
		d.clearWay()
	}
	p, err := Locate(d.Path, d.cache == "" && !d.NoFollow)
	if errors.Is(err, fs.ErrNotExist) && d.MakeDirs != 0 {
		if err = os.MkdirAll(filepath.Dir(d.Path), d.MakeDirs); err == nil {
			p, err = Locate(d.Path, false)
		}
	}
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return d.WriteAt(p, content)
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// WriteAt is Write for a Place that the caller has found. Its errors do not name the file.
func (d Dest) WriteAt(p Place, content io.Reader) (_ *os.File, err error) {
	old, _ := p.Stat() // Whatever keeps it from being seen also keeps it from being written.
	switch {
	case d.cache != "" || old.IsLink():
		old = Stat{}
	case old.Exists() && !old.IsRegular():
		return nil, errors.New("it is there, and is not a regular file")
	case old.Exists() && p.fixed():
		return d.overwrite(p, content)
	}
	initial := uint32(d.Mode.Perm())
	if old.Exists() || (d.ForceMode && !hostos.Windows) {
		initial = 0o600 // until it has its owner
	}
	f, err := newDraft(p, initial)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			f.discard()
		}
	}()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	if _, err = io.CopyBuffer(struct{ io.Writer }{f}, content, buffer[:]); err != nil {
		return nil, err
	}
	if err = d.finish(f, p, &old); err != nil {
		return nil, err
	}
	if _, err = f.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if err = f.publish(p); errors.Is(err, syscall.EBUSY) { // a mount that an older kernel did not tell of
		defer f.discard()
		return d.overwrite(p, f)
	}
	return f.File, err
}

// overwrite is for a file that cannot be replaced, such as /etc/hosts in a container. It starts only
// when all of the content, and the room for it, are at hand.
func (d Dest) overwrite(p Place, content io.Reader) (*os.File, error) {
	whole, err := ReadAll("the new content", content)
	if err != nil {
		return nil, err
	}
	f, err := p.Open(os.O_RDWR, 0)
	if errors.Is(err, fs.ErrPermission) { // Some of the kernel's files cannot be read, even by root.
		f, err = p.Open(os.O_WRONLY, 0)
	}
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	err = reserve(f, len(whole))
	if err == nil && d.Owner != nil {
		err = f.Chown(d.Owner.UID, d.Owner.GID)
	}
	if err == nil && d.ForceMode {
		err = f.Chmod(d.Mode)
	}
	if err == nil {
		_, err = f.WriteAt(whole, 0)
	}
	if err == nil {
		err = f.Truncate(int64(len(whole)))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	_ = f.Sync() // The kernel's own files refuse.
	return f, nil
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

func (d Dest) finish(f draft, p Place, old *Stat) error {
	owner := Owner{-1, -1}
	if old.Exists() {
		owner = Owner{int(old.UID), int(old.GID)}
	}
	if d.Owner != nil && d.Owner.UID >= 0 {
		owner.UID = d.Owner.UID
	}
	if d.Owner != nil && d.Owner.GID >= 0 {
		owner.GID = d.Owner.GID
	}
	if owner != (Owner{-1, -1}) {
		if err := f.Chown(owner.UID, owner.GID); err != nil {
			return fmt.Errorf("setting its owner: %w", errors.Unwrap(err))
		}
	}
	var err error
	if old.Exists() { // After the owner, since chown drops capabilities.
		if err = f.inherit(p); err != nil {
			return fmt.Errorf("keeping its extended attributes: %w", err)
		}
	}
	if d.ForceMode {
		err = f.Chmod(d.Mode)
	} else if old.Exists() {
		err = f.keepMode(old)
	}
	if err != nil || d.cache != "" || (d.Bulk && !old.Exists()) { // What a crash tears is fetched again.
		return err
	}
	return f.Sync()
}
