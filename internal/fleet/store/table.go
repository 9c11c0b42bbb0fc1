package store

import (
	"context"
	"encoding/base64"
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

// tokensTable has a new id for every login, so even a cluster keeps no tombstones in it. That is safe
// because members read it where it is stored, and do not follow it.
const tokensTable = "tokens"

func isToken(subject string) bool { return strings.HasPrefix(subject, tablesPrefix+tokensTable+".") }

// A Table is Records in JetStream.
type Table struct {
	prefix string
	writer *writer
}

func (s *Store) table(name string) *Table {
	return &Table{prefix: tablesPrefix + name + ".", writer: s.tables}
}

// Tokens returns the table of users' tokens, by their hashes.
func (s *Store) Tokens() *Table { return s.table(tokensTable) }

// Schedule returns the table in which a cluster's members claim scheduled runs.
func (s *Store) Schedule() *Table { return s.table("schedule") }

// Shared reports whether other masters write to the table too. If so, Store.Follow brings its records.
func (t *Table) Shared() bool { return t.writer.store.replica != nil }

// Sync is Store.Sync.
func (t *Table) Sync(ctx context.Context) error { return t.writer.store.Sync(ctx) }

// subject encodes an id as one token, since ids hold dots and wildcards.
func (t *Table) subject(id string) string {
	return t.prefix + base64.RawURLEncoding.EncodeToString([]byte(id))
}

// Put queues a record, which must not be empty. It does not block.
func (t *Table) Put(id string, record proto.Message) Pending {
	payload, err := Encode(record)
	if err != nil {
		return Refused(err)
	}
	return t.writer.start(t.subject(id), payload)
}

// Encode refuses a record that Records cannot hold.
func Encode(record proto.Message) ([]byte, error) {
	payload, err := proto.Marshal(record)
	if err == nil && (len(payload) == 0 || len(payload) > chunkSize) {
		err = fmt.Errorf("cannot store a record of %d bytes", len(payload))
	}
	return payload, err
}

// Delete queues the removal of a record. It does not block.
func (t *Table) Delete(id string) Pending { return t.writer.start(t.subject(id), nil) }

// Each visits every record.
func (t *Table) Each(visit func(id string, encoded []byte) error) error {
	return t.scan(func(m *message) error {
		id, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(m.Subject, t.prefix))
		if err != nil || len(m.Data) == 0 {
			return err
		}
		return visit(string(id), m.Data)
	})
}

// scan visits the tombstones too.
func (t *Table) scan(visit func(*message) error) error {
	return t.writer.scanFrom(1, t.prefix+"*", visit)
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
