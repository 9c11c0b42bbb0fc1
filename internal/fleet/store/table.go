package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
)

// Records holds one record for each id. Writes take effect in the order of the calls, and do not block.
type Records interface {
	Put(id string, record proto.Message) Pending
	Delete(id string) Pending
	Each(visit func(id string, encoded []byte) error) error
}

const tablesPrefix = "tables."

// The tables that a cluster shares.
const (
	KeysTable     = "keys"
	FactsTable    = "facts"
	PillarTable   = "pillar"
	MineTable     = "mine"
	PresenceTable = "presence"
)

// ErrConflict reports a record that another member of the cluster has changed.
var ErrConflict = errors.New("another member changed the record")

// A Table is Records in JetStream.
type Table struct {
	prefix string
	writer *writer
}

func (s *Store) table(name string) *Table {
	return &Table{prefix: tablesPrefix + name + ".", writer: s.tables}
}

// Shared reports whether other masters write to the table too. If so, Store.Follow brings its records.
func (t *Table) Shared() bool { return t.writer.store.replica != nil }

// Sync is Store.Sync.
func (t *Table) Sync(ctx context.Context) error { return t.writer.store.Sync(ctx) }

// Swap queues a record, or if it is empty a removal. In a shared table it fails with ErrConflict
// unless the id is still at the revision that was last followed; 0 is for one that was never written.
func (t *Table) Swap(id string, record proto.Message, revision uint64) Pending {
	payload, err := proto.Marshal(record)
	if err != nil {
		return failed(err)
	}
	return t.swap(t.subject(id), payload, revision)
}

func (t *Table) swap(subject string, payload []byte, revision uint64) Pending {
	p, done := NewPending()
	t.writer.enqueue(write{subject: subject, payload: payload, done: done, conditional: t.Shared(), revision: revision})
	return p
}

// subject encodes an id as one token, since ids hold dots and wildcards.
func (t *Table) subject(id string) string {
	return t.prefix + base64.RawURLEncoding.EncodeToString([]byte(id))
}

// Put queues a record, which must not be empty. It does not block.
func (t *Table) Put(id string, record proto.Message) Pending {
	payload, err := proto.Marshal(record)
	if err == nil && (len(payload) == 0 || len(payload) > chunkSize) {
		err = fmt.Errorf("cannot store a record of %d bytes", len(payload))
	}
	if err != nil {
		return failed(err)
	}
	return t.writer.start(t.subject(id), payload)
}

// Delete queues the removal of a record. It does not block.
func (t *Table) Delete(id string) Pending { return t.writer.start(t.subject(id), nil) }

func failed(err error) Pending {
	p, done := NewPending()
	done(err)
	return p
}

// Each visits every record.
func (t *Table) Each(visit func(id string, encoded []byte) error) error {
	return t.writer.scan(t.prefix+"*", func(subject string, payload []byte) error {
		id, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(subject, t.prefix))
		if err != nil || len(payload) == 0 {
			return err
		}
		return visit(string(id), payload)
	})
}

// Load returns every record, by id.
func Load[R any, P interface {
	*R
	proto.Message
}](from Records) (map[string]P, error) {
	records := map[string]P{}
	return records, from.Each(func(id string, encoded []byte) error {
		records[id] = new(R)
		return proto.Unmarshal(encoded, records[id])
	})
}
