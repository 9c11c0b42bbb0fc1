package jobs

import (
	"errors"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// reviveFor is how long a job that was loaded for a late return stays in memory for the next.
const reviveFor = 30 * time.Second

// Dispatch looks again at jobs that wait for an expected minion. Call it when the grace ends,
// and when keys have been removed.
func (t *Tracker) Dispatch() {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, j := range t.jobs {
		for i := range j.members {
			t.dispatch(j, i, now)
		}
	}
}

// Connected sends a minion the jobs that waited for it. Call it after the roster has its session.
func (t *Tracker) Connected(id string, key []byte) {
	t.eachJobOf(id, key, t.dispatch)
}

// Disconnected concludes a minion's jobs. Call it after the roster has dropped its session, and
// before it can have another.
func (t *Tracker) Disconnected(id string, key []byte) {
	t.eachJobOf(id, key, func(j *job, i int, now time.Time) {
		if j.members[i].relay == nil {
			t.apply(j, i, absent, now, report{reason: reasonSession})
		}
	})
}

func (t *Tracker) eachJobOf(id string, key []byte, visit func(*job, int, time.Time)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, j := range t.jobs {
		if i := j.find(id, key); i >= 0 {
			visit(j, i, now)
		}
	}
}

// withMember calls visit, under the lock, if the job is in memory and the minion is part of it.
// It reports whether the job is in memory.
func (t *Tracker) withMember(jid, id string, key []byte, visit func(*job, int)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.jobs[jid]
	if j != nil {
		if i := j.find(id, key); i >= 0 {
			visit(j, i)
		}
	}
	return j != nil
}

// Started notes a minion's acknowledgement.
func (t *Tracker) Started(jid, id string, key []byte) {
	t.withMember(jid, id, key, func(j *job, i int) { t.apply(j, i, started, time.Now(), report{}) })
}

// ReadsPillar reports whether a job is out whose target reads pillar.
func (t *Tracker) ReadsPillar(jid string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.jobs[jid]
	return j != nil && j.target != nil && j.target.ReadsPillar()
}

// Stale decides again about a minion that did not run a job because its grains had changed.
// Call it after the roster has the new ones.
func (t *Tracker) Stale(jid, id string, key []byte) {
	var matcher *target.Target
	t.withMember(jid, id, key, func(j *job, _ int) { matcher = j.target })
	m := t.roster.Get(id)
	if matcher == nil || m == nil || m.Session == nil {
		return
	}
	verdict := matchesNoMore
	if matcher.Match(m.Facts) == target.Yes { // Outside the lock: a regex may be slow.
		verdict = stillMatches
	}
	t.withMember(jid, id, key, func(j *job, i int) { t.apply(j, i, verdict, time.Now(), report{session: m.Session}) })
}

// Return takes a minion's return, and calls stored when the minion need not keep it any longer,
// or with an error if it must send it again. A return for a job that was not sent to that id and
// key is dropped.
func (t *Tracker) Return(id string, key []byte, ret *wire.Return, stored func(error)) {
	t.store.WaitForRoom()
	if err := t.checkLog(ret.GetJid(), id, key); err != nil {
		stored(err)
		return
	}
	var queued bool
	var err error
	take := func(j *job, i int) { queued, err = t.take(j, i, ret, stored) }
	for exists := true; exists && !t.withMember(ret.GetJid(), id, key, take); {
		exists, err = t.revive(ret.GetJid()) // It may be dropped again before the next look.
	}
	if !queued {
		stored(err)
	}
}

var errStoring = errors.New("an earlier report is still being stored")

// take reports whether it queued a write, which will call stored.
func (t *Tracker) take(j *job, i int, ret *wire.Return, stored func(error)) (queued bool, err error) {
	r := report{result: ret.GetResult(), reason: ret.GetUnfinished(), stored: stored}
	e, repeats := finished, returned
	if r.result == nil {
		e, repeats = unfinished, lost
	}
	switch m := &j.members[i]; {
	case t.apply(j, i, e, time.Now(), r):
		return true, nil
	case m.writes > 0:
		return false, errStoring
	case m.phase == repeats && !m.stored: // The first write failed, or a lost minion now says why.
		t.write(j, i, r)
		return true, nil
	}
	return false, nil
}

// revive brings a concluded job back from the store, if it is there.
func (t *Tracker) revive(jid string) (exists bool, err error) {
	t.reviving.Lock()
	defer t.reviving.Unlock()
	t.mu.Lock()
	present := t.jobs[jid] != nil
	t.mu.Unlock()
	if present {
		return true, nil
	}
	record, outcomes, err := t.read(jid)
	if record == nil {
		return false, err
	}
	if record.GetRollout() == nil {
		record.Calls = nil // They may be large, and will not be sent again.
	}
	j := &job{record: record, members: make([]member, len(outcomes)), revived: true}
	for i, outcome := range outcomes {
		p := phaseOf(outcome.GetKind())
		if record.GetRollout() != nil && outcome == nil {
			p = held
		} else if record.GetRollout() != nil && !outcome.GetKind().Final() {
			p = adrift
		}
		j.members[i] = member{life: life{phase: p}, stored: p == returned}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jobs[jid] != nil {
		return true, nil // It was only just recorded, and Start has got there first.
	}
	t.jobs[jid] = j
	time.AfterFunc(reviveFor, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		j.revived = false
		t.retire(j)
	})
	return true, nil
}
