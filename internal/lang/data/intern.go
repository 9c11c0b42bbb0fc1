package data

import "sync"

const (
	maxInternedLength = 64
	maxInterned       = 1 << 16
)

// An Interner lets decoded values share their short strings. Most of a fleet's grains are the
// same everywhere, so this shrinks a roster and keeps it in the processor's cache.
// The zero Interner is ready for use, by several goroutines.
type Interner struct {
	mu    sync.Mutex
	known map[string]Value
}

func (in *Interner) intern(text []byte) Value {
	if in == nil || len(text) > maxInternedLength {
		return string(text)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if v, ok := in.known[string(text)]; ok {
		return v
	}
	if in.known == nil || len(in.known) >= maxInterned {
		in.known = map[string]Value{} // Starting over bounds it; common strings return at once.
	}
	key := string(text)
	var v Value = key
	in.known[key] = v
	return v
}
