package store

import "google.golang.org/protobuf/proto"

// Get reads one record, as this member's replica has it, and returns its revision. Without one it leaves into alone.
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
