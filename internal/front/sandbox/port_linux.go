package sandbox

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// reservePort binds a free loopback port without listening on it. A master can still listen there,
// but the kernel gives it to no one else, so it is safe before the master starts and across restarts.
func reservePort() (int, io.Closer, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, err
	}
	socket := os.NewFile(uintptr(fd), "reserved port")
	bindErr := errors.Join(
		syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
		syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(fd)
	if err = errors.Join(bindErr, err); err != nil {
		return 0, nil, errors.Join(err, socket.Close())
	}
	return address.(*syscall.SockaddrInet4).Port, socket, nil
}
