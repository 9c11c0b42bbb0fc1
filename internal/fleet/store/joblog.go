package store

import (
	"cmp"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	jobsPrefix     = "jobs."
	recordPrefix   = jobsPrefix + "record."
	outcomesPrefix = jobsPrefix + "outcomes."
)

// A JobLog holds jobs and their outcomes. Its callers must pass well-formed jids.
//
// A job has two subjects, however many minions it has. Each is read as the concatenation of its
// messages, so a message can hold many outcomes, or a part of a large one.
type JobLog struct{ writer *writer }

// Record stores a new job, and returns when it is synced.
func (l *JobLog) Record(job *wire.JobRecord) error {
	payload, err := proto.Marshal(job)
	if err != nil {
		return err
	}
	return l.writer.start(recordPrefix+job.GetJid(), payload).Wait()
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
	payload, err := proto.Marshal(&wire.OutcomeLog{Outcomes: outcomes})
	if err != nil {
		go done(err)
		return
	}
	l.writer.enqueue(write{subject: outcomesPrefix + jid, payload: payload, done: done})
}

// WaitForRoom blocks while the disk is far behind.
func (l *JobLog) WaitForRoom() { l.writer.waitForRoom() }

// Read returns a job and its outcomes, oldest first. The job is nil if there is none.
func (l *JobLog) Read(jid string) (*wire.JobRecord, []*wire.Outcome, error) {
	if err := l.writer.catchUp(); err != nil {
		return nil, nil, err
	}
	var packed []byte
	err := l.writer.scan(outcomesPrefix+jid, func(_ string, payload []byte) error {
		packed = append(packed, payload...)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	// The record expires first, so if it is still here, no outcome had expired when it was read.
	job, err := l.record(jid)
	if job == nil {
		return nil, nil, err
	}
	var log wire.OutcomeLog
	err = proto.Unmarshal(packed, &log)
	return job, log.GetOutcomes(), err
}

// Each visits every job, oldest first.
func (l *JobLog) Each(visit func(*wire.JobRecord)) error {
	if err := l.writer.catchUp(); err != nil {
		return err
	}
	return l.records(recordPrefix+"*", visit)
}

func (l *JobLog) record(jid string) (job *wire.JobRecord, err error) {
	if err = l.records(recordPrefix+jid, func(found *wire.JobRecord) { job = found }); err != nil {
		return nil, err
	}
	return job, nil
}

func (l *JobLog) records(filter string, visit func(*wire.JobRecord)) error {
	var subject string
	var packed []byte
	flush := func() {
		// A large record that is half expired does not decode to its own jid.
		job := &wire.JobRecord{}
		if proto.Unmarshal(packed, job) == nil && recordPrefix+job.GetJid() == subject {
			visit(job)
		}
	}
	err := l.writer.scan(filter, func(next string, payload []byte) error {
		if next != subject {
			flush()
			subject, packed = next, packed[:0]
		}
		packed = append(packed, payload...)
		return nil
	})
	flush()
	return err
}

// Find returns a job without its outcomes, or nil if there is none.
func (l *JobLog) Find(jid string) (*wire.JobRecord, error) {
	// A record never changes, so only its absence could be out of date.
	if job, _ := l.record(jid); job != nil {
		return job, nil
	}
	if err := l.writer.catchUp(); err != nil {
		return nil, err
	}
	return l.record(jid)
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
	writer  *writer
	subject string
	last    uint64
	unread  []byte
}

// Tail starts at a job's first outcome.
func (l *JobLog) Tail(jid string) *Tail {
	return &Tail{writer: l.writer, subject: outcomesPrefix + jid}
}

// Next returns the outcomes that have come since the last call. It does not wait for any.
func (t *Tail) Next() ([]*wire.Outcome, error) {
	err := t.writer.scanFrom(t.last+1, t.subject, func(m *message) error {
		t.last, t.unread = m.Sequence, append(t.unread, m.Data...)
		return nil
	})
	whole := 0
	for size := 0; size >= 0; _, _, size = protowire.ConsumeField(t.unread[whole:]) {
		whole += size // The rest of a large outcome may be yet to come.
	}
	var log wire.OutcomeLog
	err = cmp.Or(proto.Unmarshal(t.unread[:whole], &log), err)
	t.unread = t.unread[whole:]
	return log.GetOutcomes(), err
}
