package rollout

import (
	"errors"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// AbandonAll ends the rollouts in a store that has been restored. They may have gone on after the
// backup, so to take them up could run a job twice.
func AbandonAll(s *store.Store) error {
	listed, err := store.Load[wire.RolloutRecord](s.Rollouts)
	for jid := range listed {
		err = errors.Join(err, abandon(s.Jobs, jid), s.Rollouts.Delete(jid).Wait())
	}
	return err
}

func abandon(log *store.JobLog, jid string) error {
	job, outcomes, err := log.Read(jid)
	settled := map[string]bool{}
	for _, outcome := range outcomes {
		settled[outcome.GetId()] = settled[outcome.GetId()] || outcome.GetKind().Final()
	}
	var lost []*wire.Outcome
	for _, id := range job.GetMinions() {
		if !settled[id] {
			lost = append(lost, &wire.Outcome{Id: id, Kind: wire.Outcome_LOST, Reason: "The master was restored from a backup that was made during the rollout."})
		}
	}
	if len(lost) == 0 {
		return err
	}
	return log.Store(jid, lost)
}
