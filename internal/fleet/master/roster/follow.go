package roster

import (
	"bytes"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

var errDisplaced = errors.New("another member of the cluster has taken its place, or has it as absent")

func (r *Roster) shared() bool { return r.store.Presence.Shared() }

// Follow applies what another member of the cluster has stored about a minion.
func (r *Roster) Follow(change store.Change) error {
	switch change.Table {
	case store.FactsTable:
		return follow(r, change, r.restoreGrains, (*Minion).forgetGrains)
	case store.PillarTable:
		return follow(r, change, r.restorePillar, func(m *Minion) { m.Pillar, m.PillarHash = nil, nil })
	case store.MineTable:
		return follow(r, change, restoreMine, func(m *Minion) { m.Mine = nil })
	case store.PresenceTable:
		return r.followPresence(change)
	}
	return nil
}

// follow resets a part of a minion, and then fills it in from the change, unless that is a removal.
func follow[R any, P owned[R]](r *Roster, change store.Change, apply func(*Minion, P) error, reset func(*Minion)) error {
	record := P(new(R))
	err := proto.Unmarshal(change.Record, record)
	known, removal := r.Get(change.ID), len(change.Record) == 0
	if err != nil || known == nil || (!removal && !bytes.Equal(known.Key, record.GetOwner())) {
		return err
	}
	_ = r.update(known.ID, known.Key, func(m *Minion) []store.Pending { // It fails only if the key has gone.
		if change.Superseded() {
			return nil
		}
		if reset(m); !removal {
			err = apply(m, record)
		}
		return nil
	})
	return err
}

// followPresence ends a session that the store no longer shows. Its minion connects again, and so
// puts right whatever was overwritten.
func (r *Roster) followPresence(change store.Change) error {
	var displaced Session
	err := follow(r, change, func(m *Minion, record *wire.PresenceRecord) error {
		m.Address, m.LastSeen = record.GetAddress(), time.UnixMilli(record.GetSeenMs())
		if record.GetConnected() {
			m.Run, m.Relay, m.Version = record.GetRun(), r.members[record.GetRun()], record.GetVersion()
		}
		return nil
	}, func(m *Minion) {
		displaced, m.Session, m.Run, m.Relay, m.Version = m.Session, nil, "", nil, ""
		m.Expected, m.BackBy = false, time.Time{}
	})
	if displaced != nil {
		displaced.Close(errDisplaced)
	}
	return err
}

// SetMembers gives the other members of the cluster that are alive, by run. Only their sessions count.
func (r *Roster) SetMembers(members map[string]Relay) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = members
	for _, old := range r.minions {
		if relay := members[old.Run]; relay != old.Relay {
			m := *old
			m.Relay, m.LastSeen = relay, clock.Now()
			r.replace(&m)
		}
	}
}
