package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Pillar runs the custom external pillar called name for the minion of env, given its pillar so
// far. found is false if no extension has that name. An error is an *Error: log only its Brief.
func (h *Host) Pillar(ctx context.Context, env fn.Env, name string, pillar *data.Map, args fn.Args) (result *data.Map, found bool, err error) {
	f, err := overlay{h, pillars}.Find(ctx, env, name+".ext_pillar", false)
	if f == nil {
		if named := claimants(h.current(pillars), name); err == nil && len(named) > 0 {
			err = named[0].broke(errors.New("it has no function ext_pillar"))
		}
		return nil, err != nil, err
	}
	c := &call{origin: f.Origin.(origin), host: h, env: env, args: args, pillar: cmp.Or(pillar, &data.Map{})}
	answer, err := c.run(ctx, limit{h.cfg.ExtensionPillarTimeout, "extension_pillar_timeout"})
	if err != nil {
		return nil, true, err
	}
	result, isMap := answer.Value.(*data.Map)
	if !isMap && data.Truthy(answer.Value) {
		return nil, true, c.broke(fmt.Errorf("it returned a %s, want a dict", data.TypeName(answer.Value)))
	}
	return cmp.Or(result, &data.Map{}), true, nil
}
