package file

import (
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// ExpandHome is Python's os.path.expanduser.
func ExpandHome(path string) string { return pathArg{path}.expanded() }

// Resolve is Python's os.path.realpath.
func Resolve(path string) string { return realPath(path) }

// RegexFlags reads Python's flags, given as a number or by name.
func RegexFlags(v data.Value) (regex.Flags, error) { return parseFlags(v) }

// LooksLikeText reports whether Salt would edit a file that starts so.
func LooksLikeText(head []byte) bool { return isText(head) }
