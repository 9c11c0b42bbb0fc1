//go:build unix

package hostnet

import (
	"io/fs"
	"os"
)

// Root returns the tree that holds etc/hosts.
func Root() fs.FS { return os.DirFS("/") }
