package pkgstate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type holdArgs struct {
	Name    string     `arg:"name,required" doc:"the package, unless there are pkgs"`
	Version string     `arg:"version" doc:"zypper: the version that the lock is for"`
	Pkgs    data.Value `arg:"pkgs" doc:"a list of names, each perhaps mapped to a version"`
}

type heldArgs struct {
	holdArgs
	Replace bool `arg:"replace" doc:"release every other package"`
}

type unheldArgs struct {
	holdArgs
	All bool `arg:"all" doc:"release every package"`
}

// A holding is the holds that there are, and the steps that would change them.
type holding struct {
	h       *pkg.Host
	holds   map[string]string
	targets []pkg.Target
	steps   []holdStep
	comment remarks
}

type holdStep struct {
	target pkg.Target
	hold   bool
}

func (a holdArgs) open(ctx context.Context, env fn.Env) (g holding, err error) {
	if g.h, err = pkg.Open(env, pkg.Defaults()); err != nil {
		return g, err
	}
	if !isEmptyList(a.Pkgs) {
		if g.targets, err = g.h.Targets(a.Name, a.Version, a.Pkgs, nil); err != nil {
			return g, err
		}
	}
	g.holds, err = g.h.Holds(ctx)
	return g, err
}

func held(ctx context.Context, env fn.Env, a heldArgs) (state.Plan, error) {
	if isEmptyList(a.Pkgs) && !a.Replace {
		return state.Plan{Comment: "No packages to be held provided"}, nil
	}
	g, err := a.open(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	for _, t := range g.targets {
		label := t.Name
		if t.Version != "" {
			label += fmt.Sprintf(" (version = %s)", t.Version)
		}
		if version, held := g.holds[t.Name]; !held {
			g.steps = append(g.steps, holdStep{t, true})
			g.comment = append(g.comment, "The following package would be held: "+label)
		} else if g.h.Family() == "Suse" && version != t.Version {
			g.steps = append(g.steps, holdStep{t, false}, holdStep{t, true})
			g.comment = append(g.comment, "The following package's hold rule would be updated: "+label)
		}
	}
	names := pkg.Names(g.targets)
	g.release(func(name, _ string) bool { return a.Replace && !slices.Contains(names, name) })
	return g.plan(), nil
}

func unheld(ctx context.Context, env fn.Env, a unheldArgs) (state.Plan, error) {
	if isEmptyList(a.Pkgs) && !a.All {
		return state.Plan{Comment: "No packages to be unheld provided"}, nil
	}
	if a.All { // The name is only a label then.
		a.Pkgs = &data.List{}
	}
	g, err := a.open(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	g.release(func(name, version string) bool {
		return a.All || slices.ContainsFunc(g.targets, func(t pkg.Target) bool { return t.Name == name && (version == "" || version == t.Version) })
	})
	return g.plan(), nil
}

func (g *holding) release(unwanted func(name, version string) bool) {
	for _, name := range slices.Sorted(maps.Keys(g.holds)) {
		if unwanted(name, g.holds[name]) {
			g.steps = append(g.steps, holdStep{pkg.Target{Name: name}, false})
			g.comment = append(g.comment, "The following package would be unheld: "+name)
		}
	}
}

func (g *holding) plan() state.Plan {
	if len(g.steps) == 0 {
		return state.Plan{Comment: "No changes made"}
	}
	return state.Plan{Comment: g.comment.lines(), Apply: func(ctx context.Context, result *state.Result) error {
		result.Changes = &data.Map{}
		var done remarks
		for _, step := range g.steps {
			account, err := g.h.SetHold(ctx, step.target, step.hold)
			if err != nil {
				return err
			}
			result.Changes.Set(step.target.Name, account)
			if step.hold {
				done = append(done, fmt.Sprintf("Package %s is now being held", step.target.Name))
			} else {
				done = append(done, data.Str(account.Value("comment")))
			}
		}
		result.Comment = done.lines()
		return nil
	}}
}
