package files

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"os"

	"github.com/brine-fleet/brine/internal/engine/hostos"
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

// Copy brings dest up to date with a file of source, and returns it open, at its start.
// The open file is the one that was checked, whatever other jobs then do to the path.
func Copy(ctx context.Context, source Source, env, name string, dest Dest) (*os.File, error) {
	return Retry(ctx, func() (*os.File, error) {
		old, have := openHashed(dest.Path)
		info, content, err := Get(ctx, source, env, name, have)
		if err == nil && content == nil && old != nil {
			if !dest.ForceMode || hostos.Windows {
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
