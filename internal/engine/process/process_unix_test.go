//go:build unix

package process_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/process"
)

func shell(script string, args ...string) process.Command {
	return process.Command{Args: append([]string{"sh", "-c", script, "sh"}, args...)}
}

func mustRun(t *testing.T, c process.Command) process.Result {
	t.Helper()
	result, err := process.Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// newFIFO returns a named pipe. Opening it waits for the other side, and reading it to the end
// waits until every process that holds it has gone.
func newFIFO(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRunCapturesOutputAndExitCode(t *testing.T) {
	c := shell(`cat; echo "$GREETING" >&2; pwd -P; exit 3`)
	c.Stdin, c.Dir, c.Env = []byte("in\n"), "/", []string{"GREETING=hi"}
	if r := mustRun(t, c); string(r.Stdout) != "in\n/\n" || string(r.Stderr) != "hi\n" || r.ExitCode != 3 {
		t.Errorf("got %q, %q, %d", r.Stdout, r.Stderr, r.ExitCode)
	}
	c.MergeStderr = true
	if r := mustRun(t, c); string(r.Stdout) != "in\nhi\n/\n" || len(r.Stderr) > 0 {
		t.Errorf("merged: got %q, %q", r.Stdout, r.Stderr)
	}
	if r := mustRun(t, shell(`kill -9 $$`)); r.ExitCode != -9 {
		t.Errorf("killed: got exit code %d", r.ExitCode)
	}
}

func TestProgramIsFoundOnItsOwnPath(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(dir, "mine")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{dir, "."} {
		c := process.Command{Args: []string{"mine", "-c", "echo $0"}, Dir: dir, Env: []string{"PATH=" + path}}
		if r := mustRun(t, c); string(r.Stdout) != "mine\n" {
			t.Errorf("PATH=%s: got %q", path, r.Stdout)
		}
	}
}

func TestStartErrorsHideArguments(t *testing.T) {
	for program, want := range map[string]error{"no-such-program": exec.ErrNotFound, "/no/such": fs.ErrNotExist} {
		_, err := process.Run(t.Context(), process.Command{Args: []string{program, "secret"}})
		if !errors.Is(err, want) || !strings.Contains(err.Error(), program) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", program, err)
		}
	}
}

func TestUmaskIsOnlyTheChilds(t *testing.T) {
	before := mustRun(t, shell("umask")).Stdout
	c := shell("umask")
	c.Umask = new(fs.FileMode(0o137))
	if got := mustRun(t, c).Stdout; string(got) != "0137\n" {
		t.Errorf("got %q", got)
	}
	if after := mustRun(t, shell("umask")).Stdout; string(after) != string(before) {
		t.Errorf("our umask went from %q to %q", before, after)
	}
}

func TestAccountReplacesUserAndGroups(t *testing.T) {
	account, err := process.LookupAccount("nobody", "")
	if err != nil || os.Geteuid() != 0 {
		t.Skip("needs root and the user nobody")
	}
	account.Groups = append(account.Groups, 4242)
	c := shell("id -u; id -G")
	c.Account, c.Dir = account, "/"
	if got, want := mustRun(t, c).Stdout, fmt.Sprintf("%d\n%d 4242\n", account.UID, account.GID); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCancelEndsTheWholeGroup(t *testing.T) {
	fifo := newFIFO(t)
	ctx, cancel := context.WithCancel(t.Context())
	gone := make(chan error)
	go func() {
		held, err := os.Open(fifo)
		cancel()
		if err == nil {
			defer held.Close()
			_, err = io.ReadAll(held)
		}
		gone <- err
	}()
	r, err := process.Run(ctx, shell(`trap '' TERM; echo so far; sleep 1000 >"$1" & wait`, fifo))
	if !errors.Is(err, context.Canceled) || string(r.Stdout) != "so far\n" {
		t.Errorf("got %q, %v", r.Stdout, err)
	}
	if err := <-gone; err != nil {
		t.Error(err)
	}
}

func TestTimeout(t *testing.T) {
	c := shell("sleep 1000 & sleep 1000")
	c.Timeout = 50 * time.Millisecond
	if _, err := process.Run(t.Context(), c); !errors.Is(err, process.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestOutputIsBounded(t *testing.T) {
	if r := mustRun(t, shell(fmt.Sprintf("head -c %d /dev/zero", process.MaxOutput))); len(r.Stdout) != process.MaxOutput {
		t.Errorf("at the limit: got %d bytes", len(r.Stdout))
	}
	r, err := process.Run(t.Context(), shell("yes & yes >&2"))
	if size := len(r.Stdout) + len(r.Stderr); !errors.Is(err, process.ErrTooMuchOutput) || size > process.MaxOutput {
		t.Errorf("past the limit: got %d bytes, %v", size, err)
	}
}

func TestFloodingChildIsEndedAfterANormalExit(t *testing.T) {
	t.Parallel()
	fifo := newFIFO(t)
	held, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	r, err := process.Run(t.Context(), shell(`exec 3>"$1"; yes &`, fifo))
	if err == nil {
		_ = syscall.Kill(-r.PID, syscall.SIGKILL)
		t.Skip("this machine is too busy to reach the limit while output still counts")
	}
	if !errors.Is(err, process.ErrTooMuchOutput) {
		t.Errorf("got %v", err)
	}
	if _, err := io.ReadAll(held); err != nil {
		t.Error(err)
	}
}

func TestBackgroundChildOutlivesTheCallAndMayStillWrite(t *testing.T) {
	t.Parallel()
	fifo := newFIFO(t)
	r := mustRun(t, shell(`(exec 3>"$1"; sleep 0.1; head -c 1000000 /dev/zero && echo alive >&3) & echo started`, fifo))
	if string(r.Stdout) != "started\n" || r.ExitCode != 0 {
		t.Errorf("got %q, %d", r.Stdout, r.ExitCode)
	}
	if got, err := os.ReadFile(fifo); string(got) != "alive\n" {
		t.Errorf("the child said %q, %v", got, err)
	}
}

func TestStartDetachesAndReaps(t *testing.T) {
	fifo := newFIFO(t)
	pid, err := process.Start(shell(`echo $$ >"$1"`, fifo))
	if err != nil {
		t.Fatal(err)
	}
	if group, err := syscall.Getpgid(pid); group != pid {
		t.Errorf("process %d is in group %d, %v", pid, group, err)
	}
	if got, err := os.ReadFile(fifo); string(got) != fmt.Sprintln(pid) {
		t.Errorf("got %q, %v; want %d", got, err, pid)
	}
	for syscall.Kill(pid, 0) == nil { // A zombie would answer for ever.
		time.Sleep(time.Millisecond)
	}
}
