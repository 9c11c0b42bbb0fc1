package jobs

import (
	"context"
	"io"
	"sync"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A Watch gives one caller a job's outcomes: exactly one for each id that it targeted.
// In a rollout it also tells when each is sent the job. It queues no more than that, so a slow caller never holds the job up.
type Watch struct {
	JID string

	ready chan struct{}

	mu        sync.Mutex
	queue     backlog
	awaited   int
	closed    bool
	abandoned error
}

// NewWatch returns a watch that ends after so many final outcomes, or with -1 never.
func (t *Tracker) NewWatch(jid string, outcomes int) *Watch {
	return &Watch{JID: jid, ready: make(chan struct{}, 1), awaited: outcomes, queue: backlog{newFile: t.store.Scratch}}
}

// Deliver queues outcomes. A nil Watch drops them.
func (w *Watch) Deliver(outcomes ...*wire.Outcome) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, outcome := range outcomes {
		if outcome.GetKind().Final() {
			w.awaited--
		}
	}
	if !w.closed {
		w.queue.add(outcomes)
	}
	w.wake()
}

func (w *Watch) wake() {
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

// Abandon ends the watch with an error, after the outcomes that it has.
func (w *Watch) Abandon(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.abandoned = cause
	w.wake()
}

// Ready receives when Take may have something.
func (w *Watch) Ready() <-chan struct{} { return w.ready }

// Take returns the outcomes that have come, without waiting. With none, it says why there will be no more.
func (w *Watch) Take() (outcomes []*wire.Outcome, end error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	outcomes, err := w.queue.take()
	if !w.queue.isEmpty() || len(outcomes) > 0 && w.abandoned != nil {
		w.wake()
	}
	switch {
	case err != nil:
		return nil, err
	case len(outcomes) > 0:
		return outcomes, nil
	case w.awaited == 0:
		return nil, io.EOF
	}
	return nil, w.abandoned
}

// Next waits for outcomes, and returns all that have come. After the last it returns io.EOF.
func (w *Watch) Next(ctx context.Context) ([]*wire.Outcome, error) {
	for {
		if outcomes, end := w.Take(); len(outcomes) > 0 || end != nil {
			return outcomes, end
		}
		select {
		case <-w.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// maxBurst splits a burst of outcomes, so that printing starts early and messages stay small.
const maxBurst = 1 << 20

// Each calls emit with outcomes as they come, a message's worth at a time. After the last it returns io.EOF.
func (w *Watch) Each(ctx context.Context, emit func([]*wire.Outcome) error) error {
	for {
		outcomes, err := w.Next(ctx)
		if err == nil {
			err = InBursts(outcomes, emit)
		}
		if err != nil {
			return err
		}
	}
}

// InBursts calls emit with a message's worth of outcomes at a time.
func InBursts(outcomes []*wire.Outcome, emit func([]*wire.Outcome) error) (err error) {
	for len(outcomes) > 0 && err == nil {
		n := 0
		for size := 0; n < len(outcomes) && size < maxBurst; n++ {
			size += len(outcomes[n].GetId()) + len(outcomes[n].GetResult().GetValue())
		}
		err, outcomes = emit(outcomes[:n]), outcomes[n:]
	}
	return err
}

// Close stops queueing outcomes.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.queue.discard()
}
