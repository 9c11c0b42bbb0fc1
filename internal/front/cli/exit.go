package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/output"
	"github.com/brine-fleet/brine/internal/lang/target"
)

const (
	exitFailure         = 1
	exitNoMatch         = 2
	exitUsage           = 64
	exitRejected        = 77  // a minion's key was rejected, as in Salt
	exitUnknownFunction = 255 // from salt-call, as in Salt
)

// An exitError ends the program with a code of its own, and says why unless that is already printed.
type exitError struct {
	code  int
	cause error // may be nil
	hint  string
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }
func (e *exitError) Hint() string  { return e.hint }

func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return &exitError{code: code}
}

func usageError(command *cobra.Command, format string, args ...any) error {
	return &exitError{
		code:  exitUsage,
		cause: fmt.Errorf(format, args...),
		hint:  "usage: " + command.UseLine() + "; see --help",
	}
}

// targetError gives a malformed target its exit code, and passes any other error on.
func targetError(err error) error {
	if _, local := errors.AsType[*target.SyntaxError](err); local || status.Code(err) == codes.InvalidArgument {
		return &exitError{code: exitUsage, cause: errors.New("malformed target: " + describe(err)), hint: wire.HintOf(err)}
	}
	return err
}

// describe returns an error's text without gRPC's wrapping.
func describe(err error) string {
	if status.Code(err) == codes.Unavailable {
		return "the master stopped before it had answered"
	}
	return status.Convert(err).Message()
}

// report is the one place where errors are printed and become exit codes.
func report(err error) int {
	if err == nil {
		return 0
	}
	code := exitFailure
	if exit, ok := errors.AsType[*exitError](err); ok {
		if code = exit.code; exit.cause == nil {
			return code
		}
	}
	fmt.Fprintln(os.Stderr, "ERROR: "+output.Lines(describe(err)))
	if hint := wire.HintOf(err); hint != "" {
		fmt.Fprintln(os.Stderr, "hint: "+output.Lines(hint))
	}
	return code
}

// notify prints remarks that are not part of a command's result.
func notify(prefix string, notices ...string) {
	for _, notice := range notices {
		fmt.Fprintln(os.Stderr, "notice: "+output.Text(prefix+notice))
	}
}

// say prints a line of a command that has no screen.
func say(format string, args ...any) { fmt.Println(output.Text(fmt.Sprintf(format, args...))) }
