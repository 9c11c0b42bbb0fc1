// Package cronstate holds the cron states, which manage users' crontabs.
package cronstate

import (
	"context"
	"errors"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/cron"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "cron.present", "Put a job in a user's crontab.", present).Strict = true
	state.Add(r, "cron.absent", "Remove a job from a user's crontab.", absent)
	state.Add(r, "cron.env_present", "Set a variable in a user's crontab.", variablePresent).Strict = true
	state.Add(r, "cron.env_absent", "Remove a variable from a user's crontab.", variableAbsent).Strict = true
	state.Add(r, "cron.file", "Make a file a user's whole crontab.", wholeFile).Lacks = []string{"backup"}
}

type userArg struct {
	User string `arg:"user" default:"root" doc:"whose crontab it is"`
}

// plan returns the plan for an edit. kind and name say what it is about, as in "Cron env" and "PATH".
func (a userArg) plan(ctx context.Context, kind, name string, edit func(*cron.Tab) (cron.Outcome, error)) (state.Plan, error) {
	// A crontab that cannot be there yet is empty. If it still cannot when the plan is applied, that fails.
	text, err := cron.Peek(ctx, a.User)
	if err != nil && !cron.IsUnavailable(err) {
		return state.Plan{}, err
	}
	outcome, err := edit(cron.Parse(text))
	if err != nil {
		return state.Plan{}, err
	}
	subject := kind + " " + name + " "
	pending, done := a.wording(outcome)
	if !outcome.Changed() {
		return state.Plan{Comment: subject + done}, nil
	}
	return state.Plan{Comment: subject + pending, Apply: func(ctx context.Context, result *state.Result) error {
		outcome, err := cron.Edit(ctx, a.User, edit)
		if err != nil {
			return errors.New(subject + "for user " + a.User + " failed to commit with error \n" + err.Error())
		}
		_, done := a.wording(outcome)
		if result.Comment = subject + done; outcome.Changed() {
			result.Changes = data.MapOf(a.User, name)
		}
		return nil
	}}, nil
}

func (a userArg) wording(outcome cron.Outcome) (pending, done string) {
	switch outcome {
	case cron.New:
		return "is set to be added", "added to " + a.User + "'s crontab"
	case cron.Updated:
		return "is set to be updated", "updated"
	case cron.Removed:
		return "is set to be removed", "removed from " + a.User + "'s crontab"
	}
	return "", "already " + string(outcome)
}

type commandArg struct {
	Command string `arg:"name,required" doc:"the job's command"`
}

type identityArgs struct {
	Identifier data.Value `arg:"identifier" default:"false" doc:"the name by which the job is known, so that its command can change; by default the command"`
	Special    string     `arg:"special" doc:"a time such as @daily or @reboot, instead of the five fields"`
}

func (a identityArgs) job(command string) cron.Job {
	job := cron.Job{Command: strings.TrimSpace(command), Special: a.Special}
	if a.Identifier == false {
		job.Identifier = job.Command
	} else if data.Truthy(a.Identifier) {
		job.Identifier = data.Str(a.Identifier)
	}
	return job
}

type presentArgs struct {
	commandArg
	userArg
	Minute     string  `arg:"minute" default:"*" doc:"as in a crontab; or random, or a range such as '10:20', from which one value is drawn and then kept"`
	Hour       string  `arg:"hour" default:"*" doc:"as minute"`
	DayOfMonth string  `arg:"daymonth" default:"*" doc:"as minute"`
	Month      string  `arg:"month" default:"*" doc:"as minute"`
	DayOfWeek  string  `arg:"dayweek" default:"*" doc:"as minute"`
	Comment    *string `arg:"comment" doc:"text for the line above the job"`
	Commented  bool    `arg:"commented" doc:"keep the job in the crontab, but switched off"`
	identityArgs
}

func present(ctx context.Context, _ fn.Env, a presentArgs) (state.Plan, error) {
	job := a.job(a.Command)
	job.Times, job.Comment, job.Commented = [5]string{a.Minute, a.Hour, a.DayOfMonth, a.Month, a.DayOfWeek}, a.Comment, a.Commented
	return a.plan(ctx, "Cron", job.Command, func(t *cron.Tab) (cron.Outcome, error) { return t.SetJob(job) })
}

type absentArgs struct {
	commandArg
	userArg
	identityArgs
	Rest *data.Map `arg:"**kwargs" doc:"ignored, so that cron.present can be changed to cron.absent with its arguments left in place"`
}

func absent(ctx context.Context, _ fn.Env, a absentArgs) (state.Plan, error) {
	job := a.job(a.Command)
	return a.plan(ctx, "Cron", job.Command, func(t *cron.Tab) (cron.Outcome, error) { return t.RemoveJob(job), nil })
}

type variableArg struct {
	Name string `arg:"name,required" doc:"the name of the variable"`
}

type setVariableArgs struct {
	variableArg
	Value string `arg:"value" doc:"its value"`
	userArg
}

func variablePresent(ctx context.Context, _ fn.Env, a setVariableArgs) (state.Plan, error) {
	return a.plan(ctx, "Cron env", a.Name, func(t *cron.Tab) (cron.Outcome, error) { return t.SetVariable(a.Name, a.Value) })
}

type removeVariableArgs struct {
	variableArg
	userArg
}

func variableAbsent(ctx context.Context, _ fn.Env, a removeVariableArgs) (state.Plan, error) {
	name := strings.TrimSpace(a.Name)
	return a.plan(ctx, "Cron env", name, func(t *cron.Tab) (cron.Outcome, error) { return t.RemoveVariable(name), nil })
}
