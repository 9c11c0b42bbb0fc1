package pkgstate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type latestArgs struct {
	Name            string     `arg:"name,required" doc:"the package, unless there are pkgs"`
	Pkgs            data.Value `arg:"pkgs" doc:"a list of names"`
	Refresh         *bool      `arg:"refresh" doc:"whether to fetch the package lists first; by default, once in a run"`
	Debconf         string     `arg:"debconf" doc:"apt: a file of answers to load before installing"`
	Sources         data.Value `arg:"sources" doc:"refused: use pkg.installed"`
	WatchFlags      bool       `arg:"watch_flags" default:"true" doc:"ignored: it is for Gentoo"`
	SkipSuggestions bool       `arg:"skip_suggestions" doc:"ignored: Salt makes suggestions only on Gentoo"`
	pkg.Options
}

func latest(_ context.Context, env fn.Env, a latestArgs) (state.Plan, error) {
	if data.Truthy(a.Sources) {
		return state.Plan{}, errors.New(`The "sources" parameter is not supported.`) //nolint:staticcheck,revive // Salt's words.
	}
	if isEmptyList(a.Pkgs) {
		return state.Plan{Comment: "No packages to install provided"}, nil
	}
	h, err := pkg.Open(env, a.Options)
	if err != nil {
		return state.Plan{}, err
	}
	targets, err := h.Targets(a.Name, "", a.Pkgs, nil)
	if err != nil {
		return state.Plan{}, err
	}
	return withLists(h, a.Refresh, func(ctx context.Context) (state.Plan, error) { return a.look(ctx, h, pkg.Names(targets)) }), nil
}

func (a latestArgs) look(ctx context.Context, h *pkg.Host, names []string) (state.Plan, error) {
	current, err := h.Installed(ctx)
	for i := 0; i < len(names) && err == nil; i++ {
		names[i], err = realName(ctx, h, names[i])
	}
	if err != nil {
		return state.Plan{}, err
	}
	newer, err := h.Newer(ctx, names)
	if err != nil {
		return state.Plan{}, err
	}
	var work []pkg.Target
	var unknown, fine, fineAt []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		switch {
		case newer[name] != "":
			work = append(work, pkg.Target{Name: name, Version: pkg.Latest})
		case current[name] != nil:
			fine, fineAt = append(fine, name), append(fineAt, fmt.Sprintf("%s (%s)", name, strings.Join(current[name], ",")))
		case !a.OnlyUpgrade:
			unknown = append(unknown, fmt.Sprintf("No information found for '%s'.", name))
		}
	}
	if a.OnlyUpgrade {
		work = slices.DeleteFunc(work, func(t pkg.Target) bool { return current[t.Name] == nil })
	}
	var comment remarks
	switch {
	case len(unknown) > 0: // An earlier state may yet add the repository.
		problem := strings.Join(unknown, " ")
		return state.Blocked(nil, problem+" It may come with fresh package lists.", errors.New(problem)), nil
	case len(work) == 0 && len(fine) == 0:
		return state.Plan{Comment: "None of the packages is installed, and only_upgrade is set"}, nil
	case len(work) == 0 && len(fine) == 1:
		return state.Plan{Comment: fmt.Sprintf("Package %s is already up-to-date", fine[0])}, nil
	case len(work) == 0:
		comment.brief("All packages are up-to-date (%s).", fine, 10, "All %d packages are up-to-date.")
		return state.Plan{Comment: comment.lines()}, nil
	}
	comment.list("The following packages would be installed/upgraded: %s", pkg.Names(work))
	comment.brief("The following packages are already up-to-date: %s", fineAt, 10, "%d packages are already up-to-date")
	var done remarks
	done.list("The following packages were successfully installed/upgraded: %s", pkg.Names(work))
	done.brief("The following packages were already up-to-date: %s", fine, 10, "%d packages were already up-to-date ")
	return state.Plan{Comment: comment.lines(), Done: strings.Join(done, " "), Apply: func(ctx context.Context, result *state.Result) (err error) {
		if result.Changes, err = install(ctx, h, work, new(false), a.Debconf); err != nil {
			return err
		}
		return checkChanged(h, result.Changes, pkg.Names(work))
	}}, nil
}

// checkChanged fails for packages that the package manager passed over.
func checkChanged(h *pkg.Host, changes *data.Map, names []string) error {
	if skipped := slices.DeleteFunc(names, func(name string) bool { return changes.Has(name) }); len(skipped) > 0 && !h.Options.DownloadOnly {
		return fmt.Errorf("The following packages failed to update: %s", strings.Join(skipped, ", ")) //nolint:staticcheck // Salt's words.
	}
	return nil
}

type uptodateArgs struct {
	Name    string     `arg:"name,required" doc:"only a label"`
	Refresh bool       `arg:"refresh" doc:"fetch the package lists first"`
	Pkgs    data.Value `arg:"pkgs" doc:"upgrade only these packages"`
	pkg.Options
}

func uptodate(_ context.Context, env fn.Env, a uptodateArgs) (state.Plan, error) {
	if isEmptyList(a.Pkgs) {
		return state.Plan{Comment: "System is already up-to-date"}, nil
	}
	var targets []pkg.Target
	if data.Truthy(a.Pkgs) {
		a.DistUpgrade = new(true) // Named packages may bring in what they need.
	}
	h, err := pkg.Open(env, a.Options)
	if err == nil && data.Truthy(a.Pkgs) {
		targets, err = h.Targets("", "", a.Pkgs, nil)
	}
	if err != nil {
		return state.Plan{}, err
	}
	return withLists(h, &a.Refresh, func(ctx context.Context) (state.Plan, error) { return lookForUpgrades(ctx, h, pkg.Names(targets)) }), nil
}

func lookForUpgrades(ctx context.Context, h *pkg.Host, only []string) (state.Plan, error) {
	upgrades, err := h.Upgrades(ctx)
	if err != nil {
		return state.Plan{}, err
	}
	if len(only) > 0 {
		maps.DeleteFunc(upgrades, func(name, _ string) bool { return !slices.Contains(only, name) })
		only = slices.Sorted(maps.Keys(upgrades))
	}
	current, err := h.Installed(ctx)
	if err != nil || len(upgrades) == 0 {
		return state.Plan{Comment: "System is already up-to-date"}, err
	}
	changes := &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(upgrades)) {
		changes.Set(name, pkg.Change(strings.Join(current[name], ","), upgrades[name]))
	}
	return state.Plan{
		Changes: changes, Comment: "System update will be performed", Done: "Upgrade ran successfully",
		Apply: func(ctx context.Context, result *state.Result) (err error) {
			if result.Changes, err = h.Upgrade(ctx, only); err != nil {
				return fmt.Errorf("Problem encountered upgrading packages: %w", err) //nolint:staticcheck // Salt's words.
			}
			return checkChanged(h, result.Changes, only)
		},
	}, nil
}
