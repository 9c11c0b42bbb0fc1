package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// acknowledgedPoll is about when a minion acknowledges a job that it has not finished.
const acknowledgedPoll = 30 * time.Millisecond

// AwaitAcknowledged returns when each minion of a job that was sent from here has acknowledged it or has an outcome.
func (t *Tracker) AwaitAcknowledged(ctx context.Context, jid string) error {
	for pause := acknowledgedPoll; ; pause = min(2*pause, 8*acknowledgedPoll) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		t.mu.Lock()
		j := t.jobs[jid]
		awaited := j != nil && slices.ContainsFunc(j.members, func(m member) bool { return m.phase == unsent || m.phase == sent })
		t.mu.Unlock()
		if !awaited {
			return nil
		}
	}
}

// mayLack reports whether a minion with this stored outcome may never have had the job. If it has, it
// still remembers the jid, since nothing that it said of the job is stored.
func mayLack(outcome *wire.Outcome) bool {
	return outcome == nil || (outcome.GetKind() == wire.Outcome_LOST && (outcome.GetReason() == reasonSession || outcome.GetReason() == reasonRelay))
}

// Resend sends a job that is no rollout to those of its minions that may never have had it, because
// the master that sent it stopped. The wave needs no ids and no watch.
func (t *Tracker) Resend(w Wave) (err error) {
	if w.IDs, err = t.reopen(w.JID, nil); err != nil || len(w.IDs) == 0 {
		return err
	}
	w.Repeat = true
	_, err = t.send(w, func(string) bool { return true })
	return err
}

// AdoptResent is Resend for the minions that are connected here, when another member sends the job again.
func (t *Tracker) AdoptResent(w Wave) (err error) {
	if w.IDs, err = t.reopen(w.JID, w.IDs); err != nil {
		return err
	}
	return t.AdoptWave(w)
}

// reopen makes a job ready to be sent to those who may lack it, among some sorted ids or with nil all.
func (t *Tracker) reopen(jid string, among []string) (ids []string, err error) {
	record, outcomes, err := t.read(jid)
	if record == nil {
		return nil, err
	}
	err = t.withJob(jid, func(j *job) {
		j.record = record // With its calls.
		for i, id := range record.GetMinions() {
			_, listed := slices.BinarySearch(among, id)
			if m := &j.members[i]; (listed || among == nil) && mayLack(outcomes[i]) && m.phase == lost && m.writes == 0 {
				m.phase, ids = adrift, append(ids, id)
			}
		}
	})
	return ids, err
}
