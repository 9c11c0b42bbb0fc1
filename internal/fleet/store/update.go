package store

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"
)

// Update reads an id's record into record, and stores it if change returns true. In a cluster it
// starts again whenever another member has written in between, so change may be called more than once.
func (t *Table) Update(ctx context.Context, id string, record proto.Message, change func() bool) error {
	for {
		if err := t.Sync(ctx); err != nil {
			return err
		}
		var revision uint64
		proto.Reset(record)
		err := t.writer.scanFrom(1, t.subject(id), func(m *message) error {
			revision = m.Sequence
			return proto.Unmarshal(m.Data, record)
		})
		if err != nil || !change() {
			return err
		}
		if err := t.Swap(id, record, revision).Wait(); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// Schedule returns the table in which a cluster's members claim scheduled runs.
func (s *Store) Schedule() *Table { return s.table("schedule") }
