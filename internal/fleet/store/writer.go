package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	chunkSize = maxPayload - 4<<10 // leaves room for headers

	// An atomic batch holds at most 1,000 messages, and the last write of a commit may add 66 chunks.
	maxCommitSubjects = 900
	maxCommitBytes    = 16 << 20

	// A batch has a fixed cost of several syncs, so a few messages are quicker one by one.
	minBatch = 8

	// Past this many bytes in the queue, WaitForRoom blocks.
	maxQueuedBytes = 64 << 20

	tombstoneTTL = "1m"
)

var errClosed = errors.New("the store is closed")

type write struct {
	subject string
	payload []byte
	done    func(error)
}

// A writer commits one stream's writes in order, as many at a time as are waiting.
type writer struct {
	store   *Store
	stream  string
	appends bool     // writes to one subject add up, rather than replace each other
	witness *witness // nil for most streams

	mu      sync.Mutex
	changed sync.Cond
	queue   []write
	bytes   int
	closed  bool
	stopped chan struct{}
}

func newWriter(s *Store, stream string, appends bool) *writer {
	w := &writer{store: s, stream: stream, appends: appends, stopped: make(chan struct{})}
	w.changed.L = &w.mu
	go w.run()
	return w
}

// enqueue never blocks, and calls done from another goroutine, so its caller may hold a lock.
func (w *writer) enqueue(subject string, payload []byte, done func(error)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		go done(errClosed)
		return
	}
	w.queue = append(w.queue, write{subject, payload, done})
	w.bytes += len(payload)
	w.changed.Broadcast()
}

// A Pending is a write that is queued. The zero Pending is one that had nothing to do.
type Pending struct{ result chan error }

// NewPending returns a Pending, and the function that ends it, to be called once.
func NewPending() (p Pending, done func(error)) {
	p.result = make(chan error, 1)
	return p, func(err error) { p.result <- err }
}

// Wait returns when the write is synced. Call it at most once.
func (p Pending) Wait() error {
	if p.result == nil {
		return nil
	}
	return <-p.result
}

func (w *writer) start(subject string, payload []byte) Pending {
	p, done := NewPending()
	w.enqueue(subject, payload, done)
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
		err := w.commit(writes)
		if err != nil {
			err = fmt.Errorf("writing to the master's store: %w", err)
		}
		for _, each := range writes {
			each.done(err)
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

func (w *writer) commit(writes []write) error {
	var subjects []string
	payloads, bytes := map[string][]byte{}, 0
	for _, each := range writes {
		bytes += len(each.payload)
		earlier, seen := payloads[each.subject]
		if !seen {
			subjects = append(subjects, each.subject)
		}
		if w.appends && seen {
			payloads[each.subject] = append(earlier, each.payload...)
		} else {
			payloads[each.subject] = slices.Clip(each.payload)
		}
	}

	var messages []*nats.Msg
	for _, subject := range subjects {
		if len(payloads[subject]) == 0 {
			messages = append(messages, &nats.Msg{Subject: subject, Header: nats.Header{jetstream.MsgTTLHeader: {tombstoneTTL}}})
		}
		for chunk := range slices.Chunk(payloads[subject], chunkSize) {
			messages = append(messages, &nats.Msg{Subject: subject, Data: chunk})
		}
	}

	if err := cmp.Or(w.store.failure(), checkRoom(w.store.dir, bytes)); err != nil {
		return err
	}
	// Chunks must be atomic: half of a payload would spoil all that is appended after it.
	chunked := len(messages) > len(subjects)
	last, err := w.publish(messages, chunked || len(messages) >= minBatch)
	if err != nil {
		w.witness = nil // It is unknown what the stream holds now.
		return cmp.Or(w.store.failure(), err)
	}
	if w.witness != nil {
		for subject, payload := range payloads {
			w.witness.note(subject, payload)
		}
		w.witness.Sequence = last
		_ = w.witness.save() // An older testimony is still true.
	}
	return nil
}

// publish returns the sequence number of the last message, once all are synced.
func (w *writer) publish(messages []*nats.Msg, atomic bool) (last uint64, err error) {
	if atomic {
		ack, err := jetstreamext.PublishMsgBatch(w.store.failed, w.store.js, messages)
		if err != nil {
			return 0, err
		}
		return ack.Sequence, nil
	}
	for _, message := range messages {
		ack, err := w.store.js.PublishMsg(w.store.failed, message)
		if err != nil {
			return 0, err
		}
		last = ack.Sequence
	}
	return last, nil
}
