package link

import (
	"context"
	"errors"
	"sync"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// An eventQueue has one call of Fire under way at a time, and events that come during it share the
// next. It holds one event for each caller who has not given up.
type eventQueue struct {
	mu      sync.Mutex
	waiting []queuedEvent
	sending bool
}

type queuedEvent struct {
	*wire.MinionEvent
	abandoned <-chan struct{}
	stored    chan error
}

// FireEvent returns when the master has stored an event.
func (c *Conn) FireEvent(ctx context.Context, event *wire.MinionEvent) error {
	q, stored := &c.events, make(chan error, 1)
	q.mu.Lock()
	q.waiting = append(q.waiting, queuedEvent{event, ctx.Done(), stored})
	if !q.sending {
		q.sending = true
		go c.sendEvents(context.WithoutCancel(ctx)) // It ends with the queue, or the connection.
	}
	q.mu.Unlock()
	select {
	case err := <-stored:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Conn) sendEvents(ctx context.Context) {
	for batch := c.events.take(); len(batch) > 0; batch = c.events.take() {
		request := &wire.MinionEvents{}
		for _, each := range batch {
			request.Events = append(request.Events, each.MinionEvent)
		}
		reply, err := wire.NewEventsClient(c.Calls()).Fire(ctx, request)
		for i, each := range batch {
			if refusal := reply.GetRefusals()[uint32(i)]; refusal != "" {
				each.stored <- errors.New(refusal)
			} else {
				each.stored <- err
			}
		}
	}
}

func (q *eventQueue) take() (batch []queuedEvent) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for bytes := 0; len(q.waiting) > 0 && len(batch) < wire.MaxEventsAtOnce && bytes < wire.MaxEvent; q.waiting = q.waiting[1:] {
		select {
		case <-q.waiting[0].abandoned:
		default:
			batch, bytes = append(batch, q.waiting[0]), bytes+q.waiting[0].Size()
		}
	}
	if q.sending = len(batch) > 0; len(q.waiting) == 0 {
		q.waiting = nil
	}
	return batch
}
