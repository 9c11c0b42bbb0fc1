package extension

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Grains runs the custom grains in order of name, each seeing core and the grains before it. It
// returns those to lay over core, and an *Error for each file or function that failed. One that
// fails gives the grains that it last gave, even to an earlier process.
func (h *Host) Grains(ctx context.Context, core *data.Map) (custom *data.Map, problems []error) {
	c := collection{host: h, all: core, custom: &data.Map{}}
	last, next := h.recallGrains(), &data.Map{}
	for _, e := range h.current(grains) {
		before, _ := last.byExtension.Value(e.name).(*data.Map)
		if byFunction := c.run(ctx, e, before); byFunction.Len() > 0 {
			next.Set(e.name, byFunction)
		}
	}
	h.rememberGrains(last, next)
	h.grains.Store(c.all)
	return c.custom, c.problems
}

// A collection is one run of the custom grains.
type collection struct {
	host        *Host
	all, custom *data.Map
	problems    []error
}

// run adds the grains of one extension. It returns them by function, as before has the last good ones.
func (c *collection) run(ctx context.Context, e *extension, before *data.Map) *data.Map {
	loaded := c.host.load(ctx, bareEnv{c.host, c.all}, e)
	if loaded.failure != nil && loaded.failure.class != declined {
		c.report(loaded.failure, before)
		for _, kept := range before.All() {
			found, _ := kept.(*data.Map)
			c.add(found)
		}
		return before
	}
	byFunction := &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(loaded.functions)) {
		found, err := c.call(ctx, loaded.functions[name].Origin.(origin))
		if err != nil {
			found, _ = before.Value(name).(*data.Map)
			c.report(err, found)
		}
		if found.Len() > 0 {
			byFunction.Set(name, found)
			c.add(found)
		}
	}
	return byFunction
}

func (c *collection) call(ctx context.Context, o origin) (*data.Map, error) {
	function := &call{origin: o, host: c.host, env: bareEnv{c.host, c.all}}
	result, err := function.run(ctx, limit{c.host.cfg.ExtensionGrainsTimeout, "extension_grains_timeout"})
	found, isMap := result.Value.(*data.Map)
	if err == nil && !isMap && result.Value != nil {
		err = o.broke(fmt.Errorf("%s() returned a %s, want a dict or None; start a helper's name with _", o.attribute, data.TypeName(result.Value)))
	}
	return found, err
}

func (c *collection) report(problem error, kept *data.Map) {
	if kept.Len() > 0 {
		problem = fmt.Errorf("%w; its last good grains stay in use", problem)
	}
	c.problems = append(c.problems, problem)
}

func (c *collection) add(found *data.Map) {
	c.all = c.host.mergeGrains(c.all, found)
	for key := range found.All() {
		value, _ := c.all.Get(key)
		c.custom.Set(key, value)
	}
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
