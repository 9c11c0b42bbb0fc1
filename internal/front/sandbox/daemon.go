package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// stopTimeout is how long a daemon has after SIGTERM before it is killed.
const stopTimeout = 15 * time.Second

// A Daemon is a master, a minion or a syndic that can be started, stopped and started again.
type Daemon struct {
	Dir string // its configuration folder, and its root_dir

	// Prefix is a command, such as nsenter, that is to execute the daemon in its own place.
	Prefix []string

	program string
	logName string
	salt    bool   // it is Salt's own, which is several processes
	sockets string // a temporary folder, or ""
	command *exec.Cmd
	ended   chan struct{}
	err     error
}

// Start runs the daemon. What it prints is added to the file that Log reads.
func (d *Daemon) Start(args ...string) error {
	if d.Running() {
		return errors.New(d.Dir + " is already running")
	}
	log, err := os.OpenFile(d.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	words := slices.Concat(d.Prefix, []string{d.program, "-c", d.Dir}, args)
	if d.salt && d.role() == "minion" { // Or it works in a child, whose zombie would pass for a running minion.
		words = append(words, "--disable-keepalive")
	}
	command := exec.Command(words[0], words[1:]...)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, apart()
	if err := command.Start(); err != nil {
		return err
	}
	ended, group := make(chan struct{}), d.salt
	d.command, d.ended = command, ended
	go func() {
		if d.err = command.Wait(); group {
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // Salt's workers may outlive it, and hold its ports.
		}
		close(ended)
	}()
	return nil
}

func (d *Daemon) logPath() string { return filepath.Join(d.Dir, d.logName) }

// Log returns all that the daemon has printed.
func (d *Daemon) Log() string {
	text, _ := os.ReadFile(d.logPath()) // One that was never started has printed nothing.
	return string(text)
}

// Running reports whether the daemon has started and not yet ended.
func (d *Daemon) Running() bool {
	select {
	case <-d.ended:
		return false
	default:
		return d.command != nil
	}
}

// PID returns the process id of the daemon's latest run.
func (d *Daemon) PID() int { return d.command.Process.Pid }

// Signal sends a signal to the daemon, if it is running.
func (d *Daemon) Signal(signal syscall.Signal) {
	if !d.Running() {
		return
	}
	pid := d.PID()
	if d.salt {
		pid = -pid
	}
	_ = syscall.Kill(pid, signal) // It fails only if the daemon has just ended.
}

// Wait returns when the daemon has ended, with an *exec.ExitError unless it exited with 0.
func (d *Daemon) Wait() error {
	if d.command == nil {
		return nil
	}
	<-d.ended
	return d.err
}

// Kill ends the daemon as a crash would.
func (d *Daemon) Kill() {
	d.Signal(syscall.SIGKILL)
	_ = d.Wait() // It reports the signal.
}

// Stop asks the daemon to end, and returns how it did.
func (d *Daemon) Stop() error {
	d.Signal(syscall.SIGTERM)
	d.Signal(syscall.SIGCONT)
	defer time.AfterFunc(stopTimeout, func() { d.Signal(syscall.SIGKILL) }).Stop()
	return d.Wait()
}
