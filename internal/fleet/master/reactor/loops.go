package reactor

import (
	"slices"
	"sync"
	"time"
)

// loopWindow is the time in which reactor_loop_limit counts.
const loopWindow = time.Minute

// maxRemembered bounds the jobs whose causes are known, and the sources that are counted, to twice this.
const maxRemembered = 50_000

// A chain is all that follows from one event that no reaction caused.
type chain struct {
	stopped bool
	rounds  map[[2]string]*tally // by entry and minion
}

// A tally counts within a window that starts with its first count.
type tally struct {
	since time.Time
	count int
}

func (t *tally) add(now time.Time, window time.Duration) int {
	if now.Sub(t.since) > window {
		*t = tally{since: now}
	}
	t.count++
	return t.count
}

// A lineage is where a job comes from: its chain, and the entries whose reactions led to it.
type lineage struct {
	chain   *chain
	entries []string
}

// recent is a map that forgets what has not been used for long, once it is large.
type recent[K comparable, V any] struct{ young, old map[K]V }

func (r *recent[K, V]) get(key K) (V, bool) {
	value, found := r.young[key]
	if !found {
		if value, found = r.old[key]; found {
			r.put(key, value)
		}
	}
	return value, found
}

func (r *recent[K, V]) put(key K, value V) {
	if r.young == nil || len(r.young) >= maxRemembered {
		r.young, r.old = map[K]V{}, r.young
	}
	r.young[key] = value
}

// loops tells a reaction that feeds itself from one that is merely busy, by following jobs to the
// events that they cause. Events that no reaction caused are never counted, however many there are.
type loops struct {
	limit int

	mu   sync.Mutex
	jobs recent[string, lineage]
}

// A verdict says whether an event may be reacted to.
type verdict int

const (
	proceed verdict = iota
	stopNow         // its chain has just gone over the limit
	stopped
)

// admit judges an event that has reactions in an entry. cause is the jid of the job that fired it,
// and minion the id that it is about; either may be empty.
func (l *loops) admit(entry, cause, minion string, now time.Time) (lineage, verdict) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, known := l.jobs.get(cause)
	switch {
	case !known:
		return lineage{&chain{}, []string{entry}}, proceed
	case !slices.Contains(from.entries, entry):
		return lineage{from.chain, append(slices.Clip(from.entries), entry)}, proceed
	case from.chain.stopped:
		return from, stopped
	}
	c, key := from.chain, [2]string{entry, minion}
	if c.rounds == nil {
		c.rounds = map[[2]string]*tally{}
	}
	if c.rounds[key] == nil {
		c.rounds[key] = &tally{}
	}
	if c.stopped = c.rounds[key].add(now, loopWindow) > l.limit; c.stopped {
		c.rounds = nil
		return from, stopNow
	}
	return from, proceed
}

// note remembers where a job comes from.
func (l *loops) note(jid string, from lineage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs.put(jid, from)
}
