// Package jobs sends jobs to minions, and accounts for each one.
package jobs

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// Why a minion was lost.
const (
	reasonTimeout   = "It did not acknowledge the job in time."
	reasonSession   = "Its connection ended while the job was out."
	reasonRestarted = "The master stopped while the job was out."
)

// A Tracker drives the life of every job that is out.
type Tracker struct {
	store  *store.JobLog
	roster *roster.Roster
	log    *slog.Logger
	jids   jidSource

	runningElsewhere func(jid string) []string // nil for a lone master

	reviving sync.Mutex // one load from the store at a time, since a fleet's late returns share a job

	stopping atomic.Bool

	mu     sync.Mutex
	tally  tally
	jobs   map[string]*job
	inHand map[string][]string // the ids of jobs that are being recorded, or that run without being sent
}

// A job is in memory while it has a minion without an outcome, or a write under way.
type job struct {
	record  *wire.JobRecord
	target  *target.Target
	timeout time.Duration
	began   time.Time // zero unless it is being timed
	members []member  // in the order of record.Minions
	open    int       // members without an outcome
	writes  int
	timer   *time.Timer           // for the next deadline
	met     map[roster.Relay]bool // those that have had a rollout's first wave
	revived bool                  // it was loaded for late returns, and a timer will drop it

	following bool        // followLog is running
	reading   sync.Mutex  // held while tail is read, and taken before the tracker's lock
	tail      *store.Tail // of what other members store
}

type member struct {
	life
	grainsHash []byte
	watch      *Watch       // nil if no one awaits its outcome
	relay      roster.Relay // that the job went through, if any
	handedOver bool         // that relay is a member of the cluster, and stores the outcome itself
	writes     uint8        // under way: at most its outcome, why it was lost, and a late return
	stored     bool         // the last that the minion said of the job is synced
}

// NewTracker returns a tracker with no jobs out.
func NewTracker(jobLog *store.JobLog, r *roster.Roster, log *slog.Logger) *Tracker {
	return &Tracker{store: jobLog, roster: r, log: log, jobs: map[string]*job{}, inHand: map[string][]string{}}
}

// An Order is a job whose minions are resolved and authorized.
type Order struct {
	Spec    target.Spec
	Target  *target.Target
	Minions []*roster.Minion // sorted by id, with the facts that they were matched on
	NoSuch  []string
	Calls   []*wire.Call
	User    string
	Timeout time.Duration // for each minion's acknowledgement

	Followed bool
	RetryOf  string
	Rollout  *wire.Rollout // nil for a job that goes to all at once

	Nodegroups []byte // packed, for relays; empty unless the target names one

	// These are set for a job that a higher master has sent.
	JID, Origin string
	Settled     []*wire.Outcome // for the ids of the job that are not among Minions; they are not stored
}

// KeyTag ties a job to the key that held an id, so that a later holder has no part in it.
func KeyTag(key []byte) uint64 {
	if len(key) > sha256.Size { // RSA keys all start alike.
		sum := sha256.Sum256(key)
		key = sum[:]
	}
	return binary.BigEndian.Uint64(key)
}

// NewJID returns a jid that no other job has.
func (t *Tracker) NewJID() string { return t.jids.next(clock.Now()) }

func (t *Tracker) newRecord(o Order) *wire.JobRecord {
	record := &wire.JobRecord{
		Jid: o.JID, Origin: o.Origin, Target: wire.NewTarget(o.Spec), Calls: o.Calls, User: o.User, NoSuch: o.NoSuch,
		Rollout: o.Rollout, RetryOf: o.RetryOf, Followed: o.Followed,
		Minions: make([]string, len(o.Minions)), KeyTags: make([]uint64, len(o.Minions)),
	}
	if record.Jid == "" {
		record.Jid = t.NewJID()
	}
	for i, m := range o.Minions {
		record.Minions[i], record.KeyTags[i] = m.ID, KeyTag(m.Key)
	}
	return record
}

