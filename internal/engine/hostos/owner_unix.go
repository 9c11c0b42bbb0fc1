//go:build unix

package hostos

import (
	"os"
	"strconv"
)

// What to tell someone whose file is refused, since anyone may change it or since it is another user's.
const (
	HowToClose = "run chmod o-w on it"
	HowToOwn   = "run chown on it"
)

// Root names, in a message, who may do anything.
const Root = "root"

// HomeVariable holds the home of this process's user.
const HomeVariable = "HOME"

// IsRoot reports whether this process is root's.
func IsRoot() bool { return os.Geteuid() == 0 }

// IsOurs reports whether a user is root, or this process's own.
func IsOurs(uid int) bool { return uid == 0 || uid == os.Geteuid() }

// DescribeUser names a user in a message.
func DescribeUser(uid uint32) string { return "uid " + strconv.FormatUint(uint64(uid), 10) }

// ShownID returns the id of a user or a group as people know it: a number.
func ShownID(id uint32) any { return int(id) }

// MkdirPrivate makes a folder that only its owner can use.
func MkdirPrivate(dir string) error { return os.Mkdir(dir, 0o700) }

// MakePrivate closes a folder to all but its owner.
func MakePrivate(dir string) error { return os.Chmod(dir, 0o700) }
