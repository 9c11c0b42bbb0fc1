// Package cron is Salt's cron module, which edits users' crontabs through the crontab program.
package cron

import (
	"context"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "cron.raw_cron", "Return the text of a user's crontab.", raw)
	fn.Add(r, "cron.list_tab", "Return the parts of a user's crontab.", list)
	fn.Add(r, "cron.ls", "The same as cron.list_tab.", list)
	fn.Add(r, "cron.get_entry", "Return the managed job with an identifier or a command, or False.", getEntry)
	fn.Add(r, "cron.write_cron_file", "Install a file as a user's whole crontab.", writeFile)
	addEdit[setJobArgs](r, "cron.set_job", "Add or update a job, and return new, updated or present.")
	addEdit[setSpecialArgs](r, "cron.set_special", "Add or update a job with a time such as @daily.")
	addEdit[removeJobArgs](r, "cron.rm_job", "Remove a job, and return removed or absent.")
	addEdit[removeJobArgs](r, "cron.rm", "The same as cron.rm_job.")
	addEdit[removeSpecialArgs](r, "cron.rm_special", "Remove a job with a time such as @daily.")
	addEdit[setVariableArgs](r, "cron.set_env", "Set a variable in a crontab, and return new, updated or present.")
	addEdit[variableArgs](r, "cron.rm_env", "Remove a variable from a crontab, and return removed or absent.")
}

// An editor is the arguments of a function that edits a crontab.
type editor interface {
	owner() string
	edit(*Tab) (Outcome, error)
}

func addEdit[A editor](r *fn.Registry, name, summary string) {
	fn.Add(r, name, summary, func(ctx context.Context, _ fn.Env, a A) (data.Value, error) {
		outcome, err := Edit(ctx, a.owner(), a.edit)
		return string(outcome), err
	})
}

type userArg struct {
	User string `arg:"user,required" doc:"whose crontab it is"`
}

func (a userArg) owner() string { return a.User }

func raw(ctx context.Context, _ fn.Env, a userArg) (data.Value, error) { return Read(ctx, a.User) }

func list(ctx context.Context, _ fn.Env, a userArg) (data.Value, error) {
	text, err := Read(ctx, a.User)
	if err != nil {
		return nil, err
	}
	tab := Parse(text)
	var own []string
	for line := range strings.Lines(tab.own) {
		own = append(own, textedit.Chomp(line))
	}
	var byKind [special + 1][]*data.Map
	for _, e := range tab.entries {
		byKind[e.kind] = append(byKind[e.kind], e.describe())
	}
	return data.MapOf("pre", data.ListOf(own...), "crons", data.ListOf(byKind[timed]...),
		"special", data.ListOf(byKind[special]...), "env", data.ListOf(byKind[variable]...)), nil
}

func (e entry) describe() *data.Map {
	if e.kind == variable {
		return data.MapOf("name", e.name, "value", e.value)
	}
	m := &data.Map{}
	if e.kind == special {
		m.Set("spec", e.job.Special)
	} else {
		for i, field := range fields {
			m.Set(field.name, e.job.Times[i])
		}
	}
	m.Update(data.MapOf("identifier", nil, "cmd", e.job.Command, "comment", nil, "commented", e.job.Commented))
	if e.job.Identifier != "" {
		m.Set("identifier", e.job.Identifier)
	}
	if e.job.Comment != nil {
		m.Set("comment", *e.job.Comment)
	}
	return m
}

type identifierArg struct {
	Identifier string `arg:"identifier" doc:"the name by which the job is known, so that its command can change"`
}

type entryArgs struct {
	userArg
	identifierArg
	Command string `arg:"cmd" doc:"the job's command, if no identifier is given"`
}

func getEntry(ctx context.Context, _ fn.Env, a entryArgs) (data.Value, error) {
	text, err := Read(ctx, a.User)
	for _, e := range Parse(text).entries {
		if e.kind >= timed && (a.Identifier == "" && e.job.Command == a.Command || a.Identifier != "" && e.job.Identifier == a.Identifier) {
			return e.describe(), nil
		}
	}
	return false, err
}

type fileArgs struct {
	userArg
	Path string `arg:"path,required" doc:"a path on the minion"`
}

func writeFile(ctx context.Context, _ fn.Env, a fileArgs) (data.Value, error) {
	text, err := files.ReadLocated(a.Path)
	if err != nil {
		return nil, err
	}
	return true, Write(ctx, a.User, string(text))
}

type timeArgs struct {
	Minute     string `arg:"minute" doc:"the first field of the job's time"`
	Hour       string `arg:"hour" doc:"the second field"`
	DayOfMonth string `arg:"daymonth" doc:"the third field"`
	Month      string `arg:"month" doc:"the fourth field"`
	DayOfWeek  string `arg:"dayweek" doc:"the fifth field"`
}

func (a timeArgs) times() [5]string {
	return [5]string{a.Minute, a.Hour, a.DayOfMonth, a.Month, a.DayOfWeek}
}

type commandArg struct {
	Command string `arg:"cmd,required" doc:"the job's command"`
}

type jobArgs struct {
	commandArg
	Commented bool    `arg:"commented" doc:"keep the job in the crontab, but switched off"`
	Comment   *string `arg:"comment" doc:"text for the line above the job"`
	identifierArg
}

func (a jobArgs) set(t *Tab, times [5]string, special string) (Outcome, error) {
	return t.SetJob(Job{Times: times, Special: special, Command: a.Command, Identifier: a.Identifier, Comment: a.Comment, Commented: a.Commented})
}

type setJobArgs struct {
	userArg
	timeArgs
	jobArgs
}

func (a setJobArgs) edit(t *Tab) (Outcome, error) { return a.set(t, a.times(), "") }

type setSpecialArgs struct {
	userArg
	Special string `arg:"special,required" doc:"a time such as @daily or @reboot"`
	jobArgs
}

func (a setSpecialArgs) edit(t *Tab) (Outcome, error) { return a.set(t, [5]string{}, a.Special) }

type removeJobArgs struct {
	userArg
	commandArg
	timeArgs
	identifierArg
}

func (a removeJobArgs) edit(t *Tab) (Outcome, error) {
	return t.RemoveJob(Job{Times: a.times(), Command: a.Command, Identifier: a.Identifier}), nil
}

type removeSpecialArgs struct {
	userArg
	commandArg
	Special string `arg:"special" doc:"remove the job only if it has this time"`
	identifierArg
}

func (a removeSpecialArgs) edit(t *Tab) (Outcome, error) {
	return t.RemoveJob(Job{Special: a.Special, Command: a.Command, Identifier: a.Identifier}), nil
}

type variableArgs struct {
	userArg
	Name string `arg:"name,required" doc:"the name of the variable"`
}

func (a variableArgs) edit(t *Tab) (Outcome, error) { return t.RemoveVariable(a.Name), nil }

type setVariableArgs struct {
	variableArgs
	Value string `arg:"value" doc:"its value"`
}

func (a setVariableArgs) edit(t *Tab) (Outcome, error) { return t.SetVariable(a.Name, a.Value) }
