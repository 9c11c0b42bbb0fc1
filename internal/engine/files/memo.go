package files

import (
	"sync"
	"syscall"
	"time"
)

const (
	memoBudget    = 64 << 20 // bytes, for each memo
	memoOverhead  = 256      // what an entry costs beside its content
	maxRemembered = 1 << 20  // the largest file whose content is kept
)

// A memo is a cache that starts again when it is full. The zero memo is empty.
type memo[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
	spent   int
}

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	v, ok := m.entries[key]
	return v, ok
}

func (m *memo[K, V]) put(key K, v V, size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || m.spent > memoBudget {
		m.entries, m.spent = map[K]V{}, 0
	}
	m.entries[key] = v
	m.spent += size + memoOverhead
}

// A version identifies the content of a file. Unlike mtime, ctime cannot be set back.
type version struct {
	device, inode uint64
	size          int64
	mtime, ctime  syscall.Timespec
}

func versionOf(st *Stat) version {
	return version{device: st.Dev, inode: st.Ino, size: st.Size, mtime: st.Mtim, ctime: st.Ctim}
}

// settled reports whether a write after the given time would change the version.
// File systems stamp with a coarse clock, so two writes within one tick look alike.
func (v version) settled(at time.Time) bool {
	tick := 25 * time.Millisecond
	if v.ctime.Nsec == 0 {
		tick = 2 * time.Second
	}
	return at.Sub(time.Unix(v.ctime.Unix())) > tick
}
