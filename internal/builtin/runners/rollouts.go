package runners

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerRollouts(r *fn.Registry) {
	add(r, "jobs.cancel", "Stop a rollout from starting on more minions, and name those that it never reached and those that still run it.", cancelRollout)
}

func cancelRollout(ctx context.Context, e *Env, a jidArgs) (data.Value, error) {
	if err := e.Master.AuthorizeWhole(ctx, a.JID, "cancel"); err != nil {
		return nil, err
	}
	if err := e.Master.Rollouts.Cancel(ctx, a.JID, master.AskerOf(ctx).User); err != nil {
		return nil, err
	}
	e.Master.Audit.Add(&wire.AuditEntry{Kind: audit.Cancel, User: master.AskerOf(ctx).User, Jid: a.JID})
	_, outcomes, err := e.Master.Lookup(ctx, a.JID)
	ids := idsByKind(outcomes)
	return data.MapOf("not started", data.ListOf(ids[wire.Outcome_NOT_STARTED]...), "running", data.ListOf(ids[wire.Outcome_RUNNING]...)), err
}
