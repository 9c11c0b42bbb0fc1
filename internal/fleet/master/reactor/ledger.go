package reactor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// saveEvery is how stale a ledger may be in what is safe to lose: going over that again starts nothing twice.
const saveEvery = 2 * time.Second

// A ledger is one entry's progress, kept as one record. Each write replaces the revision that this
// member last wrote, so it fails once another member has taken the entry over.
type ledger struct {
	table *store.Table
	entry string

	writing  sync.Mutex // whoever waits for it finds its change saved by the holder's next write
	revision uint64
	saved    int
	failure  error

	mu      sync.Mutex
	record  *wire.ReactorLedger // but for the open events
	open    map[events.Position]*wire.OpenEvent
	changes int

	inherited map[events.Position]*wire.OpenEvent // the open events of an earlier shift that have yet to be read again
}

func loadLedger(table *store.Table, entry string) (*ledger, error) {
	l := &ledger{table: table, entry: entry, record: &wire.ReactorLedger{}, open: map[events.Position]*wire.OpenEvent{}}
	var err error
	l.revision, err = table.Get(entry, l.record)
	for _, each := range l.record.GetOpen() {
		l.open[events.Position(each.GetPosition())] = each
	}
	l.inherited = maps.Clone(l.open)
	return l, err
}

func (l *ledger) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	l.changes++
}

// take makes the ledger this run's. A pattern that it has not had before starts now.
func (l *ledger) take(run string, patterns []string, now events.Position) error {
	l.change(func() {
		if len(l.record.GetSince()) == 0 || l.record.GetRead() > uint64(now) { // The latter is of another store of events.
			l.record = &wire.ReactorLedger{Read: uint64(now)}
			clear(l.open)
		}
		since := map[string]uint64{}
		for _, pattern := range patterns {
			at, known := l.record.GetSince()[pattern]
			if since[pattern] = at; !known {
				since[pattern] = uint64(now)
			}
		}
		l.record.Run, l.record.Since = run, since
	})
	return l.save()
}

// resumeAt returns the position after which there may be anything left to do.
func (l *ledger) resumeAt() events.Position {
	at := l.record.GetRead()
	for _, each := range l.open {
		at = min(at, each.GetBefore())
	}
	return events.Position(at)
}

// reach notes that an event was read, and returns whether it is to be handled, with the jids that it has been given.
func (l *ledger) reach(before, at events.Position, wanted bool) (jids map[uint64]string, due bool) {
	l.change(func() {
		each, isNew := l.open[at], uint64(at) > l.record.GetRead()
		l.record.Read = max(l.record.GetRead(), uint64(at))
		switch due = wanted && (isNew || each != nil); {
		case !due:
			delete(l.open, at)
		case each == nil:
			l.open[at] = &wire.OpenEvent{Before: uint64(before), Position: uint64(at)}
		}
		jids = maps.Clone(each.GetJids())
		delete(l.inherited, at)
	})
	return jids, due
}

// pass notes that all up to a position is read. An open event that did not come again has expired, or no longer fits.
func (l *ledger) pass(at events.Position) {
	l.change(func() {
		l.record.Read = max(l.record.GetRead(), uint64(at))
		for position := range l.inherited {
			if position <= at {
				delete(l.inherited, position)
				delete(l.open, position)
			}
		}
	})
}

// knows reports whether the ledger has a start for each of some patterns.
func (l *ledger) knows(patterns []string) bool {
	return !slices.ContainsFunc(patterns, func(pattern string) bool {
		_, known := l.record.GetSince()[pattern]
		return !known
	})
}

// promise returns when the jids of an event's reactions are synced.
func (l *ledger) promise(at events.Position, jids map[uint64]string) error {
	l.change(func() {
		l.open[at] = &wire.OpenEvent{Before: l.open[at].GetBefore(), Position: uint64(at), Jids: jids}
	})
	return l.save()
}

func (l *ledger) close(at events.Position) { l.change(func() { delete(l.open, at) }) }

// save returns when every change so far is synced. After a failure the ledger must be loaded again.
func (l *ledger) save() error {
	l.mu.Lock()
	wanted := l.changes
	l.mu.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.saved >= wanted || l.failure != nil {
		return l.failure
	}
	l.mu.Lock()
	snapshot := &wire.ReactorLedger{Run: l.record.GetRun(), Read: l.record.GetRead(), Since: l.record.GetSince()}
	snapshot.Open = slices.SortedFunc(maps.Values(l.open), func(a, b *wire.OpenEvent) int { return cmp.Compare(a.GetPosition(), b.GetPosition()) })
	l.saved = l.changes
	l.mu.Unlock()
	l.revision, l.failure = l.table.Replace(l.entry, snapshot, l.revision)
	return l.failure
}

// keepSaved saves changes now and then, until ctx ends or that fails.
func (l *ledger) keepSaved(ctx context.Context) (err error) {
	for tick := time.Tick(saveEvery); err == nil; err = l.save() {
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
	return err
}
