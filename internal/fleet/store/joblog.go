package store

import (
	"cmp"
	"math"
	"os"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	jobsPrefix     = "jobs."
	recordPrefix   = jobsPrefix + "record."
	outcomesPrefix = jobsPrefix + "outcomes."

	endOfLog = math.MaxUint64
)

// A JobLog holds jobs and their outcomes. Its callers must pass well-formed jids.
//
// A job has two subjects, however many minions it has. Each is read as the concatenation of its
// messages, so a message can hold many outcomes, or a part of a large one.
type JobLog struct {
	writer   *writer
	limit    Limit
	used     atomic.Int64 // bytes, as last measured and with what this master has added since
	queued   atomic.Int64 // bytes that a measurement may not show yet
	overflow chan struct{}
}

// Record stores a new job, and returns when it is synced.
func (l *JobLog) Record(job *wire.JobRecord) error {
	payload, err := encodeRecord(job)
	if err != nil {
		return err
	}
	p, done := NewPending()
	l.add(recordPrefix+job.GetJid(), payload, done)
	return p.Wait()
}

// Append queues an outcome, and calls done from another goroutine when it is synced or has failed.
// It does not block: whoever brings large outcomes calls WaitForRoom first.
func (l *JobLog) Append(jid string, outcome *wire.Outcome, done func(error)) {
	l.appendAll(jid, []*wire.Outcome{outcome}, done)
}

// Store returns when some outcomes, and all that was queued before them, are synced.
func (l *JobLog) Store(jid string, outcomes []*wire.Outcome) error {
	p, done := NewPending()
	l.appendAll(jid, outcomes, done)
	return p.Wait()
}

func (l *JobLog) appendAll(jid string, outcomes []*wire.Outcome, done func(error)) {
	payload, err := proto.Marshal(&wire.OutcomeLog{Outcomes: l.fit(outcomes)})
	if err != nil {
		go done(err)
		return
	}
	l.add(outcomesPrefix+jid, payload, done)
}

// Scratch returns a file with no name, on the store's disk.
func (l *JobLog) Scratch() (*os.File, error) {
	f, err := os.CreateTemp(l.writer.store.dir, "scratch")
	if err == nil {
		_ = os.Remove(f.Name()) // It was just made, in a folder of our own.
	}
	return f, err
}

// WaitForRoom blocks while the disk is far behind.
func (l *JobLog) WaitForRoom() { l.writer.waitForRoom() }

// Read returns a job and its outcomes, oldest first. The job is nil if there is none.
func (l *JobLog) Read(jid string) (*wire.JobRecord, []*wire.Outcome, error) {
	if err := l.writer.catchUp(); err != nil {
		return nil, nil, err
	}
	tail := l.Tail(jid)
	outcomes, err := tail.Next()
	if err != nil || tail.Job == nil {
		return nil, nil, err
	}
	// The record is removed first, so if it is still here, no outcome had gone when it was read.
	if job, err := l.Peek(jid); job == nil {
		return nil, nil, err
	}
	return tail.Job, outcomes, nil
}

// Find returns a job without its outcomes, or nil if there is none.
func (l *JobLog) Find(jid string) (*wire.JobRecord, error) {
	// A record never changes, so only its absence could be out of date.
	if job, _ := l.Peek(jid); job != nil {
		return job, nil
	}
	if err := l.writer.catchUp(); err != nil {
		return nil, err
	}
	return l.Peek(jid)
}

// Has reports whether a job is stored.
func (l *JobLog) Has(jid string) (bool, error) {
	job, err := l.Find(jid)
	return job != nil, err
}

// CatchUp returns when this master's replica has all that any member had stored before the call.
func (l *JobLog) CatchUp() error { return l.writer.catchUp() }

// A Tail reads a job's outcomes as they reach this master's replica, whoever stores them.
type Tail struct {
	Job *wire.JobRecord // nil until it has been found

	// The last write that has been read.
	Position uint64
	Time     time.Time

	log    *JobLog
	jid    string
	unread []byte
}

// Tail starts at a job's first outcome.
func (l *JobLog) Tail(jid string) *Tail { return &Tail{log: l, jid: jid} }

// Next returns the outcomes that have come since the last call. It does not wait for any.
func (t *Tail) Next() (outcomes []*wire.Outcome, err error) {
	err = t.Each(func(outcome *wire.Outcome) { outcomes = append(outcomes, outcome) })
	return outcomes, err
}

// wholeOutcomes returns how many bytes of a log hold whole outcomes. The rest of a large one may be yet to come.
func wholeOutcomes(log []byte) (whole int) {
	for size := 0; size >= 0; _, _, size = protowire.ConsumeField(log[whole:]) {
		whole += size
	}
	return whole
}

// Each is Next for a caller that need not have them all in memory.
func (t *Tail) Each(visit func(*wire.Outcome)) error {
	if t.Job == nil {
		// What is before the record could only be the remains of an earlier job with its jid.
		job, err := t.log.record(t.jid)
		if job.JobRecord == nil {
			return err
		}
		t.Job, t.Position, t.Time = job.JobRecord, job.sequence, job.Stored
	}
	var damage error
	err := t.log.writer.scanSubject(t.Position+1, outcomesPrefix+t.jid, func(m *message) error {
		t.Position, t.Time, t.unread = m.Sequence, m.Time, append(t.unread, m.Data...)
		whole := wholeOutcomes(t.unread)
		var log wire.OutcomeLog
		damage = cmp.Or(damage, proto.Unmarshal(t.unread[:whole], &log))
		t.unread = t.unread[whole:]
		for _, outcome := range log.GetOutcomes() {
			visit(outcome)
		}
		return nil
	})
	return cmp.Or(damage, err)
}
