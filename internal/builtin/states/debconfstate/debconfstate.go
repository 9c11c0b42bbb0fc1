// Package debconfstate holds the debconf states.
package debconfstate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/debconf"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "debconf.set", "Ensure that a package's questions have certain answers.", set)
	state.Add(r, "debconf.set_file", "Ensure that debconf has the answers in a file.", setFile)
}

type setArgs struct {
	Name string    `arg:"name,required" doc:"the package that asks"`
	Data *data.Map `arg:"data,required" doc:"each question, mapped to its type and value"`
}

func set(_ context.Context, _ fn.Env, a setArgs) (state.Plan, error) {
	var answers []debconf.Answer
	for question, given := range a.Data.All() {
		fields, _ := given.(*data.Map)
		if !fields.Has("type") || !fields.Has("value") {
			return state.Plan{}, fmt.Errorf("data: %s needs a type and a value", data.Str(question))
		}
		answer := debconf.Answer{Package: a.Name, Question: data.Str(question), Type: data.Str(fields.Value("type"))}
		answer.Value = valueText(answer.Type, fields.Value("value"))
		if err := answer.Check(); err != nil {
			return state.Plan{}, err
		}
		answers = append(answers, answer)
	}
	return plan(answers, "")
}

func valueText(kind string, value data.Value) string {
	items, isList := data.Items(value)
	switch {
	case kind == "boolean" || kind == "seen":
		return fmt.Sprint(data.Truthy(value) && !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(data.Str(value))))
	case value == nil:
		return ""
	case isList:
		choices := make([]string, len(items))
		for i, item := range items {
			choices[i] = data.Str(item)
		}
		return strings.Join(choices, ", ")
	}
	return strings.TrimRight(data.Str(value), "\n")
}

func plan(answers []debconf.Answer, done string) (state.Plan, error) {
	db, err := debconf.Open()
	if err != nil {
		return state.Plan{}, err
	}
	var pending []debconf.Answer
	planned, made, unchanged := &data.Map{}, &data.Map{}, ""
	for _, a := range answers {
		has, err := db.Has(a)
		if err != nil {
			return state.Plan{}, err
		}
		// Setting a value marks its question as seen, so an earlier line may undo what this one finds.
		if has && !slices.ContainsFunc(pending, func(p debconf.Answer) bool { return p.Question == a.Question }) {
			unchanged += a.Question + " "
			continue
		}
		shown := a.Value
		if a.Type == "password" {
			shown = "(password hidden)"
		}
		if pending = append(pending, a); a.Type != "seen" || !made.Has(a.Question) {
			planned.Set(a.Question, "New value: "+shown)
			made.Set(a.Question, shown)
		}
	}
	if len(pending) == 0 {
		return state.Plan{Comment: "All specified answers are already set"}, nil
	}
	if unchanged != "" && done == "" {
		done = "Unchanged answers: " + unchanged
	}
	return state.Plan{Changes: planned, Comment: strings.Replace(done, "were set", "would have been set", 1), Done: done,
		Apply: func(ctx context.Context, result *state.Result) error {
			err := debconf.Set(ctx, pending)
			if err == nil {
				result.Changes = made
			}
			return err
		}}, nil
}

type setFileArgs struct {
	Name     string    `arg:"name,required" doc:"only a label"`
	Source   string    `arg:"source,required" doc:"a file for debconf-set-selections, as salt://, https:// or a path"`
	Template string    `arg:"template" doc:"the engine to render it with, such as jinja"`
	Context  *data.Map `arg:"context" doc:"variables for the template"`
	Defaults *data.Map `arg:"defaults" doc:"variables that context overrides"`
}

func setFile(ctx context.Context, env fn.Env, a setFileArgs) (state.Plan, error) {
	answers, err := debconf.File{URL: a.Source, Saltenv: state.Current(ctx).Saltenv, Template: a.Template, Defaults: a.Defaults, Context: a.Context}.Read(ctx, env)
	if errors.Is(err, fs.ErrNotExist) { // An earlier state may yet write it.
		return state.Blocked(nil, "Debconf selections would have been set.", err), nil
	} else if err != nil {
		return state.Plan{}, err
	}
	return plan(answers, "Debconf selections were set.")
}
