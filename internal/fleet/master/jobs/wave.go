package jobs

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// A rollout is recorded whole, and sent in waves. Each minion's release is synced before it is sent
// the job, so after a crash the log tells who cannot have run it. One that may have is sent it again,
// which is safe: a minion remembers a jid at least until its return is stored.

// ErrNoSuchJob reports a job that was never recorded, or has expired.
var ErrNoSuchJob = errors.New("the job is not recorded")

func (m *member) isDormant() bool { return m.phase == held || m.phase == adrift }

// isPaced reports whether a job is a rollout that this master drives, and so goes on after a restart.
func isPaced(record *wire.JobRecord) bool {
	return record.GetRollout() != nil && record.GetOrigin() == ""
}

// Hold records a job with a Rollout, and sends it to no one.
func (t *Tracker) Hold(o Order) (*wire.JobRecord, error) {
	record := t.newRecord(o)
	if err := t.store.Record(record); err != nil {
		return record, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tally.recorded(o)
	return record, nil
}

// HoldFor is Hold for a higher master's job, whose minions need not be known here.
func (t *Tracker) HoldFor(o Order, ids []string, keyTags []uint64) error {
	record := t.newRecord(o)
	record.Minions, record.KeyTags = ids, keyTags
	return t.store.Record(record)
}

// Recorded returns a job's record, or nil.
func (t *Tracker) Recorded(jid string) (record *wire.JobRecord, err error) {
	if _, wellFormed := StartTime(jid); !wellFormed {
		return nil, nil
	}
	t.mu.Lock()
	if j := t.jobs[jid]; j != nil {
		record = j.record
	}
	t.mu.Unlock()
	if len(record.GetCalls()) > 0 { // A job that was revived has let go of them.
		return record, nil
	}
	return t.store.Find(jid)
}

// Stopping keeps rollouts from giving up their minions as the master ends its sessions. They go on at its next start.
func (t *Tracker) Stopping() { t.stopping.Store(true) }

// A Wave is some minions of a held job.
type Wave struct {
	JID        string
	IDs        []string // sorted
	Target     *target.Target
	Nodegroups []byte
	Timeout    time.Duration
	Repeat     bool // they may have been sent the job before, even if this master has not seen that

	Locate func(id string) *roster.Minion // nil for an id that no minion has
	Watch  *Watch                         // gets one outcome for each id
}

// withJob calls visit under the lock, with a job that it loads if need be.
func (t *Tracker) withJob(jid string, visit func(*job)) error {
	for {
		t.mu.Lock()
		j := t.jobs[jid]
		if j != nil {
			visit(j)
			t.retire(j)
		}
		if t.mu.Unlock(); j != nil {
			return nil
		}
		if exists, err := t.revive(jid); !exists {
			return cmp.Or(err, ErrNoSuchJob)
		}
	}
}

// Release sends a held job to the minions of a wave that its target still matches.
func (t *Tracker) Release(w Wave) error {
	// The job is loaded first, or it would take these marks for those of an earlier release.
	repeats := map[string]bool{}
	err := t.withJob(w.JID, func(j *job) {
		for _, id := range w.IDs {
			if i, found := slices.BinarySearch(j.record.GetMinions(), id); found && (w.Repeat || j.members[i].phase != held) {
				repeats[id] = true
			}
		}
	})
	marks := make([]*wire.Outcome, len(w.IDs))
	for n, id := range w.IDs {
		marks[n] = &wire.Outcome{Id: id, Kind: wire.Outcome_RUNNING}
	}
	if err == nil {
		err = t.store.Store(w.JID, marks)
	}
	if err != nil {
		return err
	}
	w.Repeat = w.Repeat || len(repeats) > 0
	concluded, err := t.send(w, func(id string) bool { return repeats[id] })
	if len(concluded) > 0 {
		t.retell(w, concluded)
	}
	return err
}

// AdoptWave is Release for a wave that another member has marked, and whose outcomes it reads from the log.
func (t *Tracker) AdoptWave(w Wave) error {
	w.Locate = func(string) *roster.Minion { return nil }
	_, err := t.send(w, func(string) bool { return w.Repeat })
	return err
}

// send returns the ids that have had their outcomes already.
func (t *Tracker) send(w Wave, isRepeat func(id string) bool) (concluded []string, err error) {
	checks := t.check(w.IDs, w.Target, w.Target.ReadsGrains() || w.Target.ReadsPillar()) // Outside the lock: a regex may be slow.
	err = t.withJob(w.JID, func(j *job) {
		j.target, j.timeout = w.Target, w.Timeout
		now := time.Now()
		var places, relayed []int
		var minions []*roster.Minion
		for n, id := range w.IDs {
			i, found := slices.BinarySearch(j.record.GetMinions(), id)
			if !found {
				w.Watch.Deliver(&wire.Outcome{Id: id, Kind: wire.Outcome_NOT_CONNECTED})
				continue
			}
			m := &j.members[i]
			if !m.isDormant() && m.phase.final() && m.writes == 0 {
				concluded = append(concluded, id)
				continue
			}
			if m.watch = cmp.Or(w.Watch, m.watch); !m.isDormant() {
				continue
			}
			at := w.Locate(id)
			if at != nil && at.Via != "" {
				checks[n] = recheck{} // Its own master has its facts.
			}
			t.begin(j, i, checks[n], isRepeat(id), now)
			if places = append(places, i); m.phase == unsent && at != nil && KeyTag(at.Key) == j.record.GetKeyTags()[i] {
				relayed, minions = append(relayed, i), append(minions, at)
			}
		}
		t.forward(j, relayed, minions, forwarding{w.Nodegroups, w.Repeat, w.Locate}, now)
		for _, i := range places {
			t.dispatch(j, i, now)
		}
		t.awaitMembers(j)
	})
	return concluded, err
}

// retell gives a wave's watch the stored outcomes of some minions.
func (t *Tracker) retell(w Wave, ids []string) {
	record, outcomes, _ := t.read(w.JID) // What cannot be read is lost.
	for _, id := range ids {
		if i, found := slices.BinarySearch(record.GetMinions(), id); found && outcomes[i].GetKind().Final() {
			w.Watch.Deliver(outcomes[i])
		} else {
			outcome := &wire.Outcome{Id: id, Kind: wire.Outcome_LOST, Reason: "Its outcome could not be stored."}
			t.store.Append(w.JID, outcome, func(error) { w.Watch.Deliver(outcome) })
		}
	}
}

// Settle ends a held job for minions that it was never sent to, and returns when that is synced.
func (t *Tracker) Settle(jid string, outcomes []*wire.Outcome) error {
	if err := t.store.Store(jid, outcomes); err != nil {
		return err
	}
	return t.withJob(jid, func(j *job) {
		for _, outcome := range outcomes {
			if i, found := slices.BinarySearch(j.record.GetMinions(), outcome.GetId()); found && j.members[i].phase == held {
				j.members[i].phase = phaseOf(outcome.GetKind())
			}
			t.tally.outcomes[phaseOf(outcome.GetKind()).kind()]++
		}
	})
}

// Progress returns a held job, and for each of its minions what is stored: nothing, RUNNING once it
// was released, or its outcome. The job is nil if there is none.
func (t *Tracker) Progress(jid string) (*wire.JobRecord, []*wire.Outcome, error) { return t.read(jid) }
