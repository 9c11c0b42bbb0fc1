package roster

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// aliveRow is the master's own row: the last time that it is known to have been running.
const aliveRow = "alive"

// Restore loads all that is stored of the minions that SetKey has added.
// Call it once, before the roster is shared.
func (r *Roster) Restore() error {
	if r.shared() {
		return nil // Follow brings it.
	}
	master, err := store.Load[wire.PresenceRecord](r.store.Master)
	if r.ServesStock && master[aliveRow] == nil { // It has never run, so its RSA keys are Salt's, whose minions are on their way.
		for _, m := range r.minions {
			m.Expected = len(m.Key) > ed25519.PublicKeySize
		}
	}
	return errors.Join(err,
		restore(r, r.store.Facts, r.keepFacts, r.restoreGrains),
		restore(r, r.store.Pillar, r.keepFacts, r.restorePillar),
		restore(r, r.store.Mine, r.keepFacts, restoreMine),
		restore(r, r.store.Presence, true, func(m *Minion, record *wire.PresenceRecord) error {
			seen := record.GetSeenMs()
			if record.GetConnected() {
				seen = max(seen, master[aliveRow].GetSeenMs())
			}
			m.Expected, m.Address, m.LastSeen = record.GetConnected(), record.GetAddress(), time.UnixMilli(seen)
			return nil
		}))
}

func (r *Roster) restoreGrains(m *Minion, record *wire.FactsRecord) error {
	grains, err := r.Decode(m.ID, record.GetGrains())
	m.Grains, m.GrainsHash = grains.values, grains.hash
	if at := record.GetImportedMs(); at != 0 {
		m.Imported = time.UnixMilli(at)
	}
	return err
}

func restoreMine(m *Minion, record *wire.MineRecord) error {
	m.Mine = record.GetEntries()
	return nil
}

// An owned is a stored record that belongs to a key.
type owned[R any] interface {
	*R
	proto.Message
	GetOwner() []byte
}

// restore applies the records of a table that belong to accepted keys, and deletes the others.
func restore[R any, P owned[R]](r *Roster, table store.Records, wanted bool, apply func(*Minion, P) error) error {
	return table.Each(func(id string, encoded []byte) error {
		record := P(new(R))
		if err := proto.Unmarshal(encoded, record); err != nil {
			return err
		}
		if m := r.minions[id]; m == nil || !bytes.Equal(m.Key, record.GetOwner()) || !wanted {
			table.Delete(id)
		} else if err := apply(m, record); err != nil {
			return fmt.Errorf("the stored facts of %s: %w", id, err)
		}
		return nil
	})
}

// MarkAlive stores that the master is running now. After a restart, that is when the minions
// that were connected count as last seen.
func (r *Roster) MarkAlive() error {
	return r.store.Master.Put(aliveRow, &wire.PresenceRecord{SeenMs: clock.Now().UnixMilli()}).Wait()
}

// EndGrace stops expecting the minions that have not come back.
func (r *Roster) EndGrace() {
	for _, m := range r.Snapshot().Minions {
		if !m.Expected || !m.BackBy.IsZero() {
			continue
		}
		_ = r.update(m.ID, m.Key, func(m *Minion) []store.Pending { // It fails only if the key has gone.
			m.Expected = false
			r.putPresence(m)
			return nil
		})
	}
}

// AwaitRestart is Disconnect for a minion that has said that it will be back. It stays stored as
// connected, so a cluster's other members hand its jobs to this one, which holds them.
func (r *Roster) AwaitRestart(id string, key []byte, until time.Time) {
	_ = r.update(id, key, func(m *Minion) []store.Pending { // It fails only if the key has gone.
		if m.Session != nil {
			m.Session, m.Version, m.LastSeen, m.Expected, m.BackBy = nil, "", clock.Now(), true, until
		}
		return nil
	})
}

// Expect awaits a minion that is about to connect, until EndRestart. It reports whether it began to.
func (r *Roster) Expect(id string, key []byte, until time.Time) (began bool) {
	_ = r.update(id, key, func(m *Minion) []store.Pending { // It fails only if the key has gone.
		if began = !m.Connected() && m.BackBy.IsZero(); began {
			m.Expected, m.BackBy = true, until
		}
		return nil
	})
	return began
}

// EndRestart stops expecting a minion, and reports whether it was still awaited until that time.
func (r *Roster) EndRestart(id string, key []byte, until time.Time) (late bool) {
	_ = r.update(id, key, func(m *Minion) []store.Pending { // It fails only if the key has gone.
		if late = m.BackBy.Equal(until); late {
			m.Expected, m.BackBy = false, time.Time{}
			r.putPresence(m)
		}
		return nil
	})
	return late
}
