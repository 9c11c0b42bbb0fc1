package events

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// jobLinger keeps the syncs of a quick job's events out of the way of the job's own.
	jobLinger = 20 * time.Millisecond
	// jobSweep is how often a member looks for writes whose own member did not live to copy them.
	jobSweep = 2 * time.Second

	// A batch is stored once it has this many entries, or stands for this many events.
	maxFeedEntries, maxFeedEvents = 2000, 1 << (indexBits - 1)

	maxTallies = 64
)

// A jobFeed makes events of what is written to the job log. So there is one for each stored job and
// return, whichever member stored it and by whatever road, and a crash loses none.
// Only the bus's goroutine uses it.
type jobFeed struct {
	source
	log     *store.JobLog
	wake    chan struct{}
	written atomic.Uint64 // the last sequence number that this master wrote
	due     bool          // another member may have written

	opened  time.Time
	created time.Time // of the event log; zero until the cursor is known
	read    uint64    // the job log has no more events up to here
	tallies map[string]*tally
}

// A tally is which of a job's minions have returned.
type tally struct {
	record   *wire.JobRecord // nil if the job has no events
	returned []bool
	through  uint64
}

func newJobFeed(b *Bus, log *store.JobLog) *jobFeed {
	f := &jobFeed{source: source{store: b.store, name: "jobs"}, log: log, wake: make(chan struct{}, 1), due: true, opened: time.Now()}
	log.OnWrite(func(sequence uint64) {
		f.written.Store(max(sequence, f.written.Load()))
		signal(f.wake)
	})
	return f
}

// isBehind reports that the replica has yet to show what this member wrote.
func (f *jobFeed) isBehind() bool { return f.due || f.read < f.written.Load() }

// copy stores the events of the writes that no member has copied yet.
func (f *jobFeed) copy() error {
	if !f.isBehind() {
		return nil
	}
	written := f.written.Load()
	for more := true; more; {
		if err := f.resume(); err != nil {
			return err
		}
		batch, full, err := f.collect()
		if err == nil && len(batch.GetEvents()) > 0 {
			err = f.append(batch)
		}
		if err != nil {
			f.tallies, f.due = nil, true // They have counted what was not stored.
			if errors.Is(err, store.ErrConflict) {
				return nil
			}
			return err
		}
		f.read, more = batch.GetCursor(), full
	}
	if f.due = false; !f.store.Shared() { // What it did not find has been removed.
		f.read = max(f.read, written)
	}
	return nil
}

// resume finds where to go on from. With no batch kept, that is where the stream began, or, if
// some have expired, where this master did: old jobs must not set off reactions again.
func (f *jobFeed) resume() error {
	if !f.due && !f.store.Shared() {
		return nil
	}
	if err := f.load(); err != nil {
		return err
	}
	if f.created.IsZero() {
		bounds, err := f.store.Bounds()
		if err == nil && f.last == 0 {
			since := bounds.Created
			if bounds.First > 1 {
				since = f.opened
			}
			f.cursor, err = f.log.LastBefore(since)
		}
		if err != nil {
			return err
		}
		f.created = bounds.Created
	}
	f.read = max(f.read, f.cursor)
	return nil
}

func (f *jobFeed) collect() (batch *wire.EventBatch, full bool, err error) {
	batch = &wire.EventBatch{Cursor: f.read}
	total := 0
	failure := f.log.Writes("", f.read+1, func(write store.JobWrite) bool {
		if write.JID == "" {
			batch.Cursor = write.Last
			return true
		}
		var t *tally
		if t, err = f.tallyBefore(write); err != nil {
			return false
		}
		if entry := t.count(write); entry.GetCount() > 0 {
			batch.Events = append(batch.Events, &wire.StoredEvent{Job: entry, TimeUs: write.Time.UnixMicro()})
			total += int(entry.GetCount())
		}
		batch.Cursor = write.Last
		full = len(batch.GetEvents()) >= maxFeedEntries || total >= maxFeedEvents
		return !full
	})
	return batch, full, errors.Join(err, failure)
}

// tallyBefore returns a job's tally as it stood before a write.
func (f *jobFeed) tallyBefore(write store.JobWrite) (*tally, error) {
	t := f.tallies[write.JID]
	isNew := t == nil
	if isNew {
		record, err := f.log.Find(write.JID)
		if err != nil {
			return nil, err
		}
		if began, _ := jobs.StartTime(write.JID); f.store.Shared() && record.GetOrigin() == "" && began.Before(f.created) {
			record = nil // A member has brought it from its time alone.
		}
		if f.tallies == nil || len(f.tallies) == maxTallies {
			f.tallies = map[string]*tally{}
		}
		t = &tally{record: record, returned: make([]bool, len(record.GetMinions()))}
		f.tallies[write.JID] = t
	}
	if len(write.Outcomes) == 0 || t.record == nil || (!isNew && t.through >= f.copiedByOthers()) {
		return t, nil
	}
	return t, f.log.Writes(write.JID, t.through+1, func(earlier store.JobWrite) bool {
		if earlier.Last < write.First && earlier.JID != "" {
			t.count(earlier)
		}
		return earlier.Last < write.First
	})
}

// copiedByOthers returns how far the log may have writes that this master has not counted.
func (f *jobFeed) copiedByOthers() uint64 {
	if f.store.Shared() {
		return f.cursor
	}
	return 0
}

// count takes in a write, and returns the events that it makes.
func (t *tally) count(write store.JobWrite) *wire.JobEvents {
	t.through = write.Last
	if t.record == nil {
		return nil
	}
	if len(write.Outcomes) == 0 {
		return &wire.JobEvents{Jid: write.JID, Count: uint32(len(openingTags(t.record)))}
	}
	entry := &wire.JobEvents{Jid: write.JID, Outcomes: write.First}
	for place, outcome := range write.Outcomes {
		if outcome.GetKind() != wire.Outcome_RETURNED {
			continue
		}
		if i, found := slices.BinarySearch(t.record.GetMinions(), outcome.GetId()); found && !t.returned[i] {
			t.returned[i] = true
			entry.Count++
		} else {
			entry.Repeats = append(entry.Repeats, uint32(place))
		}
	}
	return entry
}
