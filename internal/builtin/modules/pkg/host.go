package pkg

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Host is this machine's package manager, for the length of one function or state.
type Host struct {
	Options Options
	// ReadOnly keeps queries from fetching lists, and from writing caches or logs outside cachedir.
	ReadOnly bool

	env       fn.Env
	module    *module
	database  database
	manager   manager
	refreshed bool
}

// A manager is the program that fetches and installs packages.
type manager interface {
	// refresh returns the value of pkg.refresh_db.
	refresh(ctx context.Context) (data.Value, error)
	// candidates returns the version that each name would be installed at. It omits unknown names.
	candidates(ctx context.Context, names []string) (map[string]string, error)
	// available returns every version that the repositories offer.
	available(ctx context.Context, names []string) (versions, error)
	upgrades(ctx context.Context) (map[string]string, error)
	// provider returns an installed package that provides a virtual name, or "".
	provider(ctx context.Context, name string) (string, error)

	install(ctx context.Context, requests []request) error
	remove(ctx context.Context, targets []Target, purge bool) error
	// upgrade upgrades the named packages, or all.
	upgrade(ctx context.Context, names []string) error

	// inspect returns the version of a package file.
	inspect(ctx context.Context, path string) (string, error)
	owner(ctx context.Context, path string) (string, error)
	files(ctx context.Context, name string) ([]string, error)
}

// Open returns the package manager that the grains call for.
func Open(env fn.Env, options Options) (*Host, error) { return system.open(env, options) }

func (m *module) open(env fn.Env, options Options) (*Host, error) {
	db, err := m.database(env)
	if err != nil {
		return nil, err
	}
	options.FromRepo = each("", options.FromRepo)
	h := &Host{Options: options, env: env, module: m, database: db}
	switch h.Family() {
	case "Debian":
		h.manager = apt{h}
	case "RedHat":
		h.manager = dnf{rpmTool{h}}
	case "Suse":
		h.manager = zypper{rpmTool{h}}
	case "Alpine":
		h.manager = apkTool{h}
	default:
		h.manager = pacmanTool{h}
	}
	return h, options.check()
}

// Family returns the os_family grain.
func (h *Host) Family() string { return data.Str(h.env.Grains().Value("os_family")) }

func (h *Host) arch() string { return data.Str(h.env.Grains().Value("osarch")) }

func (h *Host) inventory(ctx context.Context) (inventory, error) {
	return h.module.cache.inventory(ctx, h.database)
}

// Installed returns the versions of each installed package. The map must not be changed.
func (h *Host) Installed(ctx context.Context) (map[string][]string, error) {
	all, err := h.inventory(ctx)
	return all.installed, err
}

// Leftovers returns the packages of which only configuration remains. The map must not be changed.
func (h *Host) Leftovers(ctx context.Context) (map[string][]string, error) {
	all, err := h.inventory(ctx)
	return all.removed, err
}

// Refresh fetches the package lists.
func (h *Host) Refresh(ctx context.Context) (data.Value, error) {
	h.refreshed = true
	return h.manager.refresh(ctx)
}

// Candidates returns the version that each name would be installed at. It omits unknown names.
func (h *Host) Candidates(ctx context.Context, names []string) (map[string]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	return h.manager.candidates(ctx, names)
}

// Newer is Candidates without those that are no newer than what is installed.
func (h *Host) Newer(ctx context.Context, names []string) (map[string]string, error) {
	candidates, err := h.Candidates(ctx, names)
	if err != nil {
		return nil, err
	}
	installed, err := h.Installed(ctx)
	if err != nil {
		return nil, err
	}
	for name, candidate := range candidates {
		if current, err := h.Satisfies(ctx, installed[name], ">="+candidate, false); err != nil {
			return nil, err
		} else if current {
			delete(candidates, name)
		}
	}
	return candidates, nil
}

// Upgrades returns the version that an upgrade would bring each package to.
func (h *Host) Upgrades(ctx context.Context) (map[string]string, error) {
	return h.manager.upgrades(ctx)
}

// Provider returns an installed package that provides name, or "". A real package may have that name too.
func (h *Host) Provider(ctx context.Context, name string) (string, error) {
	return h.manager.provider(ctx, name)
}

// track runs a transaction, and returns what it changed even if it failed.
func (h *Host) track(ctx context.Context, transaction func() error) (*data.Map, error) {
	before, err := h.inventory(ctx)
	if err != nil {
		return nil, err
	}
	failure := transaction()
	after, err := h.inventory(ctx)
	if err != nil && failure != nil {
		return nil, failure
	} else if err != nil {
		return nil, err
	}
	return difference(before.installed, after.installed), failure
}

// difference gives the old and new version of each package that differs.
func difference(before, after versions) *data.Map {
	both := versions{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	changes := &data.Map{}
	for _, name := range sortedKeys(both) {
		if !slices.Equal(before[name], after[name]) {
			changes.Set(name, Change(strings.Join(before[name], ","), strings.Join(after[name], ",")))
		}
	}
	return changes
}

// Change is how Salt reports that a value went from one thing to another.
func Change(from, to data.Value) *data.Map { return data.MapOf("old", from, "new", to) }

// sortedMap converts a Go map for a result.
func sortedMap(values map[string]string) *data.Map {
	result := &data.Map{}
	for _, key := range sortedKeys(values) {
		result.Set(key, values[key])
	}
	return result
}

func sortedKeys[T any](values map[string]T) []string { return slices.Sorted(maps.Keys(values)) }
