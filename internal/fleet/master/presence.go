package master

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/master/tree"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// presencePoll gathers a fleet that comes or goes together into a few events.
const presencePoll = 500 * time.Millisecond

// A presenceWatch fires the presence events.
type presenceWatch struct {
	master *Master
	said   *events.Presence // nil until the store has been reached
	listed time.Time

	own     *roster.Snapshot
	below   *tree.View
	present map[string]bool // in those two
}

// watchPresence returns what fires presence events until its context ends. Call it before any minion can connect.
func (m *Master) watchPresence() func(context.Context) {
	if wanted := m.Config.PresenceEvents; wanted != nil && !*wanted {
		return func(context.Context) {}
	}
	w := &presenceWatch{master: m, listed: time.Now()}
	w.look()
	return func(ctx context.Context) {
		for poll := time.Tick(presencePoll); ; {
			select {
			case <-poll:
				if err := w.tell(ctx); err != nil {
					m.log.Debug("presence events are put off", "error", err)
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

// look counts a minion that is expected back as present, so that a master's restart loses nobody.
func (w *presenceWatch) look() map[string]bool {
	own, below := w.master.Roster.Snapshot(), w.master.tree.View()
	if own == w.own && below == w.below {
		return w.present
	}
	w.own, w.below, w.present = own, below, make(map[string]bool, len(w.present))
	for _, minion := range slices.Concat(own.Minions, below.Minions) {
		if (minion.Connected() || minion.Expected || below.Awaits(minion)) && (len(below.Minions) == 0 || pick(minion.ID, own, below) == minion) {
			w.present[minion.ID] = true
		}
	}
	return w.present
}

func (w *presenceWatch) tell(ctx context.Context) error {
	m := w.master
	if w.said == nil {
		if err := w.begin(ctx); err != nil {
			return err
		}
	}
	if leads, err := w.said.Follow(); !leads {
		return err
	}
	if w.said.Changed(w.look()) {
		if err := m.catchUp(ctx); err != nil { // A minion may only have moved to another member.
			return err
		}
		if present := w.look(); ctx.Err() == nil { // Those that a stopping master drops are not lost.
			if err := w.said.Tell(present); err != nil {
				return err
			}
		}
	}
	if m.Config.PresenceEvents != nil && time.Since(w.listed) >= m.Config.PresenceInterval {
		w.listed = time.Now()
		m.Events.Fire(events.Event{Tag: "salt/presence/present", Data: data.MapOf("present", data.ListOf(slices.Sorted(maps.Keys(w.present))...))})
	}
	return nil
}

func (w *presenceWatch) begin(ctx context.Context) error {
	if w.master.member != nil { // Its roster was empty at first.
		if err := w.master.catchUp(ctx); err != nil {
			return err
		}
		w.look()
	}
	said, err := w.master.Events.Presence(maps.Clone(w.present))
	if err == nil {
		w.said = said
	}
	return err
}
