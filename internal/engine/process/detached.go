package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// RunDetached is Run for a program that must never be cut short, such as a package manager that is
// upgrading its caller. When ctx ends, it returns and leaves the program running. The output goes to
// files, since a pipe would break with the caller's exit. Timeout, MergeStderr and Tethered are ignored.
func RunDetached(ctx context.Context, c Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	cmd, err := c.prepare(context.WithoutCancel(ctx))
	if err != nil {
		return Result{}, err
	}
	if !c.ExactEnv { // A package's script may ask to restart the minion, which must then wait for this job.
		familyOf(ctx).vouchFor(cmd)
	}
	var outputs [2]*os.File
	for i := range outputs {
		if outputs[i], err = hostos.CreateTemp("", "brine-output-"); err != nil {
			return Result{}, c.startError(err)
		}
		defer outputs[i].Close()
		_ = os.Remove(outputs[i].Name())
	}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = outputs[0], outputs[1], lingerTime
	if len(c.Stdin) > 0 {
		cmd.Stdin = bytes.NewReader(c.Stdin)
	}
	if err := cmd.Start(); err != nil {
		return Result{}, c.startError(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		return Result{}, fmt.Errorf("left running as process %d: %w", cmd.Process.Pid, context.Cause(ctx))
	case err := <-ended:
		if cmd.ProcessState == nil {
			return Result{}, fmt.Errorf("wait for %s: %w", c.Args[0], err)
		}
	}
	stdout, outErr := io.ReadAll(io.NewSectionReader(outputs[0], 0, MaxOutput))
	stderr, errErr := io.ReadAll(io.NewSectionReader(outputs[1], 0, MaxOutput))
	return Result{PID: cmd.Process.Pid, ExitCode: exitCode(cmd.ProcessState), Stdout: stdout, Stderr: stderr}, errors.Join(outErr, errErr)
}
