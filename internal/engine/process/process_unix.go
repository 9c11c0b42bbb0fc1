//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// defaultPath is searched when the environment has no PATH.
const defaultPath = "/bin:/usr/bin"

// maxPipeSize is the most that an unprivileged program can make a pipe hold.
const maxPipeSize = 1 << 20

func attributes(account *Account) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	// Only root may set groups, even to those that it already has.
	if account != nil && (int(account.UID) != os.Geteuid() || int(account.GID) != os.Getegid()) {
		attr.Credential = &syscall.Credential{Uid: account.UID, Gid: account.GID, Groups: account.Groups}
	}
	return attr
}

// commandWithUmask has a shell set the mask and then become the program.
// Go cannot run code between fork and exec, and the caller's own mask is shared by all its threads.
func commandWithUmask(ctx context.Context, mask fs.FileMode, program string, args []string) *exec.Cmd {
	script := fmt.Sprintf(`umask %04o && exec "$@"`, uint32(mask.Perm()))
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "sh", program}, args...)...)
}

func killGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// startTethered starts cmd so that its process group ends when cut is called, or the caller dies.
// The program inherits a pipe that is set to send the group SIGIO, which is fatal, when its only
// writer closes. Pdeathsig would miss the program's children, and follows a thread, not the process.
func startTethered(cmd *exec.Cmd) (cut func(), err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	cmd.ExtraFiles = append(cmd.ExtraFiles, r)
	if err := cmd.Start(); err != nil {
		_ = w.Close()
		return nil, err
	}
	cut = func() {
		_ = killGroup(cmd.Process)
		_ = w.Close()
	}
	_, ownErr := unix.FcntlInt(r.Fd(), unix.F_SETOWN, -cmd.Process.Pid)
	_, flagErr := unix.FcntlInt(r.Fd(), unix.F_SETFL, unix.O_ASYNC)
	if err := errors.Join(ownErr, flagErr); err != nil {
		cut()
		_ = cmd.Wait()
		return nil, err
	}
	return cut, nil
}

func exitCode(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}

// readPending returns what a pipe holds now, whatever its deadline.
func readPending(pipe *os.File) []byte {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return nil
	}
	buffer, n := make([]byte, maxPipeSize), 0
	_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	return buffer[:max(n, 0)]
}

// discardRest gives a pipe a reader that lasts as long as its writers do, even if the caller exits.
func discardRest(pipe *os.File) {
	cat := exec.Command("/bin/cat")
	cat.Stdin, cat.Dir, cat.SysProcAttr = pipe, "/", attributes(nil)
	_ = detach(cat) // Without it the writers see a closed pipe, which is no fault of this command.
}
