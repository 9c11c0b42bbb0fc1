package jobs

import (
	"context"
	"io"
	"sync"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A Watch gives one caller a job's outcomes: exactly one for each id that it targeted.
// It queues at most that many, so a slow caller never holds the job up.
type Watch struct {
	JID string

	ready chan struct{}

	mu      sync.Mutex
	queue   []*wire.Outcome
	awaited int
	closed  bool
}

func newWatch(jid string, outcomes int) *Watch {
	return &Watch{JID: jid, ready: make(chan struct{}, 1), awaited: outcomes}
}

func (w *Watch) deliver(outcome *wire.Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaited--
	if !w.closed {
		w.queue = append(w.queue, outcome)
	}
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

// Next waits for outcomes, and returns all that have come. After the last it returns io.EOF.
func (w *Watch) Next(ctx context.Context) ([]*wire.Outcome, error) {
	for {
		w.mu.Lock()
		outcomes, awaited := w.queue, w.awaited
		w.queue = nil
		w.mu.Unlock()
		if len(outcomes) > 0 {
			return outcomes, nil
		}
		if awaited == 0 {
			return nil, io.EOF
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
		for len(outcomes) > 0 && err == nil {
			n := 0
			for size := 0; n < len(outcomes) && size < maxBurst; n++ {
				size += len(outcomes[n].GetId()) + len(outcomes[n].GetResult().GetValue())
			}
			err, outcomes = emit(outcomes[:n]), outcomes[n:]
		}
		if err != nil {
			return err
		}
	}
}

// Close stops queueing outcomes.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed, w.queue = true, nil
}
