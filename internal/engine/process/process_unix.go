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

	"github.com/brine-fleet/brine/internal/engine/hostos"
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

// SystemDirs returns the folders of the system's own programs, which a daemon's PATH often lacks.
func SystemDirs() []string {
	return []string{"/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"}
}

// QuoteForShell returns a path as the system's shell must be given it.
func QuoteForShell(path string) string { return QuoteWord(path) }

// SplitLine divides a command line as the system's programs do.
func SplitLine(line string) ([]string, error) { return SplitWords(line) }

// StartAndRemove is Start for a program whose folder is to go when it ends. The caller may be gone by then.
func StartAndRemove(c Command, dir string) (pid int, err error) {
	c.Args = append([]string{"/bin/sh", "-c", `"$@"; command -p rm -rf -- "$0"`, dir}, c.Args...)
	return Start(c)
}

func (c Command) command(ctx context.Context, program string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, program, c.Args[1:]...)
	cmd.Args[0] = c.Args[0]
	if c.Umask != nil {
		cmd = commandWithUmask(ctx, *c.Umask, program, c.Args[1:])
	}
	cmd.SysProcAttr = attributes(c.Account)
	return cmd, nil
}

// commandWithUmask has a shell set the mask and then become the program.
// Go cannot run code between fork and exec, and the caller's own mask is shared by all its threads.
func commandWithUmask(ctx context.Context, mask fs.FileMode, program string, args []string) *exec.Cmd {
	script := fmt.Sprintf(`umask %04o && exec "$@"`, uint32(mask.Perm()))
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "sh", program}, args...)...)
}

// A group is a command and all that it starts. A tethered one ends when it is released, or the caller dies.
type group struct {
	cmd      *exec.Cmd
	tethered bool
	tether   *os.File
}

func newGroup(cmd *exec.Cmd, tethered bool) (*group, error) {
	return &group{cmd: cmd, tethered: tethered}, nil
}

func (g *group) kill() error { return syscall.Kill(-g.cmd.Process.Pid, syscall.SIGKILL) }

func (g *group) release() {
	if g.tether != nil {
		_, _ = g.kill(), g.tether.Close()
		g.tether = nil
	}
}

// start gives a tethered program a pipe that is set to send the group SIGIO, which is fatal, when its only
// writer closes. Pdeathsig would miss the program's children, and follows a thread, not the process.
func (g *group) start() error {
	if !g.tethered {
		return g.cmd.Start()
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	g.cmd.ExtraFiles = append(g.cmd.ExtraFiles, r)
	if err := g.cmd.Start(); err != nil {
		_ = w.Close()
		return err
	}
	if g.tether = w; hostos.MacOS { // It ignores SIGIO, so there the group outlives a caller that dies.
		return nil
	}
	_, ownErr := unix.FcntlInt(r.Fd(), unix.F_SETOWN, -g.cmd.Process.Pid)
	_, flagErr := unix.FcntlInt(r.Fd(), unix.F_SETFL, unix.O_ASYNC)
	if err = errors.Join(ownErr, flagErr); err != nil {
		g.release()
		_ = g.cmd.Wait()
	}
	return err
}

func outputPipe() (r, w *os.File, err error) { return os.Pipe() }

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

// discardRest takes a pipe, and gives it a reader that lasts as long as its writers do, even if the caller exits.
func discardRest(pipe *os.File) {
	defer pipe.Close()
	cat := exec.Command("/bin/cat")
	cat.Stdin, cat.Dir, cat.SysProcAttr = pipe, "/", attributes(nil)
	_ = detach(cat, func() {}) // Without it the writers see a closed pipe, which is no fault of this command.
}
