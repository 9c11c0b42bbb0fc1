// Package pipstate holds the states that keep Python packages installed or removed.
package pipstate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/pip"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "pip.installed", "Keep Python packages installed.", installed).Lacks = []string{
		"mirrors", "build", "download", "no_install", "no_download", "allow_all_external", "allow_external", "allow_unverified",
	}
	state.Add(r, "pip.removed", "Keep a Python package removed.", removed).Strict = true
	state.Add(r, "pip.uptodate", "Keep every Python package at its newest version.", uptodate).Strict = true
}

type removedArgs struct {
	Name         string     `arg:"name,required" doc:"the package"`
	Requirements data.Value `arg:"requirements" doc:"files that name more packages to remove with it"`
	pip.Environment
	pip.Network
}

func removed(ctx context.Context, env fn.Env, a removedArgs) (state.Plan, error) {
	would := fmt.Sprintf("Package %s is set to be removed", a.Name)
	var packages pip.Packages
	p, err := a.Open(ctx)
	if err == nil {
		packages, err = p.Installed(ctx, "")
	}
	switch {
	case err != nil:
		return usertool.Unready(would, err)
	case packages[pip.Canonical(a.Name)] == "":
		return state.Plan{Comment: "Package is not installed."}, nil
	}
	order := pip.Order{Packages: []string{a.Name}, Requirements: usertool.Split(a.Requirements), Saltenv: state.Current(ctx).Saltenv}
	order.Network = a.Network
	return state.Plan{Comment: would, Done: "Package was successfully removed.", Apply: func(ctx context.Context, r *state.Result) error {
		out, err := p.Uninstall(ctx, env, order)
		if err = cmp.Or(err, pip.Failure(out)); err != nil {
			return fmt.Errorf("Could not remove package: %w", err)
		}
		// pip succeeds when it leaves one that belongs to the system.
		left, err := p.Installed(ctx, "")
		if name := pip.Canonical(a.Name); err != nil || left[name] == packages[name] {
			return cmp.Or(err, fmt.Errorf("Could not remove package: %s", out.Stdout))
		}
		r.Changes = data.MapOf(a.Name, "Removed")
		return nil
	}}, nil
}

type uptodateArgs struct {
	Name string `arg:"name,required" doc:"any text"`
	pip.Environment
}

func uptodate(ctx context.Context, env fn.Env, a uptodateArgs) (state.Plan, error) {
	const would = "System update will be performed"
	var outdated *data.Map
	p, err := a.Open(ctx)
	if err == nil {
		outdated, err = p.Outdated(ctx)
	}
	switch {
	case err != nil:
		return usertool.Unready(would, err)
	case outdated.Len() == 0:
		return state.Plan{Comment: "System is already up-to-date."}, nil
	}
	return state.Plan{Comment: would, Done: "Upgrade successful.", Apply: func(ctx context.Context, r *state.Result) error {
		changes, err := p.Upgrade(ctx, env, outdated.Keys())
		if r.Changes = changes; err == nil {
			r.Changes = data.MapOf("changes", changes, "result", true, "comment", "") // Salt gives all that pip.upgrade returns.
		}
		return err
	}}, nil
}
