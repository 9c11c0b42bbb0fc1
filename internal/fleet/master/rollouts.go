package master

import (
	"context"

	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// locator returns what finds the minion that stands for an id, here or below a syndic.
func (m *Master) locator() func(id string) *roster.Minion {
	own, below := m.Roster.Snapshot(), m.tree.View()
	return func(id string) *roster.Minion { return pick(id, own, below) }
}

// rolloutFleet is the master as a rollout.Fleet.
type rolloutFleet struct{ *Master }

func (f rolloutFleet) Locator() func(string) *roster.Minion { return f.locator() }

func (f rolloutFleet) Retarget(ctx context.Context, record *wire.JobRecord) (*target.Target, error) {
	groups, err := unpackGroups(record.GetRollout().GetNodegroups())
	if err != nil {
		return nil, err
	}
	r, err := f.resolve(ctx, record.GetTarget().Spec(), query{groups: groups, presence: true})
	if err != nil {
		return nil, err
	}
	return r.Target, nil
}

func (f rolloutFleet) AwaitPillars(ctx context.Context, ids []string) error {
	f.pillars.await(ctx, ids...)
	return ctx.Err()
}

func (f rolloutFleet) Runs() (own string, others []string) {
	if f.member == nil {
		return "", nil
	}
	return f.member.run(), f.member.node.Runs()
}

func (f rolloutFleet) CancelAt(ctx context.Context, run, jid, user string) error {
	_, err := f.member.node.Ask(ctx, run, &wire.Errand{Task: &wire.Errand_Cancel{Cancel: &wire.Cancel{Jid: jid, User: user}}})
	return err
}
