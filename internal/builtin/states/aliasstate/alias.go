// Package aliasstate holds the alias states, which manage mail aliases.
package aliasstate

import (
	"context"

	"github.com/brine-fleet/brine/internal/builtin/modules/aliases"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "alias.present", "Make a mail alias lead to a target.", textfile.State(present)).Strict = true
	state.Add(r, "alias.absent", "Remove a mail alias.", textfile.State(absent)).Strict = true
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the alias"`
}

func (a nameArg) plan(table *aliases.Table, pending, done string) state.Plan {
	return state.Plan{Comment: pending, Done: done, Apply: func(ctx context.Context, result *state.Result) (err error) {
		if result.Warnings, err = table.Save(ctx); err == nil {
			result.Changes = data.MapOf("alias", a.Name)
		}
		return err
	}}
}

type presentArgs struct {
	nameArg
	aliases.TargetArg
}

func present(ctx context.Context, env fn.Env, a presentArgs) (state.Plan, error) {
	table, err := aliases.Open(ctx, env)
	if err != nil || a.Target() != "" && table.Target(a.Name) == a.Target() {
		return state.Plan{Comment: "Alias " + a.Name + " already present"}, err
	}
	pair := a.Name + " -> " + a.Target()
	return a.plan(table, "Alias "+pair+" is set to be added", "Set email alias "+pair), table.Set(a.Name, a.Target())
}

func absent(ctx context.Context, env fn.Env, a nameArg) (state.Plan, error) {
	table, err := aliases.Open(ctx, env)
	if err != nil || table.Target(a.Name) == "" {
		return state.Plan{Comment: "Alias " + a.Name + " already absent"}, err
	}
	table.Remove(a.Name)
	return a.plan(table, "Alias "+a.Name+" is set to be removed", "Removed alias "+a.Name), nil
}
