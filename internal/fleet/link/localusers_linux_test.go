package link

import (
	"io"
	"net"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOneLocalUserHasOnlySoManyConnections(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can connect as another user")
	}
	listener, err := ListenFor(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	accepted := make(chan net.Conn, 2*maxOfOneUser)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			accepted <- conn
			_, _ = conn.Write([]byte{1})
		}
	}()
	runtime.LockOSThread() // For good: the thread ends with the test.
	served := func(uid uintptr) bool {
		const unchanged = ^uintptr(0)
		_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, unchanged, uid, unchanged) // Only this thread's, unlike Setresuid.
		conn, err := net.Dial("unix", listener.Addr().String())
		_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, unchanged, 0, unchanged)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, err = io.ReadFull(conn, make([]byte, 1))
		return err == nil
	}
	for i := range maxOfOneUser + 1 {
		if got := served(1000); got != (i < maxOfOneUser) {
			t.Fatalf("connection %d: served is %v", i+1, got)
		}
	}
	if !served(1001) || !served(0) {
		t.Error("one user's connections keep others out")
	}
	if _ = (<-accepted).Close(); !served(1000) {
		t.Error("a connection that has ended still counts")
	}
}
