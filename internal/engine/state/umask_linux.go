package state

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// withUmask does work under a mask that no other job shares: on a thread that has file system
// attributes of its own, and that ends with the work.
func withUmask(mask int, work func()) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			done <- fmt.Errorf("umask cannot be set for one state here, since unshare is refused (%w); give a mode instead", err)
			return
		}
		unix.Umask(mask)
		work()
		done <- nil
	}()
	return <-done
}
