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

// runlevelMap is what Salt's service.get_all returns here, in place of a list.
func (o openRC) runlevelMap(ctx context.Context) (*data.Map, error) {
	services, err := o.runlevels(ctx)
	result := &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(services)) {
		result.Set(name, data.ListOf(services[name]...))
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

func (o openRC) disabled(ctx context.Context, name string) (bool, error) {
	services, err := o.runlevels(ctx)
	levels, exists := services[name]
	return exists && len(levels) == 0, err
}

func (openRC) running(ctx context.Context, name string) (bool, error) {
	return succeeds(ctx, "rc-service", name, "status")
}
