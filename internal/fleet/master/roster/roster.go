// Package roster holds what a master knows of each accepted minion: its facts and its presence.
package roster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// ErrNotAccepted reports a key that does not hold the id that it claims.
var ErrNotAccepted = errors.New("the minion's key is not accepted")

// A Session is the live link to a minion.
type Session interface {
	// SendJob queues a job without blocking. If it cannot be delivered, the session ends.
	SendJob(job *wire.JobRecord, timeout time.Duration, grainsHash []byte)
	// Running reports whether the minion was already running a job when the session opened, and
	// has not returned it since.
	Running(jid string) bool
	// FetchGrains returns when the minion has collected its grains again and they are stored.
	FetchGrains(ctx context.Context) error
	// FetchMine returns when the minion has run its mine functions again and they are stored.
	FetchMine(ctx context.Context) error
	// SendPillar queues the outcome of a render: the last good pillar, which may be nil, and why
	// the render failed if it did.
	SendPillar(packed []byte, failure string)
	Close(reason error)
}

// A Relay carries jobs to minions that are connected to another master. It reports what becomes of
// them to jobs.Tracker.Relayed.
type Relay interface {
	// Forward queues a job for some of its minions without blocking, and reports whether it could.
	Forward(job *wire.Forward) bool
}

// A Minion is one accepted id at one moment. It never changes: the roster replaces it.
type Minion struct {
	target.Facts
	Key        []byte // the first of its line of keys, which stays when they change: see keys.OwnerOf
	GrainsHash []byte
	PillarHash []byte
	PillarEnv  *wire.PillarEnv // as the minion's configuration asks
	Mine       []*wire.MineEntry
	Imported   time.Time // if its grains came from Salt's cache, when Salt wrote them

	Session  Session   // nil unless it is connected to this master
	Relay    Relay     // not nil if it is reached through another master
	Via      string    // the syndic that it is below; empty for the master's own
	Run      string    // of the cluster's member that has, or last had, its session
	Expected bool      // it was connected when the master last stopped, and the start-up grace is not over; or see BackBy
	BackBy   time.Time // until when it is expected, after it announced a restart; otherwise zero
	Address  string
	Version  string    // of Brine; known only while it is connected
	LastSeen time.Time // when its last session ended; zero if it never had one

	// The latest time, and place, from which a second machine tried to use its id and key.
	CloneSeen    time.Time
	CloneAddress string
}

// Connected reports whether the minion has a session, with this master or another.
func (m *Minion) Connected() bool { return m.Session != nil || (m.Relay != nil && !m.Expected) }

// A Roster is every accepted minion. Facts and presence belong to a key, not to an id.
type Roster struct {
	ServesStock bool // set it before Restore

	store     *store.Store
	keepFacts bool
	strings   data.Interner
	seal      cipher.AEAD

	mu       sync.RWMutex
	minions  map[string]*Minion
	snapshot *Snapshot        // nil if the ids have changed
	replaced map[string]bool  // since the snapshot
	members  map[string]Relay // the cluster's other members that are alive, by run
	arrival  chan struct{}    // closed and replaced when a minion stops being expected
}

// New returns an empty roster. Without keepFacts, facts stay in memory.
func New(s *store.Store, keepFacts bool) *Roster {
	return &Roster{store: s, keepFacts: keepFacts, minions: map[string]*Minion{}, arrival: make(chan struct{})}
}

// Get returns the minion with that id, or nil.
func (r *Roster) Get(id string) *Minion {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.minions[id]
}

// SetKey gives id a new accepted key, or with nil takes it off the roster. All that belonged to
// its old key is forgotten, and its session is closed.
func (r *Roster) SetKey(id string, key []byte) {
	r.mu.Lock()
	old := r.minions[id]
	delete(r.minions, id)
	if key != nil {
		r.minions[id] = &Minion{Facts: target.Facts{ID: id}, Key: key}
	}
	r.snapshot, r.replaced = nil, nil
	if old != nil {
		if !r.shared() { // In a cluster, the member that changed the key does it for all.
			r.Purge(id)
		}
		r.announceArrival()
	}
	r.mu.Unlock()
	if old != nil && old.Session != nil {
		old.Session.Close(ErrNotAccepted)
	}
}

// Purge removes what is stored for an id whose key has gone. It does not wait: a record that
// outlives its key is never used.
func (r *Roster) Purge(id string) {
	for _, table := range []store.Records{r.store.Facts, r.store.Pillar, r.store.Mine, r.store.Presence} {
		table.Delete(id)
	}
}

// update replaces a minion with an edited copy, and returns when what changed is stored.
// The copy is in force even if it could not be stored.
func (r *Roster) update(id string, key []byte, edit func(*Minion) []store.Pending) (err error) {
	r.mu.Lock()
	old := r.minions[id]
	if old == nil || !bytes.Equal(old.Key, key) {
		r.mu.Unlock()
		return ErrNotAccepted
	}
	next := *old
	writes := edit(&next) // Queued under the lock, so that the store sees changes in order.
	r.replace(&next)
	if old.Expected && !next.Expected {
		r.announceArrival()
	}
	r.mu.Unlock()
	for _, write := range writes {
		err = cmp.Or(write.Wait(), err)
	}
	return err
}

