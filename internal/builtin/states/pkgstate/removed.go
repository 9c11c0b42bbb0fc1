package pkgstate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type removedArgs struct {
	Name    string     `arg:"name,required" doc:"the package, unless there are pkgs"`
	Version string     `arg:"version" doc:"for name: remove it only at this version, which may be a glob or comparisons"`
	Pkgs    data.Value `arg:"pkgs" doc:"a list of names, each perhaps mapped to a version"`
	pkg.Options
}

func remover(purge bool) func(context.Context, fn.Env, removedArgs) (state.Plan, error) {
	return func(ctx context.Context, env fn.Env, a removedArgs) (state.Plan, error) {
		if isEmptyList(a.Pkgs) { // Salt would remove the package that the state happens to be named after.
			return state.Plan{Comment: absentComment(nil, purge)}, nil
		}
		h, err := pkg.Open(env, a.Options)
		if err != nil {
			return state.Plan{}, err
		}
		targets, err := h.Targets(a.Name, a.Version, a.Pkgs, nil)
		if err != nil {
			return state.Plan{}, err
		}
		return lookToRemove(ctx, h, targets, purge)
	}
}

func absentComment(versioned []pkg.Target, purge bool) string {
	if purge {
		return "None of the targeted packages are installed or partially installed"
	} else if len(versioned) > 0 {
		return "All specified packages (matching specified versions) are already absent"
	}
	return "All specified packages are already absent"
}

func lookToRemove(ctx context.Context, h *pkg.Host, targets []pkg.Target, purge bool) (state.Plan, error) {
	presentNames := func(ctx context.Context) ([]string, error) {
		present, err := h.Present(ctx, targets, purge)
		return slices.Compact(slices.Sorted(slices.Values(pkg.Names(present)))), err
	}
	names, err := presentNames(ctx)
	if err != nil {
		return state.Plan{}, err
	}
	if len(names) == 0 {
		current, err := h.Installed(ctx)
		return state.Plan{Comment: absentComment(slices.DeleteFunc(targets, func(t pkg.Target) bool { return current[t.Name] == nil }), purge)}, err
	}
	verb := map[bool]string{false: "remove", true: "purge"}[purge]
	plan := state.Plan{
		Changes: &data.Map{},
		Comment: fmt.Sprintf("The following packages will be %sd: %s.", verb, strings.Join(names, ", ")),
		Done:    fmt.Sprintf("All targeted packages were %sd.", verb),
	}
	for _, name := range names {
		plan.Changes.Set(name, pkg.Change("", verb+"d"))
	}
	if absent := slices.DeleteFunc(pkg.Names(targets), func(name string) bool { return plan.Changes.Has(name) }); len(absent) > 0 {
		slices.Sort(absent)
		plan.Done = fmt.Sprintf("The following packages were not installed: %s The following packages were %sd: %s.",
			strings.Join(absent, ", "), verb, strings.Join(names, ", "))
	}
	plan.Apply = func(ctx context.Context, result *state.Result) (err error) {
		if result.Changes, err = h.Remove(ctx, targets, purge); err != nil {
			return fmt.Errorf("Problem encountered removing package(s): %w", err) //nolint:staticcheck // Salt's words.
		}
		left, err := presentNames(ctx)
		if len(left) > 0 {
			return fmt.Errorf("The following packages failed to %s: %s", verb, strings.Join(left, ", ")) //nolint:staticcheck // Salt's words.
		}
		return err
	}
	return plan, nil
}
