package grainsstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type listArgs struct {
	grainArgs
	Value data.Value `arg:"value,required" doc:"one value, or a list of them"`
}

func (a listArgs) values() []data.Value {
	if items, isList := data.Items(a.Value); isList {
		return items
	}
	return []data.Value{a.Value}
}

// missingFrom returns the values that items lacks, each once.
func (a listArgs) missingFrom(items []data.Value) (missing []data.Value) {
	for _, value := range a.values() {
		if !data.Contains(items, value) && !data.Contains(missing, value) {
			missing = append(missing, value)
		}
	}
	return missing
}

func notAList(path string) error { return fmt.Errorf("Grain %s is not a valid list", path) }

// edit calls a function that returns the top-level grain that it changed, or else its reason as text.
func edit(ctx context.Context, env fn.Env, function string, args ...data.Value) (data.Value, error) {
	result, err := fn.Call(ctx, env, function, args...)
	if refusal, refused := result.(string); refused {
		return nil, errors.New(refusal)
	}
	return result, err
}

type appendArgs struct {
	listArgs
	Convert bool `arg:"convert" doc:"first make a list of a grain that is not one"`
}

func appendTo(_ context.Context, env fn.Env, a appendArgs) (state.Plan, error) {
	path, old, found := a.find(env)
	items, isList := data.Items(old)
	shown := data.Str(a.Value)
	comment := fmt.Sprintf("Value %s in grain %s is set to be added", shown, path)
	switch {
	case !found:
		return state.Plan{}, fmt.Errorf("Grain %s does not exist", path)
	case !isList && !a.Convert:
		return state.Plan{}, notAList(path)
	case !isList:
		comment = fmt.Sprintf("Grain %s is set to be converted to list and value %s will be added", path, shown)
		if old != nil {
			items = []data.Value{old}
		}
	}
	missing := a.missingFrom(items)
	if isList && len(missing) == 0 {
		return state.Plan{Comment: fmt.Sprintf("Value %s is already in the list for grain %s", shown, path)}, nil
	}
	return state.Plan{
		Changes: data.MapOf("added", a.Value),
		Comment: comment,
		Done:    fmt.Sprintf("Value %s was added to grain %s", shown, path),
		Apply: func(ctx context.Context, _ *state.Result) error {
			_, err := edit(ctx, env, "grains.append", path, data.ListOf(missing...), a.Convert)
			return err
		},
	}, nil
}

func listPresent(_ context.Context, env fn.Env, a listArgs) (state.Plan, error) {
	path, old, found := a.find(env)
	items, isList := data.Items(old)
	if !isList && old != nil {
		return state.Plan{}, notAList(path)
	}
	missing, shown := a.missingFrom(items), data.Str(a.Value)
	if isList && len(missing) == 0 {
		return state.Plan{Comment: fmt.Sprintf("Value %s is already in grain %s", shown, path)}, nil
	}
	if !found {
		old = ""
	}
	plan := state.Plan{
		Changes: data.MapOf("new", old), // Salt's test mode shows the grain as it is.
		Comment: fmt.Sprintf("Grain %s is set to be added", path),
		Done:    fmt.Sprintf("Append value %s to grain %s", shown, path),
		Apply: func(ctx context.Context, r *state.Result) error {
			changed, err := edit(ctx, env, "grains.append", path, data.ListOf(missing...), true)
			if err == nil {
				r.Changes = data.MapOf("new", changed)
			}
			return err
		},
	}
	if len(items) > 0 {
		plan.Comment = fmt.Sprintf("Value %s is set to be appended to grain %s", shown, path)
	}
	return plan, nil
}

func listAbsent(_ context.Context, env fn.Env, a listArgs) (state.Plan, error) {
	path, old, _ := a.find(env)
	items, isList := data.Items(old)
	switch {
	case !data.Truthy(old):
		return state.Plan{Comment: fmt.Sprintf("Grain %s does not exist", path)}, nil
	case !isList:
		return state.Plan{}, notAList(path)
	}
	describe := func(format string) string {
		var lines []string
		for _, value := range a.values() {
			line := format
			if !data.Contains(items, value) {
				line = "Value %s is absent from grain %s"
			}
			lines = append(lines, fmt.Sprintf(line, data.Str(value), path))
		}
		return strings.Join(lines, "\n")
	}
	plan := state.Plan{Comment: describe("Value %s in grain %s is set to be deleted"), Done: describe("Value %s was deleted from grain %s")}
	deleted := slices.DeleteFunc(slices.Clone(a.values()), func(v data.Value) bool { return !data.Contains(items, v) })
	if len(deleted) == 0 {
		return plan, nil
	}
	plan.Changes = data.MapOf("deleted", data.ListOf(deleted...))
	plan.Apply = func(ctx context.Context, _ *state.Result) error {
		for _, item := range items { // Once for each copy.
			if data.Contains(deleted, item) {
				if _, err := edit(ctx, env, "grains.remove", path, item); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return plan, nil
}
