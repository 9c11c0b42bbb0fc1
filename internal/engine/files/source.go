// Package files is the file server: the trees that salt:// names, in their environments.
package files

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"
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

// Info describes a file.
type Info struct {
	Size   int64
	Mode   fs.FileMode
	SHA256 [32]byte
}

// A Listing holds sorted paths, from the top of the tree.
type Listing struct {
	Files, Dirs []string
	Symlinks    map[string]string // the targets of those that are links
}

// SLSNames returns the dotted names of the SLS files, sorted.
func (l Listing) SLSNames() (names []string) {
	for _, path := range l.Files {
		if stem, ok := strings.CutSuffix(path, ".sls"); ok {
			names = append(names, strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
