package store

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	auditPrefix = "audit."

	auditNotes = auditPrefix + "notes"
	auditJobs  = auditPrefix + "jobs"
)

// An AuditLog holds the audit record. Each message is a whole batch, so JetStream's own limits can
// remove any of them.
type AuditLog struct {
	writer *writer
	limit  Limit
}

// Keeps reports whether an entry of that time is young enough to be kept.
func (l *AuditLog) Keeps(made time.Time) bool {
	return l.limit.Age == 0 || clock.Since(made) < l.limit.Age
}

// Add stores entries, and returns when they are synced.
func (l *AuditLog) Add(entries []*wire.AuditEntry) error {
	_, err := l.write(write{subject: auditNotes}, &wire.AuditBatch{Entries: entries})
	return err
}

// Advance stores what was made of the job log, and returns its revision. It fails with ErrConflict
// if another member has done so since the revision given.
func (l *AuditLog) Advance(batch *wire.AuditBatch, revision uint64) (uint64, error) {
	return l.write(write{subject: auditJobs, conditional: l.writer.store.replica != nil, revision: revision}, batch)
}

// write passes the writer's queue by, since that would join batches and cut them elsewhere.
func (l *AuditLog) write(w write, batch *wire.AuditBatch) (uint64, error) {
	encoded, err := proto.Marshal(batch)
	if w.payload = s2.EncodeBetter(nil, encoded); len(w.payload) > chunkSize {
		err = fmt.Errorf("cannot store %d bytes of the audit record at once", len(w.payload))
	}
	s, results := l.writer.store, map[string]result{}
	began := time.Now()
	if err = cmp.Or(err, s.Failure(), checkRoom(s.dir, len(w.payload))); err == nil {
		err = l.writer.publish(l.writer.messagesFor(w), false, len(w.payload), results)
	}
	l.writer.commits.Ended(began, err)
	if results[w.subject].conflict {
		err = ErrConflict
	}
	return results[w.subject].sequence, err
}

func decodeBatch(m *message) (*wire.AuditBatch, error) {
	batch := &wire.AuditBatch{}
	encoded, err := s2.Decode(nil, m.Data)
	if err = errors.Join(err, proto.Unmarshal(encoded, batch)); err != nil {
		return nil, fmt.Errorf("the audit record is damaged at position %d: %w", m.Sequence, err)
	}
	return batch, nil
}

// Progress returns the last batch that Advance stored in this member's replica, and its revision.
func (l *AuditLog) Progress() (*wire.AuditBatch, uint64, error) {
	stream, err := l.writer.describe()
	if err != nil {
		return nil, 0, err
	}
	last, err := l.writer.lastOn(stream, auditJobs)
	if last == nil {
		return &wire.AuditBatch{}, 0, err
	}
	batch, err := decodeBatch(last)
	return batch, last.Sequence, err
}

// End returns the position of the last batch, once this member's replica has it.
func (l *AuditLog) End() (uint64, error) {
	last, err := l.writer.lastSequence()
	if err != nil {
		return 0, err
	}
	return last, l.writer.catchUp()
}

// Read visits the batches after one position and up to another, until visit returns false.
func (l *AuditLog) Read(after, through uint64, visit func(position uint64, entries []*wire.AuditEntry) bool) error {
	return unlessEnough(l.writer.scanFrom(after+1, everything, func(m *message) error {
		if m.Sequence > through {
			return errEnough
		} else if m.Subject == l.writer.mark {
			return nil
		}
		batch, err := decodeBatch(m)
		if err == nil && !visit(m.Sequence, batch.GetEntries()) {
			return errEnough
		}
		return err
	}))
}
