package master

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func (m *Master) openEvents() error {
	log, err := m.store.OpenEvents(24*time.Hour, 256<<20)
	if err == nil {
		m.Events = events.New(log, m.log)
	}
	return err
}

func (m *Master) closeEvents() {
	if m.Events != nil {
		m.Events.Close()
	}
}

// eventServer takes minions' events.
type eventServer struct {
	wire.UnimplementedEventsServer
	master *Master
}

func (s *eventServer) Fire(ctx context.Context, sent *wire.MinionEvent) (*wire.Empty, error) {
	return answer(ctx, s.master, func(ctx context.Context, minion *roster.Minion) (*wire.Empty, error) {
		event, err := events.FromMinion(minion.ID, sent)
		if err != nil {
			return nil, err
		}
		return &wire.Empty{}, s.master.Events.Store(ctx, event)
	})
}

func (f ownFleet) FireEvent(ctx context.Context, event fn.Event) error {
	return f.Master.Events.Store(ctx, events.Event{Tag: event.Tag, Data: event.Data})
}
