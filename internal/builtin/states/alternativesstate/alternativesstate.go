// Package alternativesstate holds the alternatives states.
package alternativesstate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/brine-fleet/brine/internal/builtin/modules/alternatives"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "alternatives.install", "Add a path to an alternative's choices.", install).Strict = true
	state.Add(r, "alternatives.remove", "Take a path from an alternative's choices.", remove).Strict = true
	state.Add(r, "alternatives.set", "Make an alternative stand for a path.", set).Strict = true
	state.Add(r, "alternatives.auto", "Make an alternative follow priorities.", auto).Strict = true
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the alternative, such as editor"`
}

type pathArgs struct {
	nameArg
	Path string `arg:"path,required" doc:"the choice, such as /usr/bin/vim"`
}

type installArgs struct {
	pathArgs
	Link     string     `arg:"link,required" doc:"the link that users run, such as /usr/bin/editor"`
	Priority data.Value `arg:"priority,required" doc:"in auto mode, the highest wins; a choice that is already there keeps its own"`
}

func (a nameArg) look(ctx context.Context, env fn.Env, paths ...string) (alternatives.Alternative, alternatives.Status, error) {
	alt, err := alternatives.Find(env, a.Name)
	if err = cmp.Or(err, alternatives.CheckPaths(paths...)); err != nil {
		return alt, alternatives.Status{}, err
	}
	status, err := alt.Status(ctx)
	return alt, status, err
}

func install(ctx context.Context, env fn.Env, a installArgs) (state.Plan, error) {
	priority, err := strconv.Atoi(data.Str(a.Priority))
	if err != nil {
		return state.Plan{}, fmt.Errorf("priority %s: want a whole number", data.Repr(a.Priority))
	}
	alt, status, err := a.look(ctx, env, a.Link, a.Path)
	if err != nil || slices.Contains(status.Paths, a.Path) {
		return state.Plan{Comment: fmt.Sprintf("Alternative %s for %s is already registered", a.Path, a.Name)}, err
	}
	return state.Plan{
		Comment: fmt.Sprintf("Alternative will be set for %s to %s with priority %d", a.Name, a.Path, priority),
		Done:    fmt.Sprintf("Alternative for %s set to path %s with priority %d", a.Name, a.Path, priority),
		Apply: func(ctx context.Context, result *state.Result) error {
			if _, err := alt.Install(ctx, a.Link, a.Path, priority); err != nil {
				return err
			}
			result.Changes = data.MapOf("name", a.Name, "link", a.Link, "path", a.Path, "priority", a.Priority)
			if alt.Current() != a.Path {
				result.Comment = fmt.Sprintf("Alternative %s for %s registered with priority %d and not set to default", a.Path, a.Name, priority)
			}
			return nil
		},
	}, nil
}

func remove(ctx context.Context, env fn.Env, a pathArgs) (state.Plan, error) {
	alt, status, err := a.look(ctx, env, a.Path)
	switch {
	case err != nil || len(status.Paths) == 0:
		return state.Plan{Comment: fmt.Sprintf("Alternative for %s doesn't exist", a.Name)}, err
	case !slices.Contains(status.Paths, a.Path):
		return state.Plan{Comment: fmt.Sprintf("Alternative for %s is set to it's default path %s", a.Name, alt.Current())}, nil
	}
	return state.Plan{
		Comment: fmt.Sprintf("Alternative for %s will be removed", a.Name),
		Apply: func(ctx context.Context, result *state.Result) error {
			if _, err := alt.Remove(ctx, a.Path); err != nil {
				return err
			}
			result.Changes, result.Comment = data.MapOf("path", nil), fmt.Sprintf("Alternative for %s removed", a.Name)
			if current := alt.Current(); current != "" {
				result.Changes.Set("path", current)
				result.Comment += ". Falling back to path " + current
			}
			return nil
		},
	}, nil
}

func set(ctx context.Context, env fn.Env, a pathArgs) (state.Plan, error) {
	if alt, err := alternatives.Find(env, a.Name); err == nil && a.Path != "" && alt.Current() == a.Path {
		return state.Plan{Comment: fmt.Sprintf("Alternative for %s already set to %s", a.Name, a.Path)}, nil
	}
	alt, status, err := a.look(ctx, env, a.Path)
	comment := fmt.Sprintf("Alternative for %s will be set to path %s", a.Name, a.Path)
	if err != nil || !slices.Contains(status.Paths, a.Path) {
		return state.Blocked(nil, comment, fmt.Errorf("alternative %s for %s doesn't exist", a.Path, a.Name)), err
	}
	return state.Plan{
		Comment: comment,
		Done:    fmt.Sprintf("Alternative for %s set to path %s", a.Name, a.Path),
		Apply: textfile.Commit(data.MapOf("path", a.Path), func(ctx context.Context) error {
			_, err := alt.Set(ctx, a.Path)
			return err
		}),
	}, nil
}

func auto(ctx context.Context, env fn.Env, a nameArg) (state.Plan, error) {
	alt, status, err := a.look(ctx, env)
	if err != nil || status.Auto {
		return state.Plan{Comment: a.Name + " already in auto mode"}, err
	}
	return state.Plan{
		Comment: a.Name + " will be put in auto mode",
		Apply: func(ctx context.Context, result *state.Result) error {
			output, err := alt.Auto(ctx)
			if err == nil {
				result.Changes = data.MapOf("result", output)
			}
			return err
		},
	}, nil
}
