// Package cmd is the cmd execution module, which runs commands on the minion.
//
// Every call is treated as Salt treats one from a job or the command line: it gets a shell unless
// python_shell is False, and must pass cmd_blacklist_glob and cmd_whitelist_glob. Go code that
// needs a program calls package process with an argument list instead.
package cmd

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "cmd.run", "Run a command, and return its standard output and standard error together.", run)
	fn.Add(r, "cmd.shell", "Run a command in a shell, and return its standard output and standard error together.", shell)
	fn.Add(r, "cmd.run_stdout", "Run a command, and return its standard output.", runStdout)
	fn.Add(r, "cmd.run_stderr", "Run a command, and return its standard error.", runStderr)
	fn.Add(r, "cmd.run_all", "Run a command, and return its pid, retcode, stdout and stderr.", runAll)
	fn.Add(r, "cmd.retcode", "Run a command, and return its exit code.", retcode)
	fn.Add(r, "cmd.run_bg", "Start a command in the background, and return its pid.", runBackground)
	fn.Add(r, "cmd.script", "Fetch a script and run it, and return what cmd.run_all does.", script)
	fn.Add(r, "cmd.script_retcode", "Fetch a script and run it, and return its exit code.", scriptRetcode)
	fn.Add(r, "cmd.exec_code", "Run source code with an interpreter, and return its standard output.", execCode)
	fn.Add(r, "cmd.exec_code_all", "Run source code with an interpreter, and return what cmd.run_all does.", execCodeAll)
	fn.Add(r, "cmd.which", "Return the path of a program, or None.", which)
	fn.Add(r, "cmd.which_bin", "Return the path of the first of several programs that exists, or None.", whichBin)
	fn.Add(r, "cmd.has_exec", "Report whether a program exists.", hasExec)
	registerForSystem(r)
}

type runArgs struct {
	request
	raiseArg
}

type raiseArg struct {
	RaiseErr bool `arg:"raise_err,keyword" doc:"turn a failure into an error that holds the output"`
}

func run(ctx context.Context, env fn.Env, a runArgs) (data.Value, error) {
	a.mergeStderr = true
	o, err := a.execute(ctx, env)
	if err == nil && a.RaiseErr && o.status != 0 {
		return nil, errors.New(o.stdout)
	}
	return o.result(o.stdout), err
}

type shellArgs struct {
	commandArgs
	stdinArg
	userArgs
	PythonShell bool `arg:"python_shell,keyword" default:"true" doc:"pass cmd to the shell; if False, split it into words"`
	envArgs
	templateArg
	rstripArg
	options
	raiseArg
}

func shell(ctx context.Context, env fn.Env, a shellArgs) (data.Value, error) {
	r := request{a.commandArgs, a.stdinArg, a.userArgs, shellArg{a.PythonShell}, a.envArgs, a.templateArg, a.rstripArg, a.options}
	return run(ctx, env, runArgs{r, a.raiseArg})
}

func runStdout(ctx context.Context, env fn.Env, a request) (data.Value, error) {
	o, err := a.execute(ctx, env)
	return o.result(o.stdout), err
}

func runStderr(ctx context.Context, env fn.Env, a request) (data.Value, error) {
	o, err := a.execute(ctx, env)
	return o.result(o.stderr), err
}

type runAllArgs struct {
	request
	RedirectStderr bool `arg:"redirect_stderr,keyword" doc:"send standard error to stdout"`
}

func runAll(ctx context.Context, env fn.Env, a runAllArgs) (data.Value, error) {
	a.mergeStderr = a.RedirectStderr
	o, err := a.execute(ctx, env)
	return o.result(o.all()), err
}

type retcodeArgs struct {
	commandArgs
	stdinArg
	userArgs
	shellArg
	envArgs
	templateArg
	options
}

func retcode(ctx context.Context, env fn.Env, a retcodeArgs) (data.Value, error) {
	a.mergeStderr = true // So that success_stdout sees both streams, as in Salt.
	r := request{a.commandArgs, a.stdinArg, a.userArgs, a.shellArg, a.envArgs, a.templateArg, rstripArg{true}, a.options}
	o, err := r.execute(ctx, env)
	return o.result(o.retcode), err
}

type backgroundArgs struct {
	commandArgs
	userArgs
	shellArg
	envArgs
	templateArg
	options
}

func runBackground(ctx context.Context, env fn.Env, a backgroundArgs) (data.Value, error) {
	a.Background = true
	r := request{a.commandArgs, stdinArg{}, a.userArgs, a.shellArg, a.envArgs, a.templateArg, rstripArg{}, a.options}
	o, err := r.execute(ctx, env)
	return data.MapOf("pid", o.pid), err
}
