//go:build unix

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/syslog"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/process"
)

const noFollow = syscall.O_NOFOLLOW

// A supervisor holds the flags that say who looks after a daemon.
type supervisor struct{ detach bool }

func (s *supervisor) addSupervisorFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&s.detach, "daemon", "d", false, "run in the background, once started")
}

// supervise calls run, here or in the background.
func (f *daemonFlags) supervise(command *cobra.Command, run func(ctx context.Context, ready func()) error) error {
	parent := takeParent()
	if f.detach && parent == nil {
		return detach()
	}
	return run(command.Context(), func() { releaseParent(parent) })
}

func dialSyslog(network, address string) (io.Writer, error) {
	return syslog.Dial(network, address, syslog.LOG_DAEMON|syslog.LOG_INFO, "brine")
}

func programName(path string) string { return filepath.Base(path) }

func showsColor(*os.File) bool { return true }

// detachedVariable tells a daemon that its parent is waiting on file 3 to hear that it has started.
const detachedVariable = "BRINE_DETACHED"

// detach starts this same command in the background, and returns when it is ready or has failed.
func detach() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	hear, tell, err := os.Pipe()
	if err != nil {
		return err
	}
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), detachedVariable+"=1"),
		Stderr: os.Stderr, ExtraFiles: []*os.File{tell}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := errors.Join(child.Start(), tell.Close()); err != nil {
		return err
	}
	if n, _ := hear.Read(make([]byte, 1)); n == 1 {
		return nil
	}
	_ = child.Wait() // It has printed its own error.
	return exitWith(max(child.ProcessState.ExitCode(), exitFailure))
}

// takeParent returns the pipe to the process that called detach, or nil.
func takeParent() *os.File {
	if os.Getenv(detachedVariable) == "" {
		return nil
	}
	_ = os.Unsetenv(detachedVariable) // It cannot fail.
	syscall.CloseOnExec(3)
	return os.NewFile(3, "parent")
}

// releaseParent lets go of the terminal, and tells the parent to exit.
func releaseParent(parent *os.File) {
	if parent == nil {
		return
	}
	// Standard output is already the null device. If the parent has gone, there is no one to tell.
	_ = unix.Dup2(syscall.Stdout, syscall.Stderr)
	_, _ = parent.Write([]byte{0})
	_ = parent.Close()
}

// becomeUser gives up root for the configured user, after giving it the folders that it needs.
func becomeUser(name string, cfg *config.Common, role string) error {
	if name == "" {
		return nil
	}
	account, err := process.LookupAccount(name, "")
	if err != nil {
		return fmt.Errorf("cannot run as %s: %w", name, err)
	}
	uid, gid := int(account.UID), int(account.GID)
	switch {
	case uid == os.Geteuid():
		return nil
	case os.Geteuid() != 0:
		return fmt.Errorf("cannot run as %s: only root can change user", name)
	}
	for _, dir := range []string{filepath.Join(cfg.StateDir, role), cfg.SockDir, cfg.CacheDir} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), os.MkdirAll(dir, 0o700), os.Lchown(dir, uid, gid)); err != nil {
			return err
		}
	}
	// The other role may run as another user, so each must be able to pass through.
	if err := os.Chmod(cfg.StateDir, 0o711); err != nil {
		return err
	}
	groups := []int{gid}
	for _, group := range account.Groups {
		groups = append(groups, int(group))
	}
	return errors.Join(syscall.Setgroups(groups), syscall.Setgid(gid), syscall.Setuid(uid),
		os.Setenv("HOME", account.Home), os.Setenv("USER", name), os.Setenv("LOGNAME", name))
}
