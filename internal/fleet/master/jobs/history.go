package jobs

import (
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/store"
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
	return record, latestOutcomes(record, log), nil
}

// latestOutcomes returns, for each of a job's minions, the entry of its log that stands.
func latestOutcomes(record *wire.JobRecord, log []*wire.Outcome) []*wire.Outcome {
	outcomes := make([]*wire.Outcome, len(record.GetMinions()))
	for _, outcome := range log {
		i, found := slices.BinarySearch(record.GetMinions(), outcome.GetId())
		if found && outcomes[i].GetKind() != wire.Outcome_RETURNED && (outcome.GetKind().Final() || outcomes[i] == nil) {
			outcomes[i] = outcome
		}
	}
	return outcomes
}

// Lookup returns a job and one outcome for each id that it targeted. The job is nil if there is none.
func (t *Tracker) Lookup(jid string) (*wire.JobRecord, []*wire.Outcome, error) {
	// Asked before reading: a job that ends meanwhile must not look abandoned.
	running := t.runningAnywhere(jid)

	record, outcomes, err := t.read(jid)
	return record, t.account(record, outcomes, running), err
}

// account completes the stored outcomes of a job, given the minions that are awaited.
func (t *Tracker) account(record *wire.JobRecord, outcomes []*wire.Outcome, running map[string]bool) []*wire.Outcome {
	jid := record.GetJid()
	paced := isPaced(record)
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
	return outcomes
}

// An Ending is how a job that is no longer under way has ended.
type Ending struct {
	Record   *wire.JobRecord // nil if there is no such job
	Outcomes []*wire.Outcome // without the values that were returned

	// Its last write to the job log.
	Position uint64
	Time     time.Time
}

// Ending reads this master's replica as it is, and never holds more than one return in memory.
func (t *Tracker) Ending(jid string) (Ending, error) {
	tail := t.store.Tail(jid)
	var log []*wire.Outcome
	err := tail.Each(func(outcome *wire.Outcome) {
		outcome.Result = &wire.Result{Retcode: outcome.GetResult().GetRetcode()}
		log = append(log, outcome)
	})
	return Ending{Record: tail.Job, Outcomes: t.account(tail.Job, latestOutcomes(tail.Job, log), nil), Position: tail.Position, Time: tail.Time}, err
}

// Latest visits stored jobs from the latest backwards, or from the one before a jid, until visit returns false.
func (t *Tracker) Latest(before string, visit func(store.StoredJob) bool) error {
	return t.store.Latest(before, visit)
}
