package consul

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"iter"
	"net/url"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const markerTag = "consul:"

type digest = [sha256.Size]byte

// marker stands in for a record in the master's store. Its owner is no minion's key, so a master
// that has gone back to its own store drops it, and what Consul holds can never be believed again.
func marker(hash digest) proto.Message {
	return &wire.FactsRecord{Owner: append([]byte(markerTag), hash[:]...)}
}

func parseMarker(encoded []byte) (hash digest, ok bool) {
	var m wire.FactsRecord
	if proto.Unmarshal(encoded, &m) != nil {
		return hash, false
	}
	rest, tagged := bytes.CutPrefix(m.GetOwner(), []byte(markerTag))
	if !tagged || len(rest) != len(hash) {
		return hash, false
	}
	return digest(rest), true
}

type record struct {
	stem    string // its keys, less the chunk's number
	hash    digest
	encoded []byte // nil if it has not been read
}

func (r *record) key(n int) string { return r.stem + strconv.Itoa(n) }

func (r *record) chunks() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for n, rest := 0, r.encoded; len(rest) > 0; n++ {
			size := min(len(rest), chunkSize)
			if !yield(r.key(n), rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// A Table is store.Records in Consul. The cache's lock guards it.
type Table struct {
	cache   *Cache
	prefix  string
	markers store.Records
	records map[string]*record
	moving  map[string]bool // the ids whose whole record is still in the place of its marker
}

// Table adds a table, whose markers go in local. Records that local holds are moved to Consul.
func (c *Cache) Table(name string, local store.Records) (*Table, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &Table{cache: c, prefix: c.client.prefix + name + "/", markers: local, records: map[string]*record{}, moving: map[string]bool{}}
	c.tables = append(c.tables, t)
	return t, local.Each(func(id string, encoded []byte) error {
		if hash, ok := parseMarker(encoded); ok {
			r := t.newRecord(id, hash, nil)
			t.records[id], c.unread[r.stem] = r, r
		} else {
			t.replace(id, t.newRecord(id, sha256.Sum256(encoded), bytes.Clone(encoded)))
			t.moving[id] = true
		}
		return nil
	})
}

func (t *Table) newRecord(id string, hash digest, encoded []byte) *record {
	return &record{stem: fmt.Sprintf("%s%s/%x.", t.prefix, url.QueryEscape(id), hash[:8]), hash: hash, encoded: encoded}
}

// replace makes next, which may be nil, the record of id.
func (t *Table) replace(id string, next *record) {
	c := t.cache
	delete(t.moving, id)
	if old := t.records[id]; old != nil {
		if next != nil && bytes.Equal(old.encoded, next.encoded) {
			return
		}
		delete(t.records, id)
		delete(c.unread, old.stem)
		c.dirty[old.key(0)] = struct{}{} // If it is unread, this write brings on the audit that removes the rest.
		for key := range old.chunks() {
			delete(c.wanted, key)
			c.dirty[key] = struct{}{}
		}
	}
	if next != nil {
		t.records[id] = next
		for key, chunk := range next.chunks() {
			c.wanted[key], c.dirty[key] = chunk, struct{}{}
		}
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Put queues a record, which must not be empty. The write ends when its marker is synced.
func (t *Table) Put(id string, message proto.Message) store.Pending {
	encoded, err := store.Encode(message)
	if err != nil {
		return store.Refused(err)
	}
	r := t.newRecord(id, sha256.Sum256(encoded), encoded)
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	t.replace(id, r)
	return t.markers.Put(id, marker(r.hash))
}

// Delete queues the removal of a record. The write ends when its marker is gone.
func (t *Table) Delete(id string) store.Pending {
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	t.replace(id, nil)
	return t.markers.Delete(id)
}

// Each visits every record that has been read. It never waits for Consul.
func (t *Table) Each(visit func(id string, encoded []byte) error) error {
	for id, encoded := range t.contents() {
		if err := visit(id, encoded); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) contents() map[string][]byte {
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	contents := make(map[string][]byte, len(t.records))
	for id, r := range t.records {
		if r.encoded != nil {
			contents[id] = r.encoded
		}
	}
	return contents
}
