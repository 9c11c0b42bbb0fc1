package editstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/fileedit"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

type replaceArgs struct {
	nameArg
	fileedit.ReplaceArgs
	showArg
	IgnoreIfMissing bool `arg:"ignore_if_missing" doc:"succeed if the file is missing"`
	Literal         bool `arg:"backslash_literal" doc:"take a backslash in repl as it stands"`
}

func replace(_ context.Context, _ fn.Env, a replaceArgs) (state.Plan, error) {
	f, err := a.read(a.IgnoreIfMissing)
	if err != nil || !f.Exists() {
		return state.Plan{Comment: nothingNeeded}, err
	}
	c, err := a.Plan(f, a.Literal)
	if err != nil {
		return state.Plan{}, err
	}
	return planOf(c, a.ShowChanges, "Changes would have been made"), nil
}

type blockArgs struct {
	nameArg
	fileedit.Markers
	sourceArgs
	fileedit.BlockArgs
	showArg
	Newline *bool `arg:"append_newline" doc:"add a line break to the content; by default only if it lacks one"`
	fileedit.BlockPlace
}

func blockreplace(ctx context.Context, env fn.Env, a blockArgs) (state.Plan, error) {
	f, err := a.read(false)
	if err != nil {
		return state.Plan{}, err
	}
	texts, err := a.render(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	chunks := append([]string{a.Content}, accumulated(ctx, f.Dest.Path)...)
	for len(chunks) > 0 && chunks[0] == "" {
		chunks = chunks[1:]
	}
	a.Content = strings.Join(chunks, "\n") + strings.Join(texts, "")
	c, err := a.Plan(f, a.Markers, a.BlockPlace, a.Newline)
	if err != nil {
		return state.Plan{}, fmt.Errorf("%s: %w", f.Dest.Path, err)
	}
	return planOf(c, a.ShowChanges, "Changes would be made"), nil
}

// accumulated returns what was gathered for the running state or, if none names it, for its whole file.
func accumulated(ctx context.Context, path string) (chunks []string) {
	all := filesource.Accumulators(ctx, path)
	isMine := func(a filesource.Accumulator) bool { return slices.Contains(a.For, state.Current(ctx).ID) }
	hasOwn := slices.ContainsFunc(all, isMine)
	for _, a := range all {
		if !hasOwn || isMine(a) {
			chunks = append(chunks, fileedit.Texts(data.Tuple(a.Chunks))...)
		}
	}
	return chunks
}

type keyvalueArgs struct {
	nameArg
	Key        *string    `arg:"key" doc:"the one key to set"`
	Value      data.Value `arg:"value" doc:"its value"`
	Values     *data.Map  `arg:"key_values" doc:"several keys and their values, instead"`
	Separator  string     `arg:"separator" default:"=" doc:"what stands between a key and its value"`
	Append     bool       `arg:"append_if_not_found" doc:"add a missing key at the end"`
	Prepend    bool       `arg:"prepend_if_not_found" doc:"add a missing key at the start"`
	SearchOnly bool       `arg:"search_only" doc:"ignored: it has no effect in Salt either"`
	showArg
	IgnoreIfMissing bool   `arg:"ignore_if_missing" doc:"succeed if the file is missing"`
	Count           int    `arg:"count" default:"1" doc:"how many lines of each key to keep and correct; -1 for all, 0 for none"`
	Uncomment       string `arg:"uncomment" doc:"characters that may comment out a key, and are then removed"`
	KeyIgnoreCase   bool   `arg:"key_ignore_case" doc:"find a key in any letter case"`
	ValueIgnoreCase bool   `arg:"value_ignore_case" doc:"accept a value in any letter case"`
}

func keyvalue(_ context.Context, _ fn.Env, a keyvalueArgs) (state.Plan, error) {
	switch single := a.Key != nil && a.Value != nil; {
	case single && a.Values != nil:
		return state.Plan{}, errors.New("file.keyvalue can not combine key_values with key and value")
	case single:
		a.Values = data.MapOf(*a.Key, a.Value)
	case a.Values.Len() == 0:
		return state.Plan{}, errors.New("file.keyvalue key and value not supplied and key_values is empty")
	}
	f, err := a.read(a.IgnoreIfMissing)
	if err != nil || !f.Exists() {
		return state.Plan{Comment: "unable to open " + a.Name}, err
	}
	r, err := textedit.KeyValues{
		Values: a.Values, Separator: a.Separator, Count: a.Count, Uncomment: a.Uncomment,
		Append: a.Append, Prepend: a.Prepend, KeyIgnoreCase: a.KeyIgnoreCase, ValueIgnoreCase: a.ValueIgnoreCase,
	}.Edit(f.Text)
	if err != nil || r.Text == f.Text {
		return state.Plan{}, err
	}
	plan := state.Plan{
		Comment: fmt.Sprintf("File %s is set to be changed (%d lines)", f.Dest.Path, r.Changed),
		Done:    fmt.Sprintf("Changed %d lines", r.Changed),
		Apply:   func(context.Context, *state.Result) error { return f.Save(r.Text) },
	}
	if a.ShowChanges {
		plan.Changes = data.MapOf("diff", textedit.Legible(strings.Join(r.Diff, "")))
	}
	return plan, nil
}
