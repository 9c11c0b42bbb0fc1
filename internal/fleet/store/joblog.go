package store

import (
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	recordPrefix   = "jobs.record."
	outcomesPrefix = "jobs.outcomes."
)

// A JobLog holds jobs and their outcomes. Its callers must pass well-formed jids.
//
// A job has two subjects, however many minions it has. Each is read as the concatenation of its
// messages, so a message can hold many outcomes, or a part of a large one.
type JobLog struct{ writer *writer }

func (s *Store) openJobLog(keep time.Duration) (*JobLog, error) {
	config := jetstream.StreamConfig{Name: "JOBS", Subjects: []string{"jobs.>"}, MaxAge: keep, Duplicates: time.Second}
	if keep > 0 {
		config.MaxAge = max(keep, config.Duplicates)
	}
	w, err := s.openStream(config)
	return &JobLog{w}, err
}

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
	payload, err := proto.Marshal(&wire.OutcomeLog{Outcomes: []*wire.Outcome{outcome}})
	if err != nil {
		go done(err)
		return
	}
	l.writer.enqueue(outcomesPrefix+jid, payload, done)
}

// WaitForRoom blocks while the disk is far behind.
func (l *JobLog) WaitForRoom() { l.writer.waitForRoom() }

// Read returns a job and its outcomes, oldest first. The job is nil if there is none.
func (l *JobLog) Read(jid string) (*wire.JobRecord, []*wire.Outcome, error) {
	var packed []byte
	err := l.writer.scan(outcomesPrefix+jid, func(_ string, payload []byte) error {
		packed = append(packed, payload...)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	// The record expires first, so if it is still here, no outcome had expired when it was read.
	var job *wire.JobRecord
	if err := l.records(recordPrefix+jid, func(found *wire.JobRecord) { job = found }); err != nil || job == nil {
		return nil, nil, err
	}
	var log wire.OutcomeLog
	err = proto.Unmarshal(packed, &log)
	return job, log.GetOutcomes(), err
}

// Each visits every job, oldest first.
func (l *JobLog) Each(visit func(*wire.JobRecord)) error { return l.records(recordPrefix+"*", visit) }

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

// Has reports whether a job is stored.
func (l *JobLog) Has(jid string) (found bool, err error) {
	err = l.records(recordPrefix+jid, func(*wire.JobRecord) { found = true })
	return found, err
}
