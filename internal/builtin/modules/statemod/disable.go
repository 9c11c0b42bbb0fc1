package statemod

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

func checkEnabled(env fn.Env, names ...string) error {
	for _, pattern := range state.Disabled(env) {
		for _, name := range names {
			if glob.Match(pattern, name) {
				return fmt.Errorf(`The state file "%s" is currently disabled by "%s", to re-enable, run state.enable %[2]s.`, name, pattern) //nolint:revive,staticcheck // Salt's words.
			}
		}
	}
	return nil
}

type disableArgs struct {
	States []string `arg:"states,required" doc:"SLS names, state functions or highstate, with commas; each may be a glob"`
}

func disable(ctx context.Context, env fn.Env, a disableArgs) (data.Value, error) {
	return a.set(ctx, env, true, "disabled")
}

func enable(ctx context.Context, env fn.Env, a disableArgs) (data.Value, error) {
	return a.set(ctx, env, false, "enabled")
}

func (a disableArgs) set(ctx context.Context, env fn.Env, off bool, word string) (data.Value, error) {
	var lines []string
	err := env.EditGrains(ctx, func() (fn.GrainsEdit, error) {
		disabled := state.Disabled(env)
		for _, name := range data.SplitCommas(a.States...) {
			already := ""
			switch i := slices.Index(disabled, name); {
			case (i >= 0) == off:
				already = "already "
			case off:
				disabled = append(disabled, name)
			default:
				disabled = slices.Delete(disabled, i, i+1)
			}
			lines = append(lines, fmt.Sprintf("Info: %s state %s%s.", name, already, word))
		}
		return fn.GrainsEdit{Set: data.MapOf(state.DisabledGrain, data.ListOf(disabled...))}, nil
	})
	return data.MapOf("res", true, "msg", strings.Join(lines, "\n")), err
}

func listDisabled(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return data.ListOf(state.Disabled(env)...), nil
}
