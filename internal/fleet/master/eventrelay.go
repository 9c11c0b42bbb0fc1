package master

import (
	"context"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// syndicEvents is one syndic's tree.Events.
type syndicEvents struct {
	*events.Syndic
	master *Master
	id     string
}

func (m *Master) eventsFrom(p *link.Peer) syndicEvents {
	return syndicEvents{m.Events.FromSyndic(p.ID, m.Keys.Owner(p.ID, p.Key)), m, p.ID}
}

func (s syndicEvents) Take(batch *wire.EventBatch) error {
	locate := s.master.locator()
	return s.Syndic.Take(batch, func(id string) bool {
		minion := locate(id)
		return minion != nil && minion.Via == s.id
	})
}

// passEvents answers a higher master's request for events, when there are some.
func (b *branch) passEvents(ctx context.Context, wanted *wire.EventsWanted) error {
	after := events.Position(wanted.GetAfter())
	batch, err := b.master.Events.ForAbove(ctx, after)
	if err == nil && len(batch.GetEvents()) > 0 {
		err = b.master.catchUp(ctx)
	}
	if err != nil {
		batch = &wire.EventBatch{Cursor: wanted.GetAfter()} // It asks again after a pause.
	}
	if err := b.send(nil); err != nil { // The higher master takes a minion's events only once it knows of the minion.
		return err
	}
	b.sending.Lock()
	defer b.sending.Unlock()
	return b.stream.Send(&wire.FromBelow{Message: &wire.FromBelow_Events{Events: batch}})
}
