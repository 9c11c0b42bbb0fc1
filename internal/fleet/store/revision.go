package store

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"
)

// ErrConflict reports a record that another member of the cluster has changed.
var ErrConflict = errors.New("another member changed the record")

// Get reads one record, as this member's replica has it, and returns its revision. Without one it empties into.
func (t *Table) Get(id string, into proto.Message) (revision uint64, err error) {
	var payload []byte
	err = t.writer.scanFrom(1, t.subject(id), func(m *message) error {
		revision, payload = m.Sequence, m.Data
		return nil
	})
	if err != nil {
		return 0, err
	}
	return revision, proto.Unmarshal(payload, into)
}

// Swap queues a record, or if it is empty a removal. In a shared table it fails with ErrConflict
// unless the id is still at the revision that was last followed; 0 is for one that was never written.
func (t *Table) Swap(id string, record proto.Message, revision uint64) Pending {
	payload, err := proto.Marshal(record)
	if err != nil {
		return Refused(err)
	}
	return t.swap(t.subject(id), payload, revision)
}

func (t *Table) swap(subject string, payload []byte, revision uint64) Pending {
	p, done := NewPending()
	t.writer.enqueue(write{subject: subject, payload: payload, done: done, conditional: t.Shared(), revision: revision})
	return p
}

// Replace is Swap for a record that has one writer at a time. It waits, and returns the new revision.
func (t *Table) Replace(id string, record proto.Message, revision uint64) (next uint64, err error) {
	payload, err := proto.Marshal(record)
	if err != nil {
		return 0, err
	}
	p, done := NewPending()
	t.writer.enqueue(write{subject: t.subject(id), payload: payload, done: done, conditional: t.Shared(), revision: revision, sequence: &next})
	err = p.Wait()
	return next, err
}

// Update reads an id's record into record, and stores it if change returns true. In a cluster it
// starts again whenever another member has written in between, so change may be called more than once.
func (t *Table) Update(ctx context.Context, id string, record proto.Message, change func() bool) error {
	for {
		if err := t.Sync(ctx); err != nil {
			return err
		}
		revision, err := t.Get(id, record)
		if err != nil || !change() {
			return err
		}
		if err := t.Swap(id, record, revision).Wait(); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}
