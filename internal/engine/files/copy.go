package files

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A Getter is a Source that can do Get in one step.
type Getter interface {
	Get(ctx context.Context, env, path string, have [32]byte) (Info, io.ReadCloser, error)
}

// A Pusher is a Source whose master takes files from its minions.
type Pusher interface {
	Push(ctx context.Context, path string, content *os.File) error
}

// Get describes a file, and opens it unless have is its hash. The content may belong to a later
// version than the Info does, so read it through Checked.
func Get(ctx context.Context, source Source, env, name string, have [32]byte) (Info, io.ReadCloser, error) {
	if getter, ok := source.(Getter); ok {
		return getter.Get(ctx, env, name, have)
	}
	info, err := source.Stat(ctx, env, name)
	if err != nil || info.SHA256 == have {
		return info, nil, err
	}
	content, err := source.Open(ctx, env, name)
	return info, content, err
}

// Checked reads info.Size bytes of r. It ends with ErrChanged, not io.EOF, unless they have info's hash.
func Checked(r io.Reader, info Info) io.Reader {
	return &checked{r: io.LimitReader(r, info.Size), hash: sha256.New(), want: info.SHA256}
}

type checked struct {
	r    io.Reader
	hash hash.Hash
	want [32]byte
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.hash.Write(p[:n])
	if err == io.EOF && [32]byte(c.hash.Sum(nil)) != c.want {
		err = ErrChanged
	}
	return n, err
}

// A Dest is a local file that is replaced as a whole, or not at all.
type Dest struct {
	Path string
	Mode fs.FileMode // for a new file, less the umask; one that exists keeps its mode and owner
	// ForceMode gives the file exactly Mode, even if it exists.
	ForceMode bool
	// MakeDirs is the mode of missing folders above Path. If it is zero, they are an error.
	MakeDirs fs.FileMode

	cache string // the top of the cache that Path is in, if any
}

// Copy brings dest up to date with a file of source, and returns it open, at its start.
// The open file is the one that was checked, whatever other jobs then do to the path.
func Copy(ctx context.Context, source Source, env, name string, dest Dest) (*os.File, error) {
	return Retry(ctx, func() (*os.File, error) {
		old, have := openHashed(dest.Path)
		info, content, err := Get(ctx, source, env, name, have)
		if err == nil && content == nil && old != nil {
			if !dest.ForceMode {
				return old, nil
			} else if err = old.Chmod(dest.Mode); err == nil {
				return old, nil
			}
		}
		_ = old.Close()
		if err != nil {
			return nil, err
		} else if content == nil {
			return nil, fmt.Errorf("%s came without a hash", name)
		}
		defer content.Close()
		return dest.Write(Checked(content, info))
	})
}

// openHashed returns nil and a zero hash for a file that cannot be read.
func openHashed(name string) (*os.File, [32]byte) {
	f, err := OpenRegular(name)
	if err != nil {
		return nil, [32]byte{}
	}
	info, err := new(Hashes).Of(f)
	if err != nil {
		_ = f.Close()
		return nil, [32]byte{}
	}
	return f, info.SHA256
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
