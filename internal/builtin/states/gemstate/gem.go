// Package gemstate holds the states that keep Ruby gems installed or removed.
package gemstate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/gem"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "gem.installed", "Keep a gem installed.", installed).Strict = true
	state.Add(r, "gem.removed", "Keep every version of a gem removed.", removed).Strict = true
}

type gemArgs struct {
	Name   string `arg:"name,required" doc:"the gem"`
	Ruby   string `arg:"ruby" doc:"which Ruby of RVM or rbenv; by default their default"`
	GemBin string `arg:"gem_bin" doc:"the gem program, in place of RVM's, rbenv's or the one on the PATH"`
	User   string `arg:"user" doc:"user to run as"`
}

func (a gemArgs) look(ctx context.Context, requirement string) (g gem.Gem, has bool, err error) {
	if g, err = gem.Open(ctx, a.Ruby, a.GemBin, a.User); err == nil {
		has, err = g.Has(ctx, a.Name, requirement)
	}
	return g, has, err
}

type installedArgs struct {
	gemArgs
	gem.Options
}

func installed(ctx context.Context, _ fn.Env, a installedArgs) (state.Plan, error) {
	plan := state.Plan{Comment: fmt.Sprintf("The gem %s would have been installed", a.Name), Done: "Gem was successfully installed"}
	g, has, err := a.look(ctx, a.Version)
	if a.Ruby != "" && !g.Managed {
		plan.Warnings = []string{"'ruby' has no effect without RVM or rbenv, or with 'gem_bin'"}
	}
	switch {
	case err != nil:
		return usertool.Unready(plan.Comment, err)
	case has && strings.ContainsAny(a.Version, "<>"):
		plan.Comment = "Installed Gem meets version requirements."
	case has:
		plan.Comment = "Gem is already installed."
	default:
		plan.Apply = func(ctx context.Context, r *state.Result) error {
			_, err := g.Install(ctx, a.Options, strings.Fields(a.Name)...)
			if err == nil {
				r.Changes = data.MapOf(a.Name, "Installed")
			}
			return err
		}
	}
	return plan, nil
}

func removed(ctx context.Context, _ fn.Env, a gemArgs) (state.Plan, error) {
	would := fmt.Sprintf("The gem %s would have been removed", a.Name)
	g, has, err := a.look(ctx, "")
	switch {
	case err != nil:
		return usertool.Unready(would, err)
	case !has:
		return state.Plan{Comment: "Gem is not installed."}, nil
	}
	return state.Plan{Comment: would, Done: "Gem was successfully removed.", Apply: func(ctx context.Context, r *state.Result) error {
		out, err := g.Uninstall(ctx, a.Name)
		if err != nil {
			return err
		}
		// gem succeeds when it leaves one that came with Ruby, or with the system.
		if has, err := g.Has(ctx, a.Name, ""); has || err != nil {
			return cmp.Or(err, fmt.Errorf("Could not remove gem: %s", out))
		}
		r.Changes = data.MapOf(a.Name, "Removed")
		return nil
	}}, nil
}
