// Package process starts programs.
//
// Each program leads a session, and so a process group, of its own. It can be ended together with
// its children, signals meant for the daemon miss it, and it has no terminal to wait on for a password.
// On Windows it has a job object and a hidden console for the same ends.
//
// Errors name the program but never its arguments or environment, which may hold secrets.
package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// ErrTimeout reports a program that ran past its Timeout.
var ErrTimeout = errors.New("timed out")

// A Command describes a program to start.
type Command struct {
	// Args holds the program and its arguments. A bare name is looked for on the PATH of Env.
	Args    []string
	Dir     string       // empty for the caller's own; Account must be able to enter it
	Env     []string     // as NAME=value; nil for the caller's own
	Account *Account     // nil for the caller's own
	Umask   *fs.FileMode // nil for the caller's own
	// Verbatim is for cmd.exe, which has its own rules: on Windows the arguments are joined without quoting.
	Verbatim bool

	// Start ignores the remaining fields.

	Stdin       []byte
	MergeStderr bool          // send standard error to Result.Stdout, in the order written
	Timeout     time.Duration // zero for none
	Tethered    bool          // end the whole process group when Run returns, or the caller dies
	ExactEnv    bool          // do not add MarkVariable to Env

	// Lines, if not nil, also gets the output as it comes, in whole lines, from two goroutines. It must not block.
	Lines func([]byte)
}

// A Result is what a program left behind.
type Result struct {
	PID            int
	ExitCode       int // minus the signal's number if one ended it
	Stdout, Stderr []byte
}

// Run runs c and waits for it. A non-zero exit code is not an error.
//
// When ctx ends, the timeout passes or the output outgrows MaxOutput, Run kills the whole process
// group, and returns the output so far with ctx's cause, ErrTimeout or ErrTooMuchOutput.
// Children that outlive a normal exit are left running; their output counts for one more second.
func Run(ctx context.Context, c Command) (Result, error) {
	caller, family := ctx, familyOf(ctx)
	if caller.Err() != nil {
		return Result{}, context.Cause(caller)
	}
	ctx, abort := context.WithCancelCause(context.WithoutCancel(caller))
	defer abort(nil)
	defer context.AfterFunc(caller, func() {
		if _, sparing := family.state(); !sparing {
			abort(context.Cause(caller))
		}
	})()
	if c.Timeout > 0 {
		defer time.AfterFunc(c.Timeout, func() { abort(ErrTimeout) }).Stop()
	}
	cmd, err := c.prepare(ctx)
	if err != nil {
		return Result{}, err
	}
	group, err := newGroup(cmd, c.Tethered)
	if err != nil {
		return Result{}, c.startError(err)
	}
	defer group.release()
	killed := false
	cmd.Cancel = func() error {
		killed = true
		return group.kill()
	}
	if len(c.Stdin) > 0 {
		cmd.Stdin = bytes.NewReader(c.Stdin)
	}
	cmd.WaitDelay = lingerTime // A child may hold standard input without reading it.

	out, err := captureOutput(cmd, c, abort)
	if err != nil {
		return Result{}, c.startError(err)
	}
	ended, err := family.start(cmd, !c.ExactEnv, out.writeEnds, group.start)
	if err != nil {
		_, _, _ = out.finish(0)
		return Result{}, cmp.Or(context.Cause(caller), c.startError(err))
	}
	defer ended()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		_, _, _ = out.finish(0)
		return Result{}, fmt.Errorf("wait for %s: %w", c.Args[0], err)
	}

	result := Result{PID: cmd.Process.Pid, ExitCode: exitCode(cmd.ProcessState)}
	result.Stdout, result.Stderr, err = out.finish(lingerTime)
	if killed {
		err = context.Cause(ctx)
	} else if err != nil {
		_ = group.kill() // The flood came from a child, after the program's exit.
	} else if doomed, _ := family.state(); doomed {
		if err = context.Cause(caller); hostos.Windows { // There the family finds no processes by itself.
			_ = group.kill()
		}
	}
	return result, err
}

// Start starts c with no input or output, and returns its process id at once.
// The program outlives the caller, and until then is reaped when it ends.
func Start(c Command) (pid int, err error) { return c.start(func() {}) }

// start is Start that calls ended afterwards, if the caller lives to see that.
func (c Command) start(ended func()) (pid int, err error) {
	cmd, err := c.prepare(context.Background())
	if err != nil {
		return 0, err
	}
	if err := detach(cmd, ended); err != nil {
		return 0, c.startError(err)
	}
	return cmd.Process.Pid, nil
}

func detach(cmd *exec.Cmd, ended func()) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait()
		ended()
	}()
	return nil
}

func (c Command) prepare(ctx context.Context) (*exec.Cmd, error) {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return nil, errors.New("the command is empty")
	}
	program := c.Args[0]
	if filepath.Base(program) == program {
		var found bool
		if program, found = Find(program, c.searchPath()); !found {
			return nil, c.startError(exec.ErrNotFound)
		}
	}
	cmd, err := c.command(ctx, program)
	if err != nil {
		return nil, c.startError(err)
	}
	cmd.Dir, cmd.Env = c.Dir, c.Env
	return cmd, nil
}

// searchPath returns the directories of the PATH that the program will see.
func (c Command) searchPath() []string {
	path := defaultPath
	for _, variable := range (&exec.Cmd{Env: c.Env}).Environ() {
		if name, value, _ := strings.Cut(variable, "="); VariableName(name) == "PATH" {
			path = value
		}
	}
	dirs := filepath.SplitList(path)
	for i, dir := range dirs {
		if !filepath.IsAbs(dir) {
			dirs[i], _ = filepath.Abs(filepath.Join(c.Dir, dir))
		}
	}
	return dirs
}

// VariableName gives one spelling to the names that the system takes for one environment variable.
func VariableName(name string) string {
	if hostos.Windows {
		return strings.ToUpper(name)
	}
	return name
}

// startError names the directory and user too: the system does not say which step it refused.
func (c Command) startError(cause error) error {
	what := c.Args[0]
	if c.Dir != "" {
		what += " in " + c.Dir
	}
	if c.Account != nil {
		what += " as " + c.Account.Name
	}
	if pathError, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathError.Err
	}
	return fmt.Errorf("cannot run %s: %w", what, cause)
}

// Find returns the path of name in the first of dirs where it is an executable file.
// On Windows that may end with one of PATHEXT, such as .exe.
func Find(name string, dirs []string) (path string, found bool) {
	for _, dir := range dirs {
		if path, found := executable(filepath.Join(dir, name)); found {
			return path, true
		}
	}
	return "", false
}

// IsExecutable reports whether path is a file that the caller may run. It does not search PATH.
func IsExecutable(path string) bool {
	_, found := executable(path)
	return found
}

func executable(path string) (string, bool) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", false
	}
	program, err := exec.LookPath(absolute)
	return path + strings.TrimPrefix(program, absolute), err == nil
}
