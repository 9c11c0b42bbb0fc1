package consul

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
)

// flush writes the keys that are dirty now. Later ones are left, so that audits get their turn.
func (c *Cache) flush(ctx context.Context) error {
	c.mu.Lock()
	keys := slices.Collect(maps.Keys(c.dirty))
	c.mu.Unlock()
	slices.Sort(keys) // A record's old and new keys then tend to share a transaction.

	for len(keys) > 0 {
		t := c.take(keys)
		if err := c.client.commit(ctx, t); err != nil {
			c.mu.Lock()
			for _, key := range keys[:len(t.ops)] {
				c.dirty[key] = struct{}{}
			}
			c.mu.Unlock()
			return err
		}
		keys = keys[len(t.ops):]
	}
	c.finishMoves()
	return nil
}

// take returns the writes for as many of the first keys as fit, and marks them clean.
func (c *Cache) take(keys []string) (t txn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if !t.add(key, c.wanted[key]) {
			break
		}
		delete(c.dirty, key)
	}
	return t
}

// finishMoves follows a flush, which has written all that the tables found in the master's store.
func (c *Cache) finishMoves() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.tables {
		for id := range t.moving {
			t.markers.Put(id, marker(t.records[id].hash)) // Not awaited: the record that it replaces is as true.
		}
		clear(t.moving)
	}
}

// audit compares Consul's keys with the tables, if any has changed. It reads the records that are
// unread, and reports whether there were any; every other difference it marks dirty.
func (c *Cache) audit(ctx context.Context) (gained bool, err error) {
	version, err := c.client.version(ctx)
	if err != nil || version == c.audited {
		return false, err
	}
	keys, err := c.client.keys(ctx)
	if err != nil {
		return false, err
	}
	if c.anyUnread(keys) {
		values, err := c.client.values(ctx)
		if err != nil {
			return false, err
		}
		gained = c.adopt(values)
	}
	if lost := c.compare(keys); lost > 0 && !c.away {
		c.log.Warn("Consul has lost keys; writing them again", "keys", lost)
	}
	c.audited = version
	return gained, nil
}

func stemOf(key string) string { return key[:strings.LastIndexByte(key, '.')+1] }

func (c *Cache) anyUnread(keys []string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(keys, func(key string) bool { return c.unread[stemOf(key)] != nil })
}

// adopt takes the unread records that are whole, and gives up on those that are not.
func (c *Cache) adopt(values map[string][]byte) (gained bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range values {
		r := c.unread[stemOf(key)]
		if r == nil {
			continue
		}
		delete(c.unread, r.stem)
		var encoded []byte
		for n := 0; values[r.key(n)] != nil; n++ {
			encoded = append(encoded, values[r.key(n)]...)
		}
		if sha256.Sum256(encoded) == r.hash {
			r.encoded, gained = encoded, true
			maps.Insert(c.wanted, r.chunks())
		}
	}
	return gained
}

// compare marks the keys that Consul should not have, and those that it lacks. It counts the
// latter, except any that were still to be written.
func (c *Cache) compare(keys []string) (lost int) {
	held := make(map[string]bool, len(keys))
	for _, key := range keys {
		held[key] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range held {
		if c.wanted[key] == nil && strings.HasPrefix(key, c.client.prefix) {
			c.dirty[key] = struct{}{}
		}
	}
	for key := range c.wanted {
		if _, queued := c.dirty[key]; !held[key] && !queued {
			c.dirty[key] = struct{}{}
			lost++
		}
	}
	return lost
}
