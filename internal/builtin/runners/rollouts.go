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
	add(r, "jobs.cancel", "Stop a rollout or an orchestration from going further, and name the minions that it never reached or that still run it.", cancelRollout)
}

func cancelRollout(ctx context.Context, e *Env, a jidArgs) (data.Value, error) {
	if err := e.Master.AuthorizeWhole(ctx, a.JID, "cancel"); err != nil {
		return nil, err
	}
	user := master.AskerOf(ctx).User
	if !e.Master.CancelRunner(a.JID, user) {
		if err := e.Master.Rollouts.Cancel(ctx, a.JID, user); err != nil {
			return nil, err
		}
	}
	e.Master.Audit.Add(&wire.AuditEntry{Kind: audit.Cancel, User: user, Jid: a.JID})
	_, outcomes, err := e.Master.Lookup(ctx, a.JID)
	ids := idsByKind(outcomes)
	return data.MapOf("not started", data.ListOf(ids[wire.Outcome_NOT_STARTED]...), "running", data.ListOf(ids[wire.Outcome_RUNNING]...)), err
}
