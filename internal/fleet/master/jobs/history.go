package jobs

import (
	"slices"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// read returns a stored job and each minion's outcome, in the order of its Minions.
// An outcome is nil if none is stored, RUNNING if a rollout has only released the minion, and the job is nil if there is none.
func (t *Tracker) read(jid string) (*wire.JobRecord, []*wire.Outcome, error) {
	if _, wellFormed := StartTime(jid); !wellFormed {
		return nil, nil, nil
	}
	record, log, err := t.store.Read(jid)
	if err != nil || record == nil {
		return nil, nil, err
	}
	outcomes := make([]*wire.Outcome, len(record.GetMinions()))
	for _, outcome := range log {
		i, found := slices.BinarySearch(record.GetMinions(), outcome.GetId())
		if found && outcomes[i].GetKind() != wire.Outcome_RETURNED && (outcome.GetKind().Final() || outcomes[i] == nil) {
			outcomes[i] = outcome
		}
	}
	return record, outcomes, nil
}

// Lookup returns a job and one outcome for each id that it targeted. The job is nil if there is none.
func (t *Tracker) Lookup(jid string) (*wire.JobRecord, []*wire.Outcome, error) {
	// Asked before reading: a job that ends meanwhile must not look abandoned.
	running := t.runningAnywhere(jid)

	record, outcomes, err := t.read(jid)
	paced := record.GetRollout() != nil && record.GetOrigin() == "" // It goes on after a restart.
	for i, outcome := range outcomes {
		id, kind := record.GetMinions()[i], outcome.GetKind()
		if kind.Final() && kind != wire.Outcome_LOST {
			continue
		}
		session := t.current(record, i).Session
		switch {
		case (running[id] && !kind.Final()) || (t.inCluster() && running[id]) || (session != nil && session.Running(jid)):
			outcomes[i] = &wire.Outcome{Id: id, Kind: wire.Outcome_RUNNING}
		case outcome == nil && paced:
			outcomes[i] = &wire.Outcome{Id: id, Kind: wire.Outcome_WAITING}
		case outcome == nil && record.GetRollout() != nil:
			outcomes[i] = &wire.Outcome{Id: id, Kind: wire.Outcome_NOT_STARTED, Reason: "The higher master has not sent it."}
		case !kind.Final() && !paced:
			outcomes[i] = &wire.Outcome{Id: id, Kind: wire.Outcome_LOST, Reason: reasonRestarted}
		}
	}
	for _, id := range record.GetNoSuch() {
		outcomes = append(outcomes, &wire.Outcome{Id: id, Kind: wire.Outcome_NO_SUCH_MINION})
	}
	return record, outcomes, err
}

// Each visits every stored job, oldest first.
func (t *Tracker) Each(visit func(*wire.JobRecord)) error { return t.store.Each(visit) }
