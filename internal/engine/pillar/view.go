package pillar

import (
	"context"
	"errors"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// A view is a minion as one step of a compilation sees it: with the pillar compiled before that step.
type view struct {
	fn.Env
	opts   *data.Map
	pillar *data.Map // never nil, and never changed

	ownGrains func() *data.Map // one copy for all of the compilation's templates

	id, saltenv, pillarenv string
}

// errReentry refuses what would wait for the pillar that is being compiled.
var errReentry = errors.New("grains and pillar cannot be changed or refreshed while pillar is compiled")

func (c *Compiler) newView(env fn.Env, r fn.PillarRequest) (*view, error) {
	saltenv, pillarenv, err := c.environments(r)
	if err != nil {
		return nil, err
	}
	v := &view{Env: env, opts: env.Opts(), pillar: c.merger.merged(c.cfg.InlinePillar, r.Override), saltenv: saltenv, pillarenv: pillarenv}
	v.ownGrains = sync.OnceValue(func() *data.Map { return env.Grains().Clone() })
	v.id = text(v.opts, "id")
	for key, name := range map[string]string{"saltenv": saltenv, "pillarenv": pillarenv} {
		if name != "" && name != text(v.opts, key) {
			v.opts = v.opts.Copy()
			v.opts.Set(key, name)
		}
	}
	return v, nil
}

// seeing returns a view with another pillar, which must not be changed afterwards.
func (v view) seeing(pillar *data.Map) *view {
	v.pillar = pillar
	return &v
}

func (v *view) minion() top.Minion {
	return top.Minion{
		Facts:      target.Facts{ID: v.id, Grains: v.Grains(), Pillar: v.pillar},
		Nodegroups: func(ctx context.Context) (*data.Map, error) { return v.Env.Fleet().Nodegroups(ctx) },
	}
}

func (v *view) Opts() *data.Map                                               { return v.opts }
func (v *view) Pillar(context.Context) (*data.Map, error)                     { return v.pillar, nil }
func (v *view) Fleet() fn.Fleet                                               { return fleetView{v.Env.Fleet(), v.pillar} }
func (*view) EditGrains(context.Context, func() (fn.GrainsEdit, error)) error { return errReentry }
func (*view) RefreshGrains(context.Context) error                             { return errReentry }

type fleetView struct {
	fn.Fleet
	pillar *data.Map
}

func (f fleetView) RenderPillar(context.Context, fn.PillarRequest) (*data.Map, error) {
	return f.pillar, nil
}

func (fleetView) RefreshPillar(context.Context) error { return errReentry }
