package minion

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const startRetry = time.Second

// FireEvent does not follow the minion to another member, since the first may have stored the event.
func (r remote) FireEvent(ctx context.Context, event fn.Event) error {
	if event.Local {
		return r.fireLocally(ctx, event)
	}
	request, err := wire.NewMinionEvent(event)
	if err == nil {
		request.Cause = wire.Text(cmp.Or(fn.JobOf(ctx).JID, process.JobAbove()))
		_, err = ask(r, func(c *link.Conn) (*wire.Empty, error) { return nil, c.FireEvent(ctx, request) })
	}
	return err
}

func (m masterlessCall) FireEvent(ctx context.Context, event fn.Event) error {
	return m.env.fireLocally(ctx, event)
}

// A startNotice is whether one master has stored the start events of this process.
type startNotice struct {
	mu            sync.Mutex
	tried, stored bool
}

// announceStart tells the master that the minion has started, unless an earlier session has.
func (s *session) announceStart(ctx context.Context) {
	s.start.mu.Lock()
	defer s.start.mu.Unlock()
	for !s.start.stored {
		err := s.request(ctx, &wire.Request{What: &wire.Request_Start{Start: &wire.MinionStart{Process: s.agent.process, Again: s.start.tried}}})
		s.start.tried = true
		if s.start.stored = err == nil; s.start.stored {
			return
		}
		select {
		case <-time.After(startRetry):
		case <-s.ended:
			return
		}
	}
}
