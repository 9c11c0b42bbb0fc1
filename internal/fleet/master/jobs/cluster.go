package jobs

import (
	"cmp"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// In a cluster, the member that starts a job records it and hands it over to those that hold its
// minions' sessions. Each of them stores its own minions' outcomes, so none depends on the first
// member staying alive; that one reads them from the log for its caller.

// The log is read again after a pause that grows while nothing comes.
const minLogPause, maxLogPause = time.Millisecond, 50 * time.Millisecond

// JoinCluster makes the tracker that of a cluster's member, which has a number of its own below
// members. running asks the other members for Running. Call it before the first job.
func (t *Tracker) JoinCluster(number, members int, running func(jid string) []string) {
	t.jids.member, t.jids.members, t.runningElsewhere = int64(number), int64(members), running
}

func (t *Tracker) inCluster() bool { return t.runningElsewhere != nil }

// Adopt sends a job that another member has recorded to some of its minions, which are connected here.
func (t *Tracker) Adopt(jid string, ids []string, matcher *target.Target, timeout time.Duration) error {
	record, err := t.store.Find(jid)
	if record == nil {
		return cmp.Or(err, ErrNoSuchJob)
	}
	checks := t.check(ids, matcher, matcher.ReadsGrains()) // Outside the lock: a regex may be slow.

	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.jobs[jid]
	if j == nil {
		j = &job{members: make([]member, len(record.GetMinions()))}
		for i := range j.members {
			j.members[i].phase = lost // Such a minion may yet come here with its return.
		}
		t.jobs[jid] = j
	}
	j.record, j.target, j.timeout = record, matcher, timeout
	now := time.Now()
	for n, id := range ids {
		i, found := slices.BinarySearch(record.GetMinions(), id)
		if !found || j.members[i].phase != lost {
			continue
		}
		t.begin(j, i, checks[n], false, now)
		t.dispatch(j, i, now)
	}
	t.retire(j)
	return nil
}

// begin starts, or starts again, the life of a member that this master did not await.
func (t *Tracker) begin(j *job, i int, check recheck, repeat bool, now time.Time) {
	j.open++
	m := &j.members[i]
	m.life, m.grainsHash = life{checked: check.grainsHash != nil, repeat: repeat}, check.grainsHash
	m.relay, m.handedOver = nil, false
	if session := t.current(j.record, i).Session; check.ruledOut && (!repeat || session == nil || !session.Running(j.record.GetJid())) {
		m.phase, m.checked = sent, true
		t.apply(j, i, matchesNoMore, now, report{})
	}
}

type recheck struct {
	ruledOut   bool
	grainsHash []byte
}

// check matches again, on this member's facts: no other has newer ones of its own minions.
func (t *Tracker) check(ids []string, matcher *target.Target, needed bool) []recheck {
	checks := make([]recheck, len(ids))
	for i, id := range ids {
		if m := t.roster.Get(id); m != nil && needed {
			if checks[i].ruledOut = matcher.Match(m.Facts) != target.Yes; matcher.ReadsGrains() {
				checks[i].grainsHash = m.GrainsHash
			}
		}
	}
	return checks
}

func (j *job) awaitsMembers() bool {
	return slices.ContainsFunc(j.members, func(m member) bool { return m.handedOver && !m.phase.final() })
}

// awaitMembers has the log read for as long as other members owe outcomes.
func (t *Tracker) awaitMembers(j *job) {
	if t.inCluster() && !j.following && j.awaitsMembers() {
		j.following = true
		go t.followLog(j)
	}
}

// followLog ends with the last outcome that other members owe. One that stops owes none: see RelayEnded.
func (t *Tracker) followLog(j *job) {
	for pause, waiting := minLogPause, true; waiting; {
		time.Sleep(pause)
		pause = min(pause+pause/4, maxLogPause)
		if count, _ := t.readLog(j); count > 0 { // After a fault it goes on from the same place.
			pause = minLogPause
		}
		t.mu.Lock()
		waiting = j.awaitsMembers()
		j.following = waiting
		t.mu.Unlock()
	}
}

// readLog takes in the outcomes that other members have stored, and returns how many it read.
func (t *Tracker) readLog(j *job) (int, error) {
	j.reading.Lock()
	defer j.reading.Unlock()
	t.mu.Lock()
	if j.tail == nil {
		j.tail = t.store.Tail(j.record.GetJid())
	}
	t.mu.Unlock()
	outcomes, err := j.tail.Next()

	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, outcome := range outcomes {
		if i, found := slices.BinarySearch(j.record.GetMinions(), outcome.GetId()); found && j.members[i].mayBeLogged() {
			t.takeLogged(j, i, outcome, now)
		}
	}
	t.retire(j)
	return len(outcomes), err
}

func (t *Tracker) takeLogged(j *job, i int, outcome *wire.Outcome, now time.Time) {
	switch m := &j.members[i]; {
	case !outcome.GetKind().Final():
		t.apply(j, i, released, now, report{})
	case m.isDormant():
		m.phase, m.stored = phaseOf(outcome.GetKind()), true
	default:
		e, r := eventOf(outcome)
		r.logged = true
		t.apply(j, i, e, now, r)
	}
}

func (m *member) mayBeLogged() bool { return m.handedOver || m.phase == lost || m.isDormant() }

// checkLog keeps a return from being stored twice, when a member stored it but did not live to say so.
func (t *Tracker) checkLog(jid, id string, key []byte) error {
	var doubtful *job
	if t.inCluster() {
		t.withMember(jid, id, key, func(j *job, i int) {
			if j.members[i].mayBeLogged() {
				doubtful = j
			}
		})
	}
	if doubtful == nil {
		return nil
	}
	err := t.store.CatchUp()
	if err == nil {
		_, err = t.readLog(doubtful)
	}
	return err
}

// Running returns the minions of a job from which this master still awaits, or is storing, an outcome.
func (t *Tracker) Running(jid string) []string {
	return append(t.runningFromBefore(jid), t.awaited(jid)...)
}

func (t *Tracker) runningFromBefore(jid string) (ids []string) {
	for _, m := range t.roster.Snapshot().Minions {
		if m.Session != nil && m.Session.Running(jid) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

func (t *Tracker) awaited(jid string) (ids []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.jobs[jid]; j != nil {
		for i, m := range j.members {
			if !m.phase.final() || m.writes > 0 {
				ids = append(ids, j.record.GetMinions()[i])
			}
		}
		return ids
	}
	return slices.Clone(t.inHand[jid])
}

func (t *Tracker) runningAnywhere(jid string) map[string]bool {
	ids, running := t.awaited(jid), map[string]bool{}
	if _, wellFormed := StartTime(jid); wellFormed && t.inCluster() {
		ids = append(ids, t.runningElsewhere(jid)...)
	}
	for _, id := range ids {
		running[id] = true
	}
	return running
}
