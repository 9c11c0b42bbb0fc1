package store

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brine-fleet/brine/internal/fleet/metrics"
)

const (
	chunkSize = maxPayload - 4<<10 // leaves room for headers

	// An atomic batch holds at most 1,000 messages, and the last write of a commit may add 66 chunks.
	maxCommitSubjects = 900
	maxCommitBytes    = 16 << 20

	// Past this many bytes in the queue, WaitForRoom blocks.
	maxQueuedBytes = 64 << 20
)

var errClosed = errors.New("the store is closed")

type write struct {
	subject string
	payload []byte
	done    func(error)

	conditional bool // the subject must be at revision
	revision    uint64
	sequence    *uint64 // if set, it is given the new revision before done is called
}

// A writer commits one stream's writes in order, as many at a time as are waiting.
type writer struct {
	store   *Store
	stream  string
	mark    string   // the subject that catchUp writes to
	witness *witness // nil for most streams
	commits metrics.Timing
	wrote   atomic.Pointer[func(sequence uint64)]

	mu      sync.Mutex
	changed sync.Cond
	queue   []write
	bytes   int
	closed  bool
	stopped chan struct{}
	marked  uint64               // the sequence number of the latest mark
	own     map[string]ownWrites // by subject, in shared tables
}

func newWriter(s *Store, stream, mark string) *writer {
	w := &writer{store: s, stream: stream, mark: mark, own: map[string]ownWrites{}, stopped: make(chan struct{})}
	w.changed.L = &w.mu
	go w.run()
	return w
}

// appends reports whether writes to one subject add up, rather than replace each other.
func (w *writer) appends() bool { return w.stream != tablesStream }

// enqueue never blocks, and calls done from another goroutine, so its caller may hold a lock.
func (w *writer) enqueue(next write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		go next.done(errClosed)
		return
	}
	w.queue = append(w.queue, next)
	w.bytes += len(next.payload)
	w.noteQueued(next.subject)
	w.changed.Broadcast()
}

func (w *writer) start(subject string, payload []byte) Pending {
	p, done := NewPending()
	w.enqueue(write{subject: subject, payload: payload, done: done})
	return p
}

func (w *writer) waitForRoom() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.bytes > maxQueuedBytes {
		w.changed.Wait()
	}
}

func (w *writer) close() {
	w.mu.Lock()
	w.closed = true
	w.changed.Broadcast()
	w.mu.Unlock()
	<-w.stopped
}

func (w *writer) run() {
	defer close(w.stopped)
	for writes := w.take(); len(writes) > 0; writes = w.take() {
		results, err := w.commit(writes)
		w.noteEnded(writes, results)
		for subject, result := range results {
			if wrote := w.wrote.Load(); wrote != nil && subject != w.mark {
				(*wrote)(result.sequence)
			}
		}
		if err != nil {
			err = fmt.Errorf("writing to the master's store: %w", err)
			w.store.replica.writeFailed(err)
		}
		for _, each := range writes {
			if each.sequence != nil {
				*each.sequence = results[each.subject].sequence
			}
			if results[each.subject].conflict {
				each.done(ErrConflict)
			} else {
				each.done(err)
			}
		}
		clear(writes) // They share an array with the queue.
	}
}

// take waits for the next commit's writes. It returns none once the writer is closed and drained.
func (w *writer) take() []write {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) == 0 && !w.closed {
		w.changed.Wait()
	}
	count, subjects, bytes := 0, 0, 0
	for ; count < len(w.queue) && subjects < maxCommitSubjects && bytes < maxCommitBytes; count++ {
		if count == 0 || w.queue[count].subject != w.queue[count-1].subject {
			subjects++
		}
		bytes += len(w.queue[count].payload)
	}
	writes := w.queue[:count:count]
	w.queue, w.bytes = w.queue[count:], w.bytes-bytes
	w.changed.Broadcast()
	return writes
}
