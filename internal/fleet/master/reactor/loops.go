package reactor

import (
	"slices"
	"sync"
	"time"
)

// loopWindow is the time in which reactor_loop_limit counts.
const loopWindow = time.Minute

// untracedFactor times that limit holds for events that cannot be traced to a job.
const untracedFactor = 10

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

func (t *tally) add(now time.Time) int {
	if now.Sub(t.since) > loopWindow {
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
// events that they cause. A burst of events that no reaction caused is no loop, however large.
type loops struct {
	limit int

	mu       sync.Mutex
	jobs     recent[string, lineage]
	untraced recent[[3]string, *tally]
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
	if c.stopped = c.rounds[key].add(now) > l.limit; c.stopped {
		c.rounds = nil
		return from, stopNow
	}
	return from, proceed
}

// hasStopped reports whether a job is of a loop through an entry that has been stopped.
func (l *loops) hasStopped(entry, cause string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, known := l.jobs.get(cause)
	return known && from.chain.stopped && slices.Contains(from.entries, entry)
}

// admitUntraced judges one of the master's own events about one minion, such as a change of its key.
// Those name no job, so only their rate can tell of a loop.
func (l *loops) admitUntraced(entry, tag, minion string, now time.Time) verdict {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [3]string{entry, tag, minion}
	t, counted := l.untraced.get(key)
	if !counted {
		t = &tally{}
		l.untraced.put(key, t)
	}
	switch over := t.add(now) - untracedFactor*l.limit; {
	case over == 1:
		return stopNow
	case over > 1:
		return stopped
	}
	return proceed
}

// note remembers where a job comes from.
func (l *loops) note(jid string, from lineage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs.put(jid, from)
}
