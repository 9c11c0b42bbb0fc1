package extension

import (
	"context"
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Grains runs the custom grains in order of name, each seeing core and the grains before it. It
// returns those to lay over core, and an *Error for each function that failed.
func (h *Host) Grains(ctx context.Context, core *data.Map) (custom *data.Map, problems []error) {
	custom, all := &data.Map{}, core
	for _, e := range h.current(grains) {
		loaded := h.load(ctx, bareEnv{h, all}, e)
		if loaded.failure != nil && loaded.failure.class != declined {
			problems = append(problems, loaded.failure)
		}
		for _, name := range slices.Sorted(maps.Keys(loaded.functions)) {
			c := &call{origin: loaded.functions[name].Origin.(origin), host: h, env: bareEnv{h, all}}
			result, err := c.run(ctx, limit{h.cfg.ExtensionGrainsTimeout, "extension_grains_timeout"})
			if err != nil {
				problems = append(problems, err)
			}
			// As in Salt, a function that returns anything but a map is passed over.
			found, _ := result.Value.(*data.Map)
			all = h.mergeGrains(all, found)
			for key := range found.All() {
				value, _ := all.Get(key)
				custom.Set(key, value)
			}
		}
	}
	h.grains.Store(all)
	return custom, problems
}

func (h *Host) mergeGrains(base, found *data.Map) *data.Map {
	if h.cfg.GrainsDeepMerge {
		merged := base.Clone()
		data.MergeInto(merged, found, false)
		return merged
	}
	merged := base.Copy()
	merged.Update(found)
	return merged
}
