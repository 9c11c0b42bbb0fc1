// Package grainsstate holds the states that keep grains in the minion's grains file.
package grainsstate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "grains.exists", "Fail unless a grain is set.", exists).Strict = true
	state.Add(r, "grains.present", "Give a grain a value.", present).Strict = true
	state.Add(r, "grains.absent", "Set a grain to None, or remove it.", absent).Strict = true
	state.Add(r, "grains.append", "Add a value to a grain that exists.", appendTo).Strict = true
	state.Add(r, "grains.list_present", "Keep values in a grain that is a list, making it if need be.", listPresent).Strict = true
	state.Add(r, "grains.list_absent", "Keep values out of a grain that is a list.", listAbsent).Strict = true
}

type grainArgs struct {
	Name      string `arg:"name,required" doc:"path to the grain, such as site:rack"`
	Delimiter string `arg:"delimiter" default:":" doc:"also separates the parts of name"`
}

// find returns the grain's path with colons, and its value.
func (a grainArgs) find(env fn.Env) (path string, value data.Value, found bool) {
	path = a.Name
	if a.Delimiter != "" {
		path = strings.ReplaceAll(path, a.Delimiter, ":")
	}
	value, found = data.Lookup(env.Grains(), path, ":")
	return path, data.Clone(value), found
}

// set calls grains.set, and returns the top-level grain that it changed.
func set(ctx context.Context, env fn.Env, path string, value data.Value, force, destructive bool) (*data.Map, error) {
	result, err := fn.Call(ctx, env, "grains.set", path, value, force, destructive)
	report, _ := result.(*data.Map)
	if err == nil && report.Value("result") != true {
		err = errors.New(data.Str(report.Value("comment")))
	}
	changes, _ := report.Value("changes").(*data.Map)
	return changes, err
}

func exists(_ context.Context, env fn.Env, a grainArgs) (state.Plan, error) {
	if _, _, found := a.find(env); !found {
		return state.Plan{}, errors.New("Grain does not exist")
	}
	return state.Plan{Comment: "Grain exists"}, nil
}

type presentArgs struct {
	grainArgs
	Value data.Value `arg:"value,required" doc:"its value"`
	Force bool       `arg:"force" doc:"overwrite a list or map, or put one in place of a plain value"`
}

func present(_ context.Context, env fn.Env, a presentArgs) (state.Plan, error) {
	path, old, found := a.find(env)
	if found && data.Equal(old, a.Value) {
		return state.Plan{Comment: "Grain is already set"}, nil
	}
	plan := state.Plan{
		Changes: data.MapOf("new", path),
		Comment: fmt.Sprintf("Grain %s is set to be added", path),
		Done:    fmt.Sprintf("Set grain %s to %s", path, data.Str(a.Value)),
		Apply: func(ctx context.Context, r *state.Result) (err error) {
			r.Changes, err = set(ctx, env, path, a.Value, a.Force, false)
			return err
		},
	}
	if found {
		plan.Changes = data.MapOf("changed", data.MapOf(path, a.Value))
		plan.Comment = fmt.Sprintf("Grain %s is set to be changed", path)
	}
	return plan, nil
}

type absentArgs struct {
	grainArgs
	Destructive bool `arg:"destructive" doc:"remove the key too"`
	Force       bool `arg:"force" doc:"do it even to a list or map"`
}

func absent(_ context.Context, env fn.Env, a absentArgs) (state.Plan, error) {
	path, old, found := a.find(env)
	apply := func(ctx context.Context, _ *state.Result) error {
		_, err := set(ctx, env, path, nil, a.Force, a.Destructive)
		return err
	}
	switch {
	case !found:
		return state.Plan{Comment: fmt.Sprintf("Grain %s does not exist", path)}, nil
	case a.Destructive:
		return state.Plan{
			Changes: data.MapOf("deleted", path),
			Comment: fmt.Sprintf("Grain %s is set to be deleted", path),
			Done:    fmt.Sprintf("Grain %s was deleted", path),
			Apply:   apply,
		}, nil
	case old == nil:
		return state.Plan{Comment: "Grain is already set"}, nil
	}
	return state.Plan{
		Changes: data.MapOf("grain", path, "value", nil),
		Comment: fmt.Sprintf("Value for grain %s is set to be deleted (None)", path),
		Done:    fmt.Sprintf("Value for grain %s was set to None", path),
		Apply:   apply,
	}, nil
}
