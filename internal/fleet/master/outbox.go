package master

import (
	"errors"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// A minion that falls this many messages behind loses its session.
	maxQueued = 10_000

	// Acknowledgements wait for a message to ride on, so that they stay out of the way of the
	// returns that are still coming in: for this long at most, or until there are this many.
	maxAcknowledgeAfter = time.Second
	maxAcknowledgements = 64
)

var errBehind = errors.New("it is not reading what the master sends")

// An outbox sends a session's messages in order, without ever blocking the sender.
// It has a goroutine only while it has messages, since most sessions are idle.
type outbox struct {
	stream           wire.Link_SessionServer
	fail             func(error)
	acknowledgeAfter time.Duration

	mu       sync.Mutex
	queue    []*wire.FromMaster
	stored   []string // jids to acknowledge
	flush    *time.Timer
	opened   bool
	draining bool
	closed   bool
}

func (o *outbox) send(message *wire.FromMaster) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.push(message)
}

func (o *outbox) push(message *wire.FromMaster) {
	switch {
	case o.closed:
	case len(o.queue) >= maxQueued:
		o.closed = true
		go o.fail(errBehind)
	default:
		message.Stored, o.stored = o.stored, nil
		o.queue = append(o.queue, message)
		o.wake()
	}
}

func (o *outbox) wake() {
	if o.opened && !o.draining {
		o.draining = true
		go o.drain()
	}
}

// open starts sending what is queued.
func (o *outbox) open() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.opened = true
	o.wake()
}

func (o *outbox) acknowledge(jid string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	o.stored = append(o.stored, jid)
	switch {
	case len(o.stored) >= maxAcknowledgements:
		o.push(&wire.FromMaster{})
	case len(o.stored) > 1:
	case o.flush != nil:
		o.flush.Reset(o.acknowledgeAfter)
	default:
		o.flush = time.AfterFunc(o.acknowledgeAfter, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			if len(o.stored) > 0 {
				o.push(&wire.FromMaster{})
			}
		})
	}
}

func (o *outbox) drain() {
	for {
		o.mu.Lock()
		messages := o.queue
		o.queue, o.draining = nil, len(messages) > 0
		o.mu.Unlock()
		if len(messages) == 0 {
			return
		}
		for _, message := range messages {
			if err := o.stream.Send(message); err != nil {
				o.close()
				o.fail(err)
				return
			}
		}
	}
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed, o.queue = true, nil
}