func (r *Roster) announceArrival() {
	close(r.arrival)
	r.arrival = make(chan struct{})
}

// Grains are a minion's claims, decoded and checked.
type Grains struct {
	packed, hash []byte
	values       *data.Map
	env          *wire.PillarEnv
}

// Values returns the grains.
func (g Grains) Values() *data.Map { return g.values }

// For adds the environments that the minion's pillar is to be compiled in.
func (g Grains) For(env *wire.PillarEnv) Grains {
	g.env = env
	return g
}

// Decode reads the grains that the minion id sent. Its id grain comes from its key, not from them.
func (r *Roster) Decode(id string, packed []byte) (Grains, error) {
	if len(packed) > wire.MaxGrains {
		return Grains{}, fmt.Errorf("the grains take %d KiB, and the limit is %d KiB", len(packed)>>10, wire.MaxGrains>>10)
	}
	values, err := r.strings.UnpackMap(packed)
	if err != nil {
		return Grains{}, fmt.Errorf("grains: %w", err)
	}
	values.Set("id", id)
	return Grains{packed: packed, hash: wire.GrainsHash(packed), values: values}, nil
}

func (r *Roster) putGrains(m *Minion, grains Grains) (write store.Pending) {
	m.Grains, m.GrainsHash, m.Imported = grains.values, grains.hash, time.Time{}
	if r.keepFacts {
		write = r.store.Facts.Put(m.ID, &wire.FactsRecord{Owner: m.Key, Grains: grains.packed})
	}
	return write
}

func (m *Minion) forgetGrains() { m.Grains, m.GrainsHash, m.Imported = nil, nil, time.Time{} }

func (r *Roster) putPresence(m *Minion) store.Pending {
	return r.store.Presence.Put(m.ID, &wire.PresenceRecord{
		Owner: m.Key, Connected: m.Session != nil || m.Expected, SeenMs: m.LastSeen.UnixMilli(), Address: m.Address,
		Run: m.Run, Version: m.Version,
	})
}

// SetGrains stores a minion's new grains.
func (r *Roster) SetGrains(id string, key []byte, grains Grains) error {
	return r.update(id, key, func(m *Minion) []store.Pending {
		m.PillarEnv = grains.env
		return []store.Pending{r.putGrains(m, grains)}
	})
}

// A FactSet names some kinds of fact.
type FactSet struct{ Grains, Pillar bool }

// Forget makes facts of a minion unknown, unless it has sent new ones since it was seen.
func (r *Roster) Forget(seen *Minion, which FactSet) error {
	return r.update(seen.ID, seen.Key, func(m *Minion) (writes []store.Pending) {
		if m.Session != nil && m.Session != seen.Session {
			return nil
		}
		if which.Grains && m.Grains == seen.Grains {
			m.forgetGrains()
			writes = append(writes, r.store.Facts.Delete(m.ID))
		}
		if which.Pillar && m.Pillar == seen.Pillar {
			m.Pillar, m.PillarHash, writes = nil, nil, append(writes, r.store.Pillar.Delete(m.ID))
		}
		return writes
	})
}

// An Arrival is what a new session brings.
type Arrival struct {
	Session          Session
	Grains           Grains
	Address, Version string
	Run              string // empty for a lone master
}

// Connect makes a minion present, together with its grains.
func (r *Roster) Connect(id string, key []byte, a Arrival) error {
	return r.update(id, key, func(m *Minion) (writes []store.Pending) {
		if m.Relay, m.Run = nil, a.Run; r.shared() {
			m.GrainsHash, m.PillarHash = nil, nil // Stored again, in case a write failed with the last session.
		}
		if !bytes.Equal(m.GrainsHash, a.Grains.hash) || !m.Imported.IsZero() {
			writes = append(writes, r.putGrains(m, a.Grains))
		}
		storedAsIs := m.Expected && m.BackBy.IsZero() && m.Address == a.Address
		m.BackBy = time.Time{}
		m.Session, m.Expected, m.Address, m.Version, m.LastSeen = a.Session, false, a.Address, a.Version, clock.Now()
		if m.PillarEnv = a.Grains.env; !storedAsIs {
			writes = append(writes, r.putPresence(m))
		}
		return writes
	})
}

// Disconnect makes a minion absent, without waiting for the store. If it is the master that is
// stopping, or its run in a cluster, the minion stays stored as connected, so that the next master expects it.
func (r *Roster) Disconnect(id string, key []byte, masterStopping bool) {
	_ = r.update(id, key, func(m *Minion) []store.Pending { // It fails only if the key has gone.
		if m.Session == nil {
			return nil // Another member has displaced it.
		}
		m.Session, m.Version, m.LastSeen = nil, "", clock.Now()
		if !masterStopping {
			r.putPresence(m)
		}
		return nil
	})
}

// NoteClone records that a second machine tried to use a minion's id and key.
func (r *Roster) NoteClone(id string, key []byte, address string) {
	_ = r.update(id, key, func(m *Minion) []store.Pending { // It fails only if the key has gone.
		m.CloneSeen, m.CloneAddress = time.Now(), address
		return nil
	})
}
