package runners

import (
	"cmp"
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

func registerPillar(r *fn.Registry) {
	add(r, "pillar.show_pillar", "Compile a minion's pillar on the master. Nothing is delivered.", showPillar)
	add(r, "pillar.show_top", "Show the pillar top file as it renders for a minion.", showTop)
	add(r, "git_pillar.update", "Fetch the git repositories that pillar comes from.", func(ctx context.Context, e *Env, _ struct{}) (data.Value, error) {
		return true, e.Master.UpdatePillarSources(ctx)
	})
}

type showPillarArgs struct {
	Minion    string    `arg:"minion" default:"*" doc:"its id; one that has no key is taken to have no grains"`
	Saltenv   string    `arg:"saltenv" doc:"the environment of its states"`
	Pillarenv string    `arg:"pillarenv" doc:"use only this pillar environment"`
	Grains    *data.Map `arg:"**kwargs" doc:"grains to suppose that it has"`
}

// subject returns the facts to compile for. A minion that has a key and no facts stays unknown.
func (e *Env) subject(a showPillarArgs) (target.Facts, fn.PillarRequest) {
	facts, request := target.Facts{ID: a.Minion}, fn.PillarRequest{Saltenv: a.Saltenv, Pillarenv: a.Pillarenv}
	if m := e.Master.Roster.Get(a.Minion); m != nil {
		facts.Grains = m.Grains
		request.Saltenv, request.Pillarenv = cmp.Or(a.Saltenv, m.PillarEnv.GetSaltenv()), cmp.Or(a.Pillarenv, m.PillarEnv.GetPillarenv())
	} else if facts.Grains = data.MapOf("id", a.Minion, "fqdn", a.Minion); a.Minion != "*" {
		e.Notify(master.NoSuchNotice([]string{a.Minion}) + ", so it is taken to have only the grains given here")
	}
	if a.Grains.Len() > 0 {
		facts.Grains = facts.Grains.Copy()
		facts.Grains.Update(a.Grains)
	}
	return facts, request
}

func showPillar(ctx context.Context, e *Env, a showPillarArgs) (data.Value, error) {
	facts, request := e.subject(a)
	compiled, err := e.Master.CompilePillar(ctx, facts, request)
	return compiled, master.BriefForMinions(ctx, err)
}

func showTop(ctx context.Context, e *Env, a showPillarArgs) (data.Value, error) {
	facts, request := e.subject(a)
	top, err := e.Master.PillarTop(ctx, facts, request)
	return top, master.BriefForMinions(ctx, err)
}
