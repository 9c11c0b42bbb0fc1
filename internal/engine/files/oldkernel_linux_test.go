package files_test

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// withoutCalls makes some system calls unknown to this thread, and to the programs that it starts.
func withoutCalls(numbers ...uint32) error {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for _, number := range numbers {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

func TestAnOldKernelKeepsTheSamePromises(t *testing.T) {
	runtime.LockOSThread() // It is never unlocked, so the thread ends with the test.
	if err := withoutCalls(unix.SYS_OPENAT2, unix.SYS_STATX, unix.SYS_FACCESSAT2, unix.SYS_RENAMEAT2, unix.SYS_GETRANDOM); err != nil {
		t.Skip("needs seccomp:", err)
	}
	if _, err := unix.Openat2(unix.AT_FDCWD, "/", &unix.OpenHow{}); !errors.Is(err, unix.ENOSYS) {
		t.Fatalf("openat2 gave %v", err)
	}
	out, err := exec.Command(os.Args[0], "-test.v", "-test.run=AMountedFile|AUsersLink|BecameALink|OutsideTheRoots|AnEditIsSeen").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestNothingOutsideTheRootsIsRead") {
		t.Errorf("%v\n%s", err, out)
	}
}
