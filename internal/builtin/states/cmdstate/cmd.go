// Package cmdstate holds the states that run a command or a script.
package cmdstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	const waiting = "Run a command when a watched state changes."
	lacks := []string{"root", "with_communicate", "stdout", "stderr"}
	state.Add(r, "cmd.run", "Run a command in a shell.", run).Lacks = lacks
	state.Add(r, "cmd.wait", waiting, wait[runArgs]).Lacks = lacks
	state.Add(r, "cmd.watch", waiting, wait[runArgs]).Lacks = lacks
	state.Add(r, "cmd.script", "Fetch a script and run it.", script).Lacks = slices.Concat(lacks, []string{"retcode"})
	state.Add(r, "cmd.wait_script", "Fetch a script and run it when a watched state changes.", wait[scriptArgs]).Lacks = lacks
	for _, name := range []string{"cmd.run", "cmd.wait", "cmd.watch"} {
		state.AddReaction(r, name, run)
	}
	for _, name := range []string{"cmd.script", "cmd.wait_script"} {
		state.AddReaction(r, name, script)
	}
}

func wait[A any](context.Context, fn.Env, A) (state.Plan, error) { return state.Plan{}, nil }

type commonArgs struct {
	cmd.Settings
	Stateful data.Value `arg:"stateful" doc:"True if the output says whether anything changed; or a list with a test_name to run in test mode"`
	User     string     `arg:"user" doc:"ignored with a warning, as Salt ignores it: use runas"`
}

type runArgs struct {
	Name string `arg:"name,required" doc:"the command line"`
	commonArgs
	Template      string `arg:"template" doc:"render name first, with this engine: jinja"`
	IgnoreTimeout bool   `arg:"ignore_timeout" doc:"succeed even if the command is killed for its timeout"`
}

func run(_ context.Context, env fn.Env, a runArgs) (state.Plan, error) {
	a.Stray = nil // Unlike the cmd module, a state goes on after a likely slip, since it has been running so under Salt.
	return a.plan(a.Name, `Command "%s"`, func(ctx context.Context, line string) (cmd.Report, error) {
		a.Saltenv = state.Current(ctx).Saltenv
		report, err := a.Run(ctx, env, line, a.Template)
		if report.TimedOut && a.IgnoreTimeout {
			report.All.Set("retcode", 0)
			report.Failed = false
		}
		return report, err
	})
}

type scriptArgs struct {
	Name   string     `arg:"name,required" doc:"the script's URL unless source is given, and then its arguments"`
	Source string     `arg:"source" doc:"a salt://, http:// or https:// URL, or a path on the minion"`
	Args   data.Value `arg:"args" doc:"the rest of the command line, or a list of words; by default what follows the first word of name"`
	commonArgs
	Template string    `arg:"template" doc:"render the script first, with this engine: jinja"`
	Defaults *data.Map `arg:"defaults" doc:"variables for the template"`
	Context  *data.Map `arg:"context" doc:"variables for the template, which hide the defaults"`
}

func script(_ context.Context, env fn.Env, a scriptArgs) (state.Plan, error) {
	if a.Template == "" { // Otherwise they are its variables.
		a.Stray = nil
	}
	return a.plan(a.Name, "Command '%s'", func(ctx context.Context, line string) (cmd.Report, error) {
		a.Saltenv = state.Current(ctx).Saltenv
		first, rest, _ := strings.Cut(line, " ")
		s := cmd.Script{Source: cmp.Or(a.Source, first), Args: a.Args, Template: a.Template, Defaults: a.Defaults, Context: a.Context}
		if !data.Truthy(s.Args) {
			s.Args = rest
		}
		report, err := a.RunScript(ctx, env, s)
		if report.ScriptMissing {
			err = fmt.Errorf("Unable to cache script %s from saltenv '%s'", s.Source, a.Saltenv)
		}
		return report, err
	})
}

// plan returns the plan of starting line. label is how comments quote a line.
func (a commonArgs) plan(line, label string, start func(context.Context, string) (cmd.Report, error)) (state.Plan, error) {
	if _, err := cmd.Variables(a.Env); err != nil {
		return state.Plan{}, err
	}
	stateful, testLine := a.statefulness()
	perform := func(ctx context.Context, line string, r *state.Result) error {
		if info, err := os.Stat(a.Cwd); a.Cwd != "" && (err != nil || !info.IsDir()) {
			return fmt.Errorf(`Desired working directory "%s" is not available`, a.Cwd)
		}
		report, err := start(ctx, line)
		if err == nil || report.ScriptMissing {
			r.Changes, r.Comment = report.All, fmt.Sprintf(label+" run", line)
		}
		if err == nil && stateful {
			err = interpret(r)
		}
		if err == nil && report.Failed {
			return errors.New(r.Comment)
		}
		return err
	}

	plan := state.Plan{Apply: func(ctx context.Context, r *state.Result) error { return perform(ctx, line, r) }}
	if !stateful {
		plan.Comment = fmt.Sprintf(label+" would have been executed", line)
	}
	if a.User != "" && a.Runas == "" {
		plan.Warnings = append(plan.Warnings, "'user' has no effect on a command, in Salt or in Brine; use 'runas'")
	}
	if testLine != "" {
		plan.Preview = func(ctx context.Context) (state.Plan, error) {
			var r state.Result
			err := perform(ctx, testLine, &r)
			preview := state.Plan{Changes: r.Changes, Comment: r.Comment, Warnings: plan.Warnings}
			if r.Changes.Len() > 0 {
				preview.Apply = plan.Apply
			}
			return preview, err
		}
	}
	return plan, nil
}
