package roster

import (
	"bytes"
	"fmt"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// aliveRow is the master's own row: the last time that it is known to have been running.
const aliveRow = "alive"

// Restore loads the stored facts and presence of the minions that SetKey has added.
// Call it once, before the roster is shared.
func (r *Roster) Restore() error {
	facts, err := store.Load[wire.FactsRecord](r.store.Facts)
	if err != nil {
		return err
	}
	for id, record := range facts {
		m := r.minions[id]
		if m == nil || !bytes.Equal(m.Key, record.GetOwner()) || !r.keepFacts {
			r.store.Facts.Delete(id)
			continue
		}
		grains, err := r.Decode(id, record.GetGrains())
		if err != nil {
			return fmt.Errorf("the stored facts of %s: %w", id, err)
		}
		m.Grains, m.GrainsHash = grains.values, grains.hash
	}
	return r.restorePresence()
}

func (r *Roster) restorePresence() error {
	master, err := store.Load[wire.PresenceRecord](r.store.Master)
	if err != nil {
		return err
	}
	presence, err := store.Load[wire.PresenceRecord](r.store.Presence)
	if err != nil {
		return err
	}
	for id, record := range presence {
		m := r.minions[id]
		if m == nil || !bytes.Equal(m.Key, record.GetOwner()) {
			r.store.Presence.Delete(id)
			continue
		}
		seen := record.GetSeenMs()
		if record.GetConnected() {
			seen = max(seen, master[aliveRow].GetSeenMs())
		}
		m.Expected, m.Address, m.LastSeen = record.GetConnected(), record.GetAddress(), time.UnixMilli(seen)
	}
	return nil
}

// MarkAlive stores that the master is running now. After a restart, that is when the minions
// that were connected count as last seen.
func (r *Roster) MarkAlive() error {
	return r.store.Master.Put(aliveRow, &wire.PresenceRecord{SeenMs: time.Now().UnixMilli()}).Wait()
}

// EndGrace stops expecting the minions that have not come back.
func (r *Roster) EndGrace() {
	for _, m := range r.Snapshot().Minions {
		if !m.Expected {
			continue
		}
		_ = r.update(m.ID, m.Key, func(m *Minion) (facts, presence store.Pending) { // It fails only if the key has gone.
			m.Expected = false
			r.putPresence(m)
			return facts, presence
		})
	}
}
