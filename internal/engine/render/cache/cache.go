// Package cache holds bounded, in-memory caches for what is derived from text.
package cache

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
)

const (
	// generationSize is the bytes of source that a cache takes in before it forgets its older half.
	generationSize = 4 << 20
	entryOverhead  = 128
)

// A Cache remembers what was used lately, in two generations. The zero Cache is ready for use,
// by several goroutines.
type Cache[K comparable, V any] struct {
	mu         sync.RWMutex
	young, old map[K]cached[V]
	youngSize  int
}

type cached[V any] struct {
	value V
	size  int
}

// Get returns the value under key, and whether there is one.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.RLock()
	entry, isYoung := c.young[key]
	isOld := false
	if !isYoung {
		entry, isOld = c.old[key]
	}
	c.mu.RUnlock()
	if isOld {
		c.Put(key, entry.value, entry.size)
	}
	return entry.value, isYoung || isOld
}

// Put stores a value, whose size is about that of its source in bytes. A huge one is not kept.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	if size > generationSize {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.youngSize+size > generationSize {
		c.young, c.old, c.youngSize = map[K]cached[V]{}, c.young, 0
	}
	c.young[key] = cached[V]{value, size}
	c.youngSize += size + entryOverhead
}

// A Sieve keeps texts that come only once, such as one minion's own, from flushing a cache.
type Sieve struct{ hashes [4096]atomic.Uint64 }

var sieveSeed = sync.OnceValue(maphash.MakeSeed)

// Again reports whether text was probably seen lately.
func (s *Sieve) Again(text string) bool {
	hash := maphash.String(sieveSeed(), text)
	return s.hashes[hash%uint64(len(s.hashes))].Swap(hash) == hash
}
