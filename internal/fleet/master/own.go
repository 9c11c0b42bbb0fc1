package master

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/pillar"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// EnvOf returns the master's Env that env is, or is a view of. On a minion it is nil.
func EnvOf(env fn.Env) *Env {
	if own, ok := env.Fleet().(ownFleet); ok {
		return own.Env
	}
	return nil
}

// Own returns an Env in which the master stands in for a minion, as it does in an orchestration:
// with the execution functions, its host's grains, and the pillar that the top file gives its id.
func (e *Env) Own() *Env {
	m := e.Master
	m.collectsGrains.Do(func() {
		m.ownGrains = &data.Map{}
		if m.parts.Grains != nil {
			m.ownGrains = m.parts.Grains(m.life, m.Config.Opts)
		}
		m.ownGrains.Set("id", m.Config.Opts.Value("id"))
	})
	return &Env{Master: m, JID: e.JID, opts: m.Config.Opts, grains: m.ownGrains, functions: m.modules, caller: e, withPillar: true}
}

func (f ownFleet) RenderPillar(ctx context.Context, request fn.PillarRequest) (*data.Map, error) {
	if !f.withPillar {
		return nil, errOnMaster
	}
	facts := target.Facts{ID: data.Str(f.opts.Value("id")), Grains: f.grains}
	compiled, err := f.Master.CompilePillar(ctx, facts, request)
	return compiled, BriefForMinions(ctx, err)
}

// BriefForMinions keeps the pillar tree's own text from anyone but an operator.
func BriefForMinions(ctx context.Context, err error) error {
	if err != nil && AskerOf(ctx).Minion.ID != "" {
		return fmt.Errorf("the pillar failed to render: %s", pillar.Brief(err))
	}
	return err
}
