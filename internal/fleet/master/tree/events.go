package tree

import (
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// eventsPace bounds how fast a syndic can fill the stream, and gathers a trickle into batches.
	eventsPace  = 20 * time.Millisecond
	eventsRetry = time.Second
)

// Events stores what comes from one syndic's bus.
type Events interface {
	Wanted() (*wire.EventsWanted, error)
	Take(*wire.EventBatch) error
}

// pullEvents asks for one batch at a time, so events wait below, in that master's store, and never
// hold up the link's jobs.
func (t *Tree) pullEvents(l *Link, events Events) {
	for pause := time.Duration(0); ; {
		select {
		case <-time.After(pause):
		case <-l.ended:
			return
		}
		pause = eventsRetry
		wanted, err := events.Wanted()
		if err != nil || !l.send(&wire.FromAbove{Message: &wire.FromAbove_Events{Events: wanted}}) {
			continue
		}
		select {
		case batch := <-l.events:
			if batch.GetCursor() == wanted.GetAfter() {
				continue
			}
			if err := events.Take(batch); err != nil {
				t.log.Warn("a syndic's events were not stored", "syndic", l.id, "error", err)
			} else {
				pause = eventsPace
			}
		case <-l.ended:
			return
		}
	}
}

// takeEvents drops a batch that was not asked for.
func (l *Link) takeEvents(batch *wire.EventBatch) {
	select {
	case l.events <- batch:
	default:
	}
}
