package cmd

import (
	"cmp"
	"context"
	"os"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Settings say how to run a command or a script in a shell. The cmd states embed them in their arguments.
type Settings struct {
	cwdArg
	stdinArg
	userArgs
	envArgs
	rstripArg
	options
	RedirectStderr bool `arg:"redirect_stderr,keyword" doc:"send standard error to stdout"`
}

func (s Settings) shared() options {
	s.mergeStderr, s.anyUmask, s.forState = s.RedirectStderr, true, true
	return s.options
}

// A Script is a program to fetch, and perhaps render, before it runs.
type Script struct {
	Source, Template  string
	Args              data.Value // the rest of the command line, or a list of words
	Defaults, Context *data.Map
}

// A Report is how a command or script ended.
type Report struct {
	All           *data.Map // what cmd.run_all returns
	Failed        bool
	TimedOut      bool
	ScriptMissing bool
}

func (o outcome) report() Report {
	return Report{All: o.all(), Failed: data.Truthy(o.retcode), TimedOut: o.timedOut, ScriptMissing: o.scriptMissing}
}

// Run runs a command line. With a template engine, it renders the line and cwd first.
func (s Settings) Run(ctx context.Context, env fn.Env, line, template string) (Report, error) {
	if _, err := env.Functions().Lookup(ctx, env, "cmd.run_all"); err != nil {
		return Report{}, err // disable_modules holds for states too.
	}
	r := request{commandArgs{line, s.cwdArg}, s.stdinArg, s.userArgs, shellArg{true}, s.envArgs, templateArg{template}, s.rstripArg, s.shared()}
	o, err := r.execute(ctx, env)
	return o.report(), err
}

// RunScript fetches a script and runs it.
func (s Settings) RunScript(ctx context.Context, env fn.Env, script Script) (Report, error) {
	if _, err := env.Functions().Lookup(ctx, env, "cmd.script"); err != nil {
		return Report{}, err
	}
	o, err := scriptArgs{
		scriptHead{script.Source, script.Args, s.cwdArg, s.stdinArg, s.userArgs, shellArg{true}, s.variablesArg},
		script.Template,
		scriptTail{s.shared(), s.CleanEnv, s.Rstrip, script.Defaults, script.Context},
	}.run(ctx, env)
	return o.report(), err
}

// Variables reads an argument that gives environment variables as a map, or a list of maps.
// It returns them as NAME=value.
func Variables(env data.Value) ([]string, error) {
	given, err := givenVariables(env)
	return given.assignments(), err
}

// LoginVariables returns what a user gets on logging in, as NAME=value.
func LoginVariables(ctx context.Context, user string) ([]string, error) {
	login, err := request{userArgs: userArgs{Runas: user, Shell: cmp.Or(os.Getenv("SHELL"), "/bin/sh")}}.loginVariables(ctx)
	return login.assignments(), err
}
