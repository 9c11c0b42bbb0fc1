package minion

import (
	"context"
	"slices"
	"sync"
	"time"
)

// When an outbox is full, its oldest item goes. The newest is always kept, whatever its size.
const (
	outboxItems = 10000
	outboxBytes = 16 << 20

	outboxPause   = time.Second
	outboxTimeout = time.Minute
	outboxTries   = 10 // for an item that a connected master refuses
)

// An outbox holds what routines have to tell a master, and sends it in order whenever one is
// connected. It has a goroutine only while it is not empty.
type outbox struct {
	*routines
	what string

	lock    sync.Mutex
	items   []*parcel
	bytes   int
	dropped int
	sending bool
}

type parcel struct {
	owner *master // nil for any
	size  int
	send  func(context.Context, *master) error
	tries int
}

func (b *outbox) add(owner *master, size int, send func(context.Context, *master) error) {
	if len(b.host.cfg.Masters) == 0 {
		return
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	b.items, b.bytes = append(b.items, &parcel{owner: owner, size: size, send: send}), b.bytes+size
	for len(b.items) > outboxItems || (b.bytes > outboxBytes && len(b.items) > 1) {
		b.bytes -= b.items[0].size
		b.items[0], b.items = nil, b.items[1:]
		if b.dropped++; b.dropped == 1 {
			b.host.log.Warn("too many " + b.what + " are waiting for the master, so the oldest are dropped")
		}
	}
	if !b.sending {
		b.sending = true
		b.agent.jobs.Go(b.drain)
	}
}

func (b *outbox) drain() {
	for b.life.Err() == nil {
		p, m, isEmpty := b.next()
		if isEmpty {
			return
		}
		if p == nil || !b.deliver(p, m) {
			sleep(b.life, time.After(outboxPause))
		}
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	if len(b.items) > 0 {
		b.host.log.Warn("stopping with "+b.what+" that no master has", "count", len(b.items))
	}
}

// next returns the oldest item whose master is connected, if there is one.
func (b *outbox) next() (_ *parcel, _ *master, isEmpty bool) {
	usual := b.masterFor(nil)
	b.lock.Lock()
	defer b.lock.Unlock()
	for _, p := range b.items {
		m := usual
		if p.owner != nil {
			m = p.owner
		}
		if m.session.Load() != nil {
			return p, m, false
		}
	}
	if len(b.items) > 0 {
		return nil, nil, false
	}
	if b.dropped > 0 {
		b.host.log.Warn("the master has not had all "+b.what, "dropped", b.dropped)
	}
	b.items, b.dropped, b.sending = nil, 0, false
	return nil, nil, true
}

// deliver reports whether p is done with.
func (b *outbox) deliver(p *parcel, m *master) bool {
	ctx, cancel := context.WithTimeout(b.life, outboxTimeout)
	defer cancel()
	before := m.session.Load()
	if err := p.send(ctx, m); err != nil {
		if m.session.Load() == before {
			p.tries++
		}
		if p.tries < outboxTries {
			return false
		}
		b.host.log.Error("the master refuses one of the "+b.what+", which is dropped", "error", err)
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	switch i := slices.Index(b.items, p); {
	case i == 0:
		b.items[0], b.items, b.bytes = nil, b.items[1:], b.bytes-p.size
	case i > 0:
		b.items, b.bytes = slices.Delete(b.items, i, i+1), b.bytes-p.size
	}
	return true
}
