package store

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Reading backwards takes ever longer stretches of the log, between these numbers of messages.
const minStretch, maxStretch = 256, 1 << 14

// A StoredJob is a job's record, and where the log has it.
type StoredJob struct {
	*wire.JobRecord
	Stored time.Time

	sequence uint64 // of its first message
	size     int
}

// records visits the jobs whose records start from one sequence number on, and before another. The caller has read so many already.
func (l *JobLog) records(read int, from, before uint64, visit func(StoredJob) error) error {
	return unlessEnough(l.writer.scanAfter(read, from, recordPrefix+"*", assemble(before, visit)))
}

// assemble returns what joins messages into records. It has had enough when one starts at before.
func assemble(before uint64, visit func(StoredJob) error) func(*message) error {
	var first *message
	var packed []byte
	return func(m *message) error {
		if first == nil || m.Subject != first.Subject {
			if first, packed = m, packed[:0]; m.Sequence >= before {
				return errEnough
			}
		}
		packed = append(packed, m.Data...)
		if job := decodeRecord(m, packed); job != nil {
			stored := StoredJob{JobRecord: job, Stored: first.Time, sequence: first.Sequence, size: len(packed)}
			first = nil
			return visit(stored)
		}
		return nil
	}
}

// decodeRecord returns the record that ends with a message, or nil if more is to come or its start is missing.
func decodeRecord(last *message, packed []byte) *wire.JobRecord {
	job := &wire.JobRecord{}
	if len(last.Data) == chunkSize || proto.Unmarshal(packed, job) != nil || recordPrefix+job.GetJid() != last.Subject {
		return nil
	}
	return job
}

// encodeRecord never fills its last message, which is how a reader knows that one.
func encodeRecord(job *wire.JobRecord) ([]byte, error) {
	payload, err := proto.Marshal(job)
	if err == nil && len(payload)%chunkSize == 0 {
		payload = append(protowire.AppendTag(payload, protowire.MaxValidNumber, protowire.VarintType), 0) // a field that means nothing
	}
	return payload, err
}

// record returns a job, whose JobRecord is nil if there is none.
func (l *JobLog) record(jid string) (job StoredJob, err error) {
	err = l.writer.scanSubject(1, recordPrefix+jid, assemble(endOfLog, func(found StoredJob) error { job = found; return errEnough }))
	return job, unlessEnough(err)
}

// Peek returns a job as this master's replica has it now, or nil.
func (l *JobLog) Peek(jid string) (*wire.JobRecord, error) {
	job, err := l.record(jid)
	return job.JobRecord, err
}

// Latest visits jobs from the last that was stored backwards, until visit returns false.
// Given a jid, it starts with the job before that one.
func (l *JobLog) Latest(before string, visit func(StoredJob) bool) error {
	if err := l.writer.catchUp(); err != nil {
		return err
	}
	stream, err := l.writer.describe()
	if err != nil {
		return err
	}
	state := stream.CachedInfo().State
	start, end := max(state.FirstSeq, 1), state.LastSeq+1
	if before != "" {
		job, err := l.record(before)
		if err != nil {
			return err
		} else if job.JobRecord != nil {
			end, before = job.sequence, ""
		}
	}
	for stretch, read := uint64(minStretch), 0; end > start; stretch = min(2*stretch, maxStretch) {
		from := end - min(stretch, end-start)
		var jobs []StoredJob
		if err := l.records(read, from, end, func(job StoredJob) error { jobs = append(jobs, job); return nil }); err != nil {
			return err
		}
		for _, job := range slices.Backward(jobs) {
			// If the job to start before has gone, its jid still tells the time.
			if (before == "" || job.GetJid() < before) && !visit(job) {
				return nil
			}
		}
		end, read = from, read+len(jobs)
	}
	return nil
}

// Reaches reports whether the log has got as far as a position. If one that was read is beyond it, it has been replaced.
func (l *JobLog) Reaches(position uint64) (bool, error) {
	for range 2 {
		stream, err := l.writer.describe()
		if err != nil || stream.CachedInfo().State.LastSeq >= position {
			return err == nil, err
		}
		if err := l.writer.catchUp(); err != nil { // A new leader may have been behind.
			return false, err
		}
	}
	return false, nil
}

// A JobChange is a write to the job log.
type JobChange struct {
	Position uint64
	JID      string
	Job      StoredJob // its JobRecord is nil unless the job is new
}

// Changes visits this replica's writes after a position, until visit returns false.
func (l *JobLog) Changes(after uint64, visit func(JobChange) bool) error {
	var recorded string
	return unlessEnough(l.writer.scanFrom(after+1, everything, func(m *message) (err error) {
		jid, isOutcome := strings.CutPrefix(m.Subject, outcomesPrefix)
		change := JobChange{Position: m.Sequence, JID: jid}
		if !isOutcome {
			if m.Subject == l.writer.mark || m.Subject == recorded {
				return nil
			}
			recorded, change.JID = m.Subject, strings.TrimPrefix(m.Subject, recordPrefix)
			change.Job = StoredJob{JobRecord: decodeRecord(m, m.Data), Stored: m.Time, sequence: m.Sequence}
			if change.Job.JobRecord == nil {
				if change.Job, err = l.record(change.JID); err != nil || change.Job.sequence != m.Sequence {
					return err // It is the rest of a large one.
				}
			}
		}
		if !visit(change) {
			return errEnough
		}
		return nil
	}))
}