// Start records a job and then sends it. The caller must Close the watch; the job goes on regardless.
func (t *Tracker) Start(o Order) (*Watch, error) {
	j := &job{record: t.newRecord(o), target: o.Target, timeout: o.Timeout, members: make([]member, len(o.Minions)), open: len(o.Minions)}
	if o.Target.ReadsGrains() {
		for i, m := range o.Minions {
			// A minion can match without facts, as for "web* or G@a:b"; then its grains do not matter.
			j.members[i] = member{life: life{checked: m.GrainsHash != nil}, grainsHash: m.GrainsHash}
		}
	}
	j.began = time.Now()
	defer t.takeInHand(j.record)()
	if err := t.store.Record(j.record); err != nil {
		return nil, err
	}
	watch := t.NewWatch(j.record.GetJid(), len(o.Minions)+len(o.NoSuch)+len(o.Settled))
	for _, id := range o.NoSuch {
		watch.Deliver(&wire.Outcome{Id: id, Kind: wire.Outcome_NO_SUCH_MINION})
	}
	for _, outcome := range o.Settled {
		watch.Deliver(outcome)
	}
	places := make([]int, len(j.members))
	for i := range j.members {
		j.members[i].watch, places[i] = watch, i
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.jobs[watch.JID] = j
	t.tally.recorded(o)
	now := time.Now()
	t.forward(j, places, o.Minions, forwarding{nodegroups: o.Nodegroups}, now)
	for i := range j.members {
		t.dispatch(j, i, now)
	}
	t.awaitMembers(j)
	t.retire(j)
	return watch, nil
}

// RecordFinished stores a call that a minion ran on its own, and its result.
func (t *Tracker) RecordFinished(m *roster.Minion, finished *wire.FinishedCall) error {
	record := t.newRecord(Order{Spec: target.Spec{Type: "glob", Expr: m.ID}, Minions: []*roster.Minion{m}, Calls: []*wire.Call{finished.GetCall()}, User: SaltCall})
	record.Schedule, record.Metadata = wire.Clip(finished.GetSchedule(), wire.MaxName), finished.GetMetadata()
	finish, err := t.RecordUnsent(record)
	if err != nil {
		return err
	}
	return finish(finished.GetResult().Clipped())
}

// find returns the place of a minion in the job, or -1 if the job was not for that id and key.
func (j *job) find(id string, key []byte) int {
	i, found := slices.BinarySearch(j.record.GetMinions(), id)
	if !found || j.record.GetKeyTags()[i] != KeyTag(key) {
		return -1
	}
	return i
}

// current returns a member as the roster has it now; the zero Minion if its key has gone.
func (t *Tracker) current(record *wire.JobRecord, i int) *roster.Minion {
	if m := t.roster.Get(record.GetMinions()[i]); m != nil && KeyTag(m.Key) == record.GetKeyTags()[i] {
		return m
	}
	return &roster.Minion{}
}

// dispatch sends an unsent job, gives it up, or leaves it for a minion that is expected.
func (t *Tracker) dispatch(j *job, i int, now time.Time) {
	if j.members[i].away && j.members[i].phase == running {
		t.resume(j, i, t.current(j.record, i), now)
	}
	if j.members[i].phase != unsent {
		return
	}
	switch m := t.current(j.record, i); {
	case m.Session != nil && j.members[i].repeat && m.Session.Running(j.record.GetJid()):
		t.apply(j, i, started, now, report{})
	case m.Session != nil:
		t.apply(j, i, connected, now, report{session: m.Session})
	case !m.Expected:
		t.apply(j, i, absent, now, report{reason: j.members[i].whyAbsent()})
	}
}

// A report is what comes with an event.
type report struct {
	session roster.Session // where to send the job
	result  *wire.Result
	reason  string
	stored  func(error) // called once the result is synced
	logged  bool        // another member has stored it
}

// apply steps one member's life and does what it asks. It reports whether there was anything to do.
func (t *Tracker) apply(j *job, i int, e event, now time.Time, r report) bool {
	m := &j.members[i]
	if e == absent && j.record.GetRollout() != nil && t.stopping.Load() {
		return false
	}
	switch m.step(e, now, j.timeout) {
	case nothing:
		return false
	case send:
		r.session.SendJob(j.record, j.timeout, m.grainsHash)
		t.arm(j, j.timeout)
	case sendUnchecked:
		r.session.SendJob(j.record, j.timeout, nil)
	case conclude:
		j.open--
		t.tally.concluded(j, m.phase.kind(), r, now)
		t.write(j, i, r)
	case attach:
		if m.phase == returned && !r.logged {
			t.tally.late++
		}
		t.write(j, i, r)
	}
	return true
}

// write stores a member's outcome, and only then reports it.
func (t *Tracker) write(j *job, i int, r report) {
	outcome := &wire.Outcome{Id: j.record.GetMinions()[i], Kind: j.members[i].phase.kind(), Result: r.result}
	if kind := outcome.GetKind(); kind == wire.Outcome_LOST || kind == wire.Outcome_NOT_STARTED {
		outcome.Reason = cmp.Or(r.reason, reasonRestarted)
	}
	m := &j.members[i]
	if r.logged {
		m.stored = true
		m.takeWatch().Deliver(outcome)
		return
	}
	j.writes++
	m.writes++
	jid, paced := j.record.GetJid(), isPaced(j.record)
	t.store.Append(jid, outcome, func(err error) {
		t.mu.Lock()
		j.writes--
		m.writes--
		m.stored = err == nil && r.stored != nil
		watch := m.takeWatch()
		t.retire(j)
		t.mu.Unlock()
		if err != nil {
			t.log.Error("an outcome was not stored", "jid", jid, "minion", outcome.GetId(), "error", err)
			if r.result != nil {
				r.result.Notices = append(r.result.Notices, wire.Text("this return is not stored yet: "+err.Error()))
			}
		}
		if r.stored != nil {
			r.stored(err)
		}
		// By the log the minion is still released, so the rollout could yet send it the job, or end with it running.
		if err != nil && watch != nil && r.result == nil && paced {
			watch.Abandon(err)
			return
		}
		watch.Deliver(outcome)
	})
}

// takeWatch returns who is to be told of the member's outcome, once.
func (m *member) takeWatch() (w *Watch) {
	w, m.watch = m.watch, nil
	return w
}

// arm sets the job's timer, unless it is already set, and so for an earlier deadline.
func (t *Tracker) arm(j *job, after time.Duration) {
	if j.timer != nil {
		return
	}
	j.timer = time.AfterFunc(after, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		j.timer = nil
		now := time.Now()
		var next time.Time
		for i := range j.members {
			t.apply(j, i, timePassed, now, report{reason: reasonTimeout})
			if m := j.members[i]; m.phase == sent && (next.IsZero() || m.deadline.Before(next)) {
				next = m.deadline
			}
		}
		if !next.IsZero() {
			t.arm(j, next.Sub(now))
		}
	})
}

// retire drops a job once the store has all that there is to know about it.
func (t *Tracker) retire(j *job) {
	if j.open > 0 || j.writes > 0 || j.revived || t.jobs[j.record.GetJid()] != j {
		return
	}
	if j.timer != nil {
		j.timer.Stop()
	}
	delete(t.jobs, j.record.GetJid())
}
