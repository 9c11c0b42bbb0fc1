package link

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func peerOf(socket int) (uid int, err error) {
	cred, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return -1, err
	}
	return int(cred.Uid), nil
}

// atShortPath refuses a path that does not fit in a socket address, since macOS has no shorter name for it.
func atShortPath[T any](path string, use func(string) (T, error)) (none T, err error) {
	if limit := len(unix.RawSockaddrUnix{}.Path); len(path) >= limit {
		return none, fmt.Errorf("the path of a socket must be shorter than %d bytes; set sock_dir", limit)
	}
	return use(path)
}
