// Package modulestate holds the states that call execution functions.
package modulestate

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

// Register adds the states to r.
func Register(r *state.Registry) {
	lacks := []string{"returner"}
	state.Add(r, "module.run", "Call execution functions.", run).Lacks = lacks
	state.AddReaction(r, "module.run", run)
	for _, name := range []string{"module.wait", "module.watch"} {
		state.Add(r, name, "Call execution functions when a watched state changes.", wait).Lacks = lacks
		state.AddReaction(r, name, run)
	}
}

type runArgs struct {
	Name string    `arg:"name,required" doc:"the function, unless functions are given as keys"`
	Rest *data.Map `arg:"**kwargs" doc:"functions, each with a list of its arguments; or the arguments of the function in name, with m_ before name, names, fun, state and saltenv"`
}

func wait(context.Context, fn.Env, runArgs) (state.Plan, error) { return state.Plan{}, nil }

func run(ctx context.Context, env fn.Env, a runArgs) (state.Plan, error) {
	isArgument := func(key data.Value) bool { return !strings.Contains(data.Str(key), ".") }
	if a.Rest.Len() == 0 || slices.ContainsFunc(a.Rest.Keys(), isArgument) {
		return runNamed(ctx, env, a)
	}
	return runKeys(ctx, env, a.Rest)
}

// FunctionOf drops the label that lets one state call a function twice, as in test.echo:first.
func FunctionOf(key data.Value) string {
	name, _, _ := strings.Cut(data.Str(key), ":")
	return name
}

// runKeys plans the syntax in which each key is a function.
func runKeys(ctx context.Context, env fn.Env, calls *data.Map) (state.Plan, error) {
	var names, missing []string
	for key := range calls.All() {
		name := FunctionOf(key)
		names = append(names, name)
		if !env.Functions().Provides(ctx, env, name) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return state.Plan{}, fmt.Errorf("Unavailable function: %s.", strings.Join(missing, ", "))
	}
	return state.Plan{
		Comment: fmt.Sprintf("Function %s to be executed.", strings.Join(names, ", ")),
		Apply:   func(ctx context.Context, r *state.Result) error { return callEach(ctx, env, calls, r) },
	}, nil
}

// callEach goes on after a function that returns a failure, and stops at one that gives an error.
func callEach(ctx context.Context, env fn.Env, calls *data.Map, r *state.Result) error {
	r.Changes = &data.Map{}
	var failures, successes []string
	for key, given := range calls.All() {
		label := data.Str(key)
		result, err := env.Functions().CallNested(ctx, env, FunctionOf(key), fn.ListedArgs(given))
		if err != nil {
			failures = append(failures, fmt.Sprintf("'%s' failed: %v", label, err))
			if _, misfit := errors.AsType[*fn.ArgumentError](err); misfit {
				continue
			}
			break
		}
		switch value := result.Value; {
		case value == false:
			failures = append(failures, fmt.Sprintf("'%s': False", label))
		case hasFailingRetcode(value):
			failures = append(failures, fmt.Sprintf("'%s' failed: %s", label, commentIn(value, "(error message N/A)")))
		default:
			successes = append(successes, label+": "+commentIn(value, "Success"))
			r.Changes.Set(key, value)
		}
	}
	r.Comment = strings.Join(slices.Concat(failures, successes), ", ")
	if len(failures) > 0 {
		return errors.New(r.Comment)
	}
	return nil
}

func commentIn(value data.Value, otherwise string) string {
	m, isMap := value.(*data.Map)
	if !isMap {
		return data.Str(value)
	}
	if comment, ok := m.Get("comment"); ok {
		return data.Str(comment)
	}
	return otherwise
}

func hasFailingRetcode(value data.Value) bool {
	m, _ := value.(*data.Map)
	code, ok := m.Get("retcode")
	return ok && !data.Equal(code, 0)
}
