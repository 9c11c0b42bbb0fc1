package store

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
)

// Records holds one record for each id. Writes take effect in the order of the calls, and do not block.
type Records interface {
	Put(id string, record proto.Message) Pending
	Delete(id string) Pending
	Each(visit func(id string, encoded []byte) error) error
}

// A Table is Records in JetStream.
type Table struct {
	prefix string
	writer *writer
}

func (s *Store) openTable(name string) (*Table, error) {
	prefix := "$KV." + name + "."
	w, err := s.openStream(jetstream.StreamConfig{
		Name:              "KV_" + name,
		Subjects:          []string{prefix + ">"},
		MaxMsgsPerSubject: 1,
		AllowMsgTTL:       true,
	})
	return &Table{prefix: prefix, writer: w}, err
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
