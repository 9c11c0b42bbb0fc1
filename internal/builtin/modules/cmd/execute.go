package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An outcome is how a command ended.
type outcome struct {
	pid            int
	stdout, stderr string
	retcode        data.Value // as shown to the caller; nil for a command in the background
	status         int        // of the call itself
	timedOut       bool
	scriptMissing  bool
}

func (o outcome) result(v data.Value) fn.Result { return fn.Result{Value: v, Retcode: o.status} }

func (o outcome) all() *data.Map {
	all := data.MapOf("pid", o.pid, "retcode", o.retcode, "stdout", o.stdout, "stderr", o.stderr)
	if o.scriptMissing {
		all.Set("cache_error", true)
	}
	return all
}

// execute checks every argument before it starts the command.
func (r request) execute(ctx context.Context, env fn.Env) (outcome, error) {
	if err := r.checkStray(env); err != nil {
		return outcome{}, err
	}
	r.Runas = cmp.Or(r.Runas, process.UserOf(ctx))
	successCodes, err := r.successRetcodes()
	if err != nil {
		return outcome{}, err
	}
	charset, err := findCharset(r.OutputEncoding)
	if err != nil {
		return outcome{}, err
	}
	if err := r.applyTemplate(ctx, env); err != nil {
		return outcome{}, err
	}
	command, err := r.command(ctx, env)
	if err != nil {
		return outcome{}, err
	}
	if r.Background {
		if r.Timeout > 0 || r.Stdin != nil {
			env.Notify("cmd: timeout and stdin have no effect on a command in the background")
		}
		if r.scratchDir != "" {
			pid, err := process.StartAndRemove(command, r.scratchDir)
			return outcome{pid: pid}, err
		}
		pid, err := process.Start(command)
		return outcome{pid: pid}, err
	}

	command.ExactEnv, command.Lines = r.CleanEnv, r.live(ctx)
	ran, err := process.Run(ctx, command)
	timedOut := errors.Is(err, process.ErrTimeout)
	if err != nil && !timedOut {
		return outcome{}, err
	}
	if r.OutputEncoding == "" {
		ran.Stdout, ran.Stderr = fromConsole(ran.Stdout), fromConsole(ran.Stderr)
	}
	o := outcome{pid: ran.PID, stdout: r.decode(ran.Stdout, charset), stderr: r.decode(ran.Stderr, charset)}
	code := ran.ExitCode
	if slices.Contains(successCodes, code) || holdsAny(o.stdout, r.SuccessStdout) || holdsAny(o.stderr, r.SuccessStderr) {
		code = 0
	}
	o.retcode = code
	if !r.IgnoreRetcode {
		o.status = code
	}
	if timedOut { // No option turns this into a success: the command did not finish.
		if o.stdout != "" && !strings.HasSuffix(o.stdout, "\n") {
			o.stdout += "\n"
		}
		o.stdout += r.timeoutMessage(command.Args)
		o.retcode, o.status, o.timedOut = 1, 1, true
	}
	if r.HideOutput {
		o.stdout, o.stderr = "", ""
	}
	return o, nil
}

// live returns who follows the command's output, or nil. Only the commands that a job or a state
// names are shown: what a condition or another function reads never reaches the operator.
func (r request) live(ctx context.Context) fn.Live {
	named := r.forState || strings.HasPrefix(fn.JobOf(ctx).Function, "cmd.")
	if !named || r.HideOutput || IsQuiet(r.OutputLoglevel) {
		return nil
	}
	return fn.LiveOf(ctx)
}

// IsQuiet reports whether a value of output_loglevel keeps output from being shown as it comes.
func IsQuiet(level data.Value) bool { return strings.EqualFold(data.Str(level), "quiet") }

func (r request) timeoutMessage(args []string) string {
	shown := r.Cmd
	if !r.PythonShell {
		shown = data.ListOf(args...)
	}
	return fmt.Sprintf("%s : Timed out after %v seconds", text(shown), r.Timeout.Seconds())
}

func holdsAny(output string, wanted data.Value) bool {
	return slices.ContainsFunc(commaList(wanted), func(part string) bool { return strings.Contains(output, part) })
}

func findCharset(name string) (encoding.Encoding, error) {
	found, err := charset.Find(name)
	if err != nil {
		return nil, fmt.Errorf("output_%w", err)
	}
	return found, nil
}

// decode puts U+FFFD where output does not fit charset, just where Python does.
func (o rstripArg) decode(output []byte, charset encoding.Encoding) string {
	decoded, _ := charset.NewDecoder().Bytes(output) // A decoder replaces what it cannot read.
	if !o.Rstrip {
		return string(decoded)
	}
	return strings.TrimRightFunc(string(decoded), data.IsSpace)
}
