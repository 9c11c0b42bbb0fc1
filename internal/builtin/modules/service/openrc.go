package service

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type openRC struct{}

// runlevels returns every service, with the runlevels that start it.
func (openRC) runlevels(ctx context.Context) (map[string][]string, error) {
	output, err := hosttool.Read(ctx, "rc-update", "--verbose", "show")
	services := map[string][]string{}
	for line := range strings.Lines(output) {
		if name, levels, found := strings.Cut(line, "|"); found {
			services[strings.TrimSpace(name)] = sortedSet(strings.Fields(levels))
		}
	}
	return services, err
}

// runlevelMap is what Salt's service.get_all and get_enabled return here, in place of a list.
func (o openRC) runlevelMap(ctx context.Context, onlyEnabled bool) (*data.Map, error) {
	services, err := o.runlevels(ctx)
	result := &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if !onlyEnabled || len(services[name]) > 0 {
			result.Set(name, data.ListOf(services[name]...))
		}
	}
	return result, err
}

func (o openRC) all(ctx context.Context) ([]string, error) {
	services, err := o.runlevels(ctx)
	return slices.Sorted(maps.Keys(services)), err
}

func (o openRC) available(ctx context.Context, name string) (bool, error) {
	names, err := o.all(ctx)
	return slices.Contains(names, name), err
}

func (o openRC) enabled(ctx context.Context, name string) (bool, error) {
	return o.enabledIn(ctx, name, nil)
}

func (o openRC) enabledIn(ctx context.Context, name string, wanted []string) (bool, error) {
	services, err := o.runlevels(ctx)
	lacks := func(level string) bool { return !slices.Contains(services[name], level) }
	return len(services[name]) > 0 && !slices.ContainsFunc(wanted, lacks), err
}

func (o openRC) disabledIn(ctx context.Context, name string, unwanted []string) (bool, error) {
	services, err := o.runlevels(ctx)
	levels, exists := services[name]
	return exists && len(among(levels, unwanted)) == 0, err
}

// among returns the levels that are also chosen, or all if none is.
func among(levels, chosen []string) []string {
	return slices.DeleteFunc(slices.Clone(levels), func(level string) bool { return len(chosen) > 0 && !slices.Contains(chosen, level) })
}

func without(levels, others []string) []string {
	return slices.DeleteFunc(slices.Clone(levels), func(level string) bool { return slices.Contains(others, level) })
}

func (openRC) running(ctx context.Context, name string) (bool, error) {
	return succeeds(ctx, "rc-service", name, "status")
}

func (openRC) act(ctx context.Context, name string, action Action, _ Options) error {
	if action == ForceReload { // OpenRC's scripts have no such command.
		action = Reload
	}
	return change(ctx, "rc-service", name, string(action))
}

// setEnabled leaves an enabled service in exactly the given runlevels or, with none, adds it to the present one.
func (o openRC) setEnabled(ctx context.Context, name string, enabled bool, options Options) error {
	if err := hosttool.CheckOperand("runlevel", options.Runlevels...); err != nil {
		return err
	}
	if enabled && len(options.Runlevels) == 0 {
		return change(ctx, "rc-update", "add", name)
	}
	services, err := o.runlevels(ctx)
	update := func(command string, levels []string) {
		if err == nil && len(levels) > 0 {
			err = change(ctx, "rc-update", append([]string{command, name}, levels...)...)
		}
	}
	if enabled {
		update("add", without(options.Runlevels, services[name]))
		update("delete", without(services[name], options.Runlevels))
	} else {
		update("delete", among(services[name], options.Runlevels))
	}
	return err
}
