//go:build unix

package hostos

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// StatOf describes what path leads to. Its error, like those of LstatOf and Fstat, does not name the file.
func StatOf(path string) (Stat, error) { return statAt(unix.AT_FDCWD, path, 0) }

// LstatOf is StatOf that describes a link itself.
func LstatOf(path string) (Stat, error) { return LstatAt(unix.AT_FDCWD, path) }

// LstatAt is LstatOf for a name in an open folder.
func LstatAt(dir int, name string) (Stat, error) { return statAt(dir, name, unix.AT_SYMLINK_NOFOLLOW) }

func statAt(dir int, name string, flags int) (Stat, error) {
	var raw unix.Stat_t
	for {
		if err := unix.Fstatat(dir, name, &raw, flags); !errors.Is(err, unix.EINTR) {
			return converted(&raw), err
		}
	}
}

// Fstat describes an open file.
func Fstat(f *os.File) (Stat, error) { return StatOfHandle(int(f.Fd())) }

// StatOfHandle is Fstat for a bare descriptor.
func StatOfHandle(fd int) (Stat, error) {
	var raw unix.Stat_t
	err := unix.Fstat(fd, &raw)
	return converted(&raw), err
}

//nolint:unconvert // The types differ between systems.
func converted(raw *unix.Stat_t) Stat {
	return Stat{
		Dev: uint64(raw.Dev), Ino: raw.Ino, Nlink: uint64(raw.Nlink), Mode: uint32(raw.Mode), UID: raw.Uid, GID: raw.Gid,
		Major: unix.Major(uint64(raw.Rdev)), Minor: unix.Minor(uint64(raw.Rdev)), Size: raw.Size,
		Atim: syscall.Timespec(raw.Atim), Mtim: syscall.Timespec(raw.Mtim), Ctim: syscall.Timespec(raw.Ctim),
	}
}

// May reports whether this process may use a path in all the ways of a sum of 4 (read), 2 (write) and 1 (run).
func May(path string, ways uint32) bool { return unix.Access(path, ways) == nil }
