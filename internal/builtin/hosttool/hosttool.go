// Package hosttool runs the host's own programs, such as df and ping, to read their output.
// It never involves a shell.
package hosttool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/process"
)

// maxRunTime ends a program that hangs, as df does on a dead network mount.
const maxRunTime = 5 * time.Minute

// ErrNotInstalled reports a program that is not on this host.
var ErrNotInstalled = errors.New("program is not installed")

// Find returns the path of a program in PATH or in the system's folders. It skips relative folders,
// so that root never runs a file that happens to lie in the working directory.
func Find(name string) (string, error) {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), process.SystemDirs()...)
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
	if path, found := process.Find(name, dirs); found {
		return path, nil
	}
	return "", fmt.Errorf("%s: %w", name, ErrNotInstalled)
}

// Output is what a program left behind, without trailing space.
type Output struct {
	Stdout, Stderr string
	Code, PID      int
}

// Failure returns the error of a program that did not exit with 0, or else nil.
// It quotes what the program printed, but not its arguments.
func (o Output) Failure(program string) error {
	if o.Code == 0 {
		return nil
	}
	return fmt.Errorf("%s exited with status %d: %s", program, o.Code, cmp.Or(o.Stderr, o.Stdout))
}

// A Command is a program to run in the C locale.
type Command struct {
	Name    string // looked for as in Find, unless it is an absolute path
	Args    []string
	Dir     string
	Env     []string // as NAME=value, on top of the minion's own
	Stdin   []byte
	User    string        // by default a state's runas, or else the minion's own
	Timeout time.Duration // by default five minutes; negative for none

	Detached bool // never end it: see process.RunDetached
}

// Run runs the program. An exit status other than 0 is not an error.
func (c Command) Run(ctx context.Context) (_ Output, err error) {
	path := c.Name
	if !filepath.IsAbs(path) {
		if path, err = Find(c.Name); err != nil {
			return Output{}, err
		}
	}
	command := process.Command{
		Args: append([]string{path}, c.Args...), Dir: c.Dir, Env: append(os.Environ(), "LC_ALL=C"),
		Stdin: c.Stdin, Timeout: cmp.Or(c.Timeout, maxRunTime),
	}
	if user := cmp.Or(c.User, process.UserOf(ctx)); user != "" {
		if command.Account, err = process.LookupAccount(user, ""); err != nil {
			return Output{}, err
		}
		command.Env = append(command.Env, "HOME="+command.Account.Home, "USER="+user, "LOGNAME="+user)
		command.Dir = cmp.Or(c.Dir, "/") // The user may not enter the minion's own.
	}
	command.Env = append(command.Env, c.Env...)
	run := process.Run
	if c.Detached {
		run = process.RunDetached
	}
	result, err := run(ctx, command)
	if err != nil {
		return Output{}, fmt.Errorf("%s: %w", c.Name, err)
	}
	trim := func(text []byte) string { return strings.TrimRight(string(text), " \t\r\n") }
	return Output{Stdout: trim(result.Stdout), Stderr: trim(result.Stderr), Code: result.ExitCode, PID: result.PID}, nil
}

// Do is Run for a program that must succeed.
func (c Command) Do(ctx context.Context) (Output, error) {
	out, err := c.Run(ctx)
	return out, cmp.Or(err, out.Failure(c.Name))
}

// Run is Command.Run for a name and arguments alone.
func Run(ctx context.Context, name string, args ...string) (Output, error) {
	return Command{Name: name, Args: args}.Run(ctx)
}

// Do is Command.Do for a name and arguments alone.
func Do(ctx context.Context, name string, args ...string) (Output, error) {
	return Command{Name: name, Args: args}.Do(ctx)
}

// Read returns a program's standard output. It fails only if the program failed and printed
// nothing there: df, for one, exits with 1 when a single mount is unreadable.
func Read(ctx context.Context, name string, args ...string) (string, error) {
	out, err := Run(ctx, name, args...)
	if err == nil && out.Stdout == "" {
		err = out.Failure(name)
	}
	return out.Stdout, err
}

// CheckOperand refuses the values of an argument if a program would take one for an option.
func CheckOperand(argument string, values ...string) error {
	for _, value := range values {
		if strings.HasPrefix(value, "-") {
			return fmt.Errorf("%s %q must not start with a dash", argument, value)
		}
	}
	return nil
}
