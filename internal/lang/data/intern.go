package data

import "sync"

const (
	maxInternedText   = 64
	maxInternedPacked = 4 << 10

	// A table starts over past this many bytes of keys. What is common returns to it at once.
	maxTableBytes = 2 << 20
)

// An Interner lets decoded values share their short strings, and their small inner lists and maps.
// Most of a fleet's grains are the same everywhere, so this shrinks a roster and keeps it in the
// processor's cache. Only the outermost list or map of what it decodes may be changed.
// The zero Interner is ready for use, by several goroutines.
type Interner struct {
	mu                sync.Mutex
	texts, containers table
}

type table struct {
	known map[string]Value
	bytes int
}

func (t *table) add(key string, v Value) Value {
	if t.bytes += len(key); t.known == nil || t.bytes > maxTableBytes {
		t.known, t.bytes = map[string]Value{}, len(key)
	}
	t.known[key] = v
	return v
}

func (in *Interner) intern(text []byte) Value {
	if in == nil || len(text) > maxInternedText {
		return string(text)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if v, ok := in.texts.known[string(text)]; ok {
		return v
	}
	key := string(text)
	return in.texts.add(key, key)
}

// share returns the first list or map that was decoded from the same bytes as v.
func (in *Interner) share(packed []byte, v Value) Value {
	if in == nil || len(packed) > maxInternedPacked {
		return v
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if first, ok := in.containers.known[string(packed)]; ok {
		return first
	}
	return in.containers.add(string(packed), v)
}
