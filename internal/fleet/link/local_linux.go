package link

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func peerOf(socket int) (uid int, err error) {
	cred, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return -1, err
	}
	return int(cred.Uid), nil
}

// atShortPath calls use with a name for path that fits in a socket address, however deep path is.
func atShortPath[T any](path string, use func(string) (T, error)) (none T, err error) {
	if len(path) < len(unix.RawSockaddrUnix{}.Path) {
		return use(path)
	}
	dir, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return none, &fs.PathError{Op: "open", Path: filepath.Dir(path), Err: err}
	}
	defer unix.Close(dir)
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir, filepath.Base(path)))
}

// addressFor returns an abstract socket address for a folder, and the folder's owner.
func addressFor(dir string) (address string, owner int, err error) {
	var stat unix.Stat_t
	err = unix.Stat(dir, &stat)
	return fmt.Sprintf("@brine/%d/%d", stat.Dev, stat.Ino), int(stat.Uid), err
}
