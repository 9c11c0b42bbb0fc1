package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	eventsPrefix = "events."
	firedSubject = eventsPrefix + "fired"
	sourcePrefix = eventsPrefix + "from."

	// storedSubject tells every member's readers how far the stream has got. It is not stored.
	storedSubject = "brine.events.stored"

	// lostNotice is how soon a cluster's readers find a batch whose writer died before telling them.
	lostNotice = time.Second

	// So many of the latest batches are also kept in memory, if each is this small.
	maxRecent, maxRecentBytes = 8, 64 << 10

	// MaxBatch is the most bytes that one batch of events may have.
	MaxBatch = chunkSize
)

// An EventLog is a bounded sequence of batches of events, numbered from 1 without gaps.
type EventLog struct {
	writer *writer // for its commits and scans only: whoever appends has already grouped the events
	limit  Limit

	mu     sync.Mutex
	latest uint64        // the last batch that any member has told of
	grown  chan struct{} // closed and replaced
	recent []Batch       // the last few of a lone master, with no gap, so that a listener that keeps up reads no disk
}

// A Batch is one message of the event log.
type Batch struct {
	Sequence uint64
	Payload  []byte
}

// OpenEvents opens the event log, which drops its oldest batches past an age or a size. Zero is no limit.
// Call it once, before the store is used.
func (s *Store) OpenEvents(age time.Duration, bytes int64) (*EventLog, error) {
	l := &EventLog{writer: &writer{store: s, stream: eventsStream}, limit: Limit{Age: age, Bytes: bytes}, grown: make(chan struct{})}
	s.events = l
	_, err := s.conn.Subscribe(storedSubject, func(m *nats.Msg) {
		sequence, _ := strconv.ParseUint(string(m.Data), 10, 64)
		l.noteStored(sequence)
	})
	if err == nil && s.replica == nil {
		err = s.openStreams(context.Background())
	}
	return l, err
}

func (l *EventLog) noteStored(sequence uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if sequence > l.latest {
		close(l.grown)
		l.latest, l.grown = sequence, make(chan struct{})
	}
}

func (l *EventLog) remember(batch Batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.recent); n > 0 && l.recent[n-1].Sequence+1 != batch.Sequence {
		l.recent = nil
	}
	if len(batch.Payload) > maxRecentBytes || batch.Sequence <= l.latest {
		l.recent = nil
	} else { // A new array, since listeners hold the old one.
		l.recent = append(slices.Clone(l.recent[max(0, len(l.recent)+1-maxRecent):]), batch)
	}
}

// Append returns when a batch is synced.
func (l *EventLog) Append(payload []byte) error {
	_, err := l.append(write{subject: firedSubject, payload: payload})
	return err
}

func sourceSubject(source string) string {
	return sourcePrefix + base64.RawURLEncoding.EncodeToString([]byte(source))
}

// AppendFrom stores a batch of a source that several members may copy from, and returns its number.
// It fails with ErrConflict unless last is that of the source's latest batch, or 0 if none is kept.
func (l *EventLog) AppendFrom(source string, last uint64, payload []byte) (uint64, error) {
	return l.append(write{subject: sourceSubject(source), payload: payload, conditional: true, revision: last})
}

// LastFrom returns the latest batch of a source in this replica, or the zero Batch.
func (l *EventLog) LastFrom(source string) (last Batch, err error) {
	s := l.writer.store
	if err := s.openOnce(); err != nil {
		return last, err
	}
	err = s.attempt(0, func(ctx context.Context) error {
		found, err := jetstreamext.GetLastMsgsFor(ctx, s.js, eventsStream, []string{sourceSubject(source)})
		if err != nil {
			return err
		}
		for m, err := range found {
			if errors.Is(err, jetstreamext.ErrNoMessages) {
				break
			} else if err != nil {
				return err
			}
			last = Batch{Sequence: m.Sequence, Payload: m.Data}
		}
		return nil
	})
	return last, err
}

// EachFrom visits a source's batches in this replica, from a number on.
func (l *EventLog) EachFrom(source string, from uint64, visit func(Batch) error) error {
	return l.writer.scanFrom(from, sourceSubject(source), func(m *message) error { return visit(Batch{Sequence: m.Sequence, Payload: m.Data}) })
}

// Shared reports whether other masters write to the log too.
func (l *EventLog) Shared() bool { return l.writer.store.replica != nil }

// Leads reports whether this is a lone master, or the one member that leads the log.
func (l *EventLog) Leads() bool {
	return !l.Shared() || slices.Contains(l.writer.store.Leads(), eventsStream)
}

func (l *EventLog) append(batch write) (uint64, error) {
	s := l.writer.store
	if err := s.openOnce(); err != nil {
		return 0, err
	}
	results, err := l.writer.commit([]write{batch})
	if err != nil {
		return 0, fmt.Errorf("writing to the master's store: %w", err)
	} else if results[batch.subject].conflict {
		return 0, ErrConflict
	}
	sequence := results[batch.subject].sequence
	if s.replica == nil {
		l.remember(Batch{Sequence: sequence, Payload: batch.payload})
	}
	l.noteStored(sequence)
	if s.replica != nil {
		_ = s.conn.Publish(storedSubject, strconv.AppendUint(nil, sequence, 10)) // The others also look now and then.
	}
	return sequence, nil
}

// Bounds are the extent of the event log.
type Bounds struct {
	First, Next uint64 // the oldest batch that is kept, and the next to be stored; equal if none is kept
	Created     time.Time
}

// Bounds asks the log's leader.
func (l *EventLog) Bounds() (b Bounds, err error) {
	s := l.writer.store
	if err := s.openOnce(); err != nil {
		return b, err
	}
	err = s.attempt(0, func(ctx context.Context) error {
		stream, err := s.js.Stream(ctx, eventsStream)
		if err != nil {
			return err
		}
		info := stream.CachedInfo()
		if s.replica != nil && (info.Cluster == nil || info.Cluster.Leader == "") {
			return errBehind
		}
		b = Bounds{First: max(info.State.FirstSeq, 1), Next: info.State.LastSeq + 1, Created: info.Created}
		return nil
	})
	return b, err
}

// Read waits for batches, and returns a page of them from that number on. If the first has a later
// number, those between have expired.
func (l *EventLog) Read(ctx context.Context, from uint64) (page []Batch, err error) {
	shared := l.Shared()
	for pause := replicaLag; ctx.Err() == nil; {
		l.mu.Lock()
		isDue, grown, recent := l.latest >= from, l.grown, l.recent
		l.mu.Unlock()
		if i := slices.IndexFunc(recent, func(b Batch) bool { return b.Sequence == from }); i >= 0 {
			return slices.Clone(recent[i:]), nil
		} else if len(recent) > 0 && !isDue {
			select {
			case <-grown:
			case <-ctx.Done():
			}
			continue
		}
		_, err := l.writer.scanPage(everything, from, minPage, func(m *message) error {
			page = append(page, Batch{Sequence: m.Sequence, Payload: m.Data})
			return nil
		})
		if len(page) > 0 {
			return page, nil
		} else if !shared && !errors.Is(err, jetstreamext.ErrNoMessages) { // A replica may be starting, and that passes.
			return nil, l.writer.store.readError(err)
		}
		var again <-chan time.Time
		if isDue {
			again, pause = time.After(pause), min(2*pause, lostNotice)
		} else if shared {
			again = time.After(lostNotice)
		}
		select {
		case <-grown:
		case <-again:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}
