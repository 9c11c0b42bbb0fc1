// Package files is the file server: the trees that salt:// names, in their environments.
// It also reads and writes local files for root without following a planted link; see Locate and Dest.
package files

import (
	"context"
	"fmt"
	"io"
	"io/fs"
)

// A Source is a set of environments, each a tree of files. A path is relative and uses slashes.
// For a file or an environment that is not there, the error is fs.ErrNotExist, perhaps wrapped.
// A Source is safe for concurrent use.
type Source interface {
	Envs(ctx context.Context) ([]string, error)
	// List returns what is below a folder, at any depth; "" is the whole tree.
	List(ctx context.Context, env, dir string) (Listing, error)
	Stat(ctx context.Context, env, path string) (Info, error)
	Open(ctx context.Context, env, path string) (io.ReadCloser, error)
	// ReadFile returns a whole file of at most MaxRead bytes. The caller must not change them.
	ReadFile(ctx context.Context, env, path string) ([]byte, error)
}

// MaxRead is the largest file that is read into memory, such as a template.
const MaxRead = 64 << 20

// CheckRead refuses a size that is too large for ReadFile.
func CheckRead(name string, size int64) error {
	if size > MaxRead {
		return fmt.Errorf("%s is too large to read into memory: the limit is %d MiB", name, MaxRead>>20)
	}
	return nil
}

// ReadAll reads at most MaxRead bytes, and fails if there are more.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxRead+1))
	if err != nil {
		return nil, err
	}
	return content, CheckRead(name, int64(len(content)))
}

// Info describes a file.
type Info struct {
	Size   int64
	Mode   fs.FileMode
	SHA256 [32]byte
}
