// Package hostos gives one form to what Linux, macOS and Windows do differently with files and their owners.
//
// Windows has accounts where Unix has numbers, and access lists where it has modes. Here an account gets a
// number that holds for this process alone, an administrator counts as root, and a mode sums up an access list.
package hostos

import (
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Windows and MacOS tell which system this is.
const (
	Windows = runtime.GOOS == "windows"
	MacOS   = runtime.GOOS == "darwin"
)

// Name is the system's, as people write it.
var Name = map[string]string{"linux": "Linux", "darwin": "macOS", "windows": "Windows"}[runtime.GOOS]

// A Stat is what the system knows of a file. The zero Stat is that of none.
type Stat struct {
	Dev, Ino, Nlink  uint64
	Mode, UID, GID   uint32
	Major, Minor     uint32 // of a device
	Size             int64
	Atim, Mtim, Ctim syscall.Timespec
}

// Exists reports whether there is anything at all.
func (s *Stat) Exists() bool { return s.Mode != 0 }

// Type returns one of the S_IF constants.
func (s *Stat) Type() uint32 { return s.Mode & syscall.S_IFMT }

// IsDir reports whether it is a folder.
func (s *Stat) IsDir() bool { return s.Type() == syscall.S_IFDIR }

// IsLink reports whether it is a symbolic link, or a junction.
func (s *Stat) IsLink() bool { return s.Type() == syscall.S_IFLNK }

// IsRegular reports whether it is a plain file.
func (s *Stat) IsRegular() bool { return s.Type() == syscall.S_IFREG }

// Same reports whether both are one file.
func (s *Stat) Same(other *Stat) bool { return s.Exists() && s.Dev == other.Dev && s.Ino == other.Ino }

// OpenToAll reports whether anyone may change it.
func (s *Stat) OpenToAll() bool { return s.Mode&0o002 != 0 }

// IsTop reports whether a clean, absolute path is the root, or that of a drive.
func IsTop(path string) bool { return filepath.Dir(path) == path }

// FoldCase gives one spelling to the paths that the system's usual file system takes for the same.
func FoldCase(path string) string {
	if Windows || MacOS {
		return strings.ToLower(path)
	}
	return path
}

// NativeLines ends the lines of a text that Brine composes as the system's text files do, which is also as Salt would.
func NativeLines(text string) string {
	if Windows {
		return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", Newline)
	}
	return text
}
