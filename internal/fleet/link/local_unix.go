//go:build unix

package link

import (
	"errors"
	"net"
	"os"
)

func listenAt(path string) (net.Listener, error) {
	listener, err := atShortPath(path, func(short string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: short})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // The short path means nothing by then.
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func dialPath(path string) (net.Conn, error) {
	return atShortPath(path, func(short string) (net.Conn, error) { return net.Dial("unix", short) })
}

func peerUID(conn net.Conn) (int, error) {
	unixConn, ok := below[*net.UnixConn](conn)
	if !ok {
		return -1, errors.ErrUnsupported
	}
	raw, err := unixConn.SyscallConn()
	if err != nil {
		return -1, err
	}
	var uid int
	controlErr := raw.Control(func(fd uintptr) { uid, err = peerOf(int(fd)) })
	if err = errors.Join(controlErr, err); err != nil {
		return -1, err
	}
	return uid, nil
}
