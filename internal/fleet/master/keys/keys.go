// Package keys decides which key may use which minion id.
package keys

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// MaxPending bounds the keys that strangers can make the master store.
const MaxPending = 100_000

// ErrTooManyPending reports an offer made while MaxPending ids have no accepted key.
var ErrTooManyPending = fmt.Errorf("the master already has %d unaccepted keys", MaxPending)

// A Registry holds every key that the master has seen. A change is visible only once it is stored.
type Registry struct {
	table    *store.Table
	onAccept func(id string, owner []byte)
	onEnded  func(id string, key []byte) // may be nil

	// Offers for different ids go on together, to share a commit. An operator's change excludes them all.
	changing sync.RWMutex
	offering [256]sync.Mutex
	seed     maphash.Seed

	mu         sync.RWMutex
	records    map[string]*wire.KeyRecord // replaced, never changed
	revisions  map[string]uint64          // in a shared table; kept for deleted records too
	unaccepted int                        // records without an accepted key
	waiters    map[string]chan struct{}   // for pending ids; closed when the record changes
}

// Open loads the keys. onAccept is told of the owner of each id's accepted key, now and whenever it
// changes; that is nil when the id no longer has one.
func Open(table *store.Table, onAccept func(id string, owner []byte)) (*Registry, error) {
	r := &Registry{
		table: table, onAccept: onAccept, seed: maphash.MakeSeed(),
		records: map[string]*wire.KeyRecord{}, revisions: map[string]uint64{}, waiters: map[string]chan struct{}{},
	}
	if table.Shared() {
		return r, nil
	}
	records, err := store.Load[wire.KeyRecord](table)
	if err != nil {
		return nil, err
	}
	for id, record := range records {
		r.publish(id, record, 0)
	}
	return r, nil
}

// Follow applies a change to a shared table. It is the only way in which those become visible,
// this member's own included, so every member sees them in one order.
func (r *Registry) Follow(change store.Change) error {
	record := &wire.KeyRecord{}
	err := proto.Unmarshal(change.Record, record)
	if _, revision := r.version(change.ID); err == nil && change.Revision > revision {
		r.publish(change.ID, record, change.Revision)
	}
	return err
}

// An update is a record, and the revision that it is to replace.
type update struct {
	record   *wire.KeyRecord
	revision uint64
}

func (r *Registry) version(id string) (*wire.KeyRecord, uint64) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.records[id], r.revisions[id]
}

func (r *Registry) record(id string) *wire.KeyRecord {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.records[id]
}

// State returns the standing of key under id.
func (r *Registry) State(id string, key []byte) wire.KeyState { return stateOf(r.record(id), key) }

func stateOf(record *wire.KeyRecord, key []byte) wire.KeyState {
	switch {
	case holds(record, key):
		return record.GetState()
	case record.GetState() == wire.KeyState_KEY_REJECTED:
		return wire.KeyState_KEY_REJECTED // A new key does not get round a rejection.
	case bytes.Equal(record.GetDenied(), key):
		return wire.KeyState_KEY_DENIED
	}
	return wire.KeyState_KEY_ABSENT
}

// Offer registers a key that claims id, and returns its standing. verdict is what the master's
// policy makes of a key that no operator has decided on: pending, accepted or rejected.
func (r *Registry) Offer(id string, key []byte, verdict wire.KeyState) (wire.KeyState, error) {
	defer r.takeTurn(id)()
	for {
		if state, err := r.offer(id, key, verdict); !errors.Is(err, store.ErrConflict) {
			return state, err
		}
	}
}

// takeTurn excludes other changes to id until its result is called.
func (r *Registry) takeTurn(id string) (end func()) {
	r.changing.RLock()
	turn := &r.offering[maphash.String(r.seed, id)%uint64(len(r.offering))]
	turn.Lock()
	return func() {
		turn.Unlock()
		r.changing.RUnlock()
	}
}

func (r *Registry) offer(id string, key []byte, verdict wire.KeyState) (wire.KeyState, error) {
	old, revision := r.version(id)
	state := stateOf(old, key)
	next := &wire.KeyRecord{State: verdict, Public: key, Denied: old.GetDenied(), Removed: old.GetRemoved()}
	switch {
	case old.GetState() == wire.KeyState_KEY_ABSENT:
		if isEmpty(old) && verdict != wire.KeyState_KEY_ACCEPTED && r.isFull() {
			return state, ErrTooManyPending
		}
		if state == wire.KeyState_KEY_DENIED {
			next.Denied = nil
		}
	case state == wire.KeyState_KEY_ABSENT:
		next = withDenied(old, key)
	case state != wire.KeyState_KEY_PENDING || verdict == state:
		return state, nil
	default:
		next = copyOf(old)
		next.State = verdict
	}
	if _, err := r.save(map[string]update{id: {next, revision}}); err != nil {
		return state, err
	}
	return stateOf(next, key), nil
}

func (r *Registry) isFull() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.unaccepted >= MaxPending
}

// Await returns when key is no longer pending under id, or ctx ends.
func (r *Registry) Await(ctx context.Context, id string, key []byte) {
	for ctx.Err() == nil {
		r.mu.Lock()
		if stateOf(r.records[id], key) != wire.KeyState_KEY_PENDING {
			r.mu.Unlock()
			return
		}
		changed := r.waiters[id]
		if changed == nil {
			changed = make(chan struct{})
			r.waiters[id] = changed
		}
		r.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// List returns every key, sorted by id.
func (r *Registry) List() []*wire.Key {
	r.mu.RLock()
	var keys []*wire.Key
	for id, record := range r.records {
		if record.GetState() != wire.KeyState_KEY_ABSENT {
			keys = append(keys, &wire.Key{Id: id, State: record.GetState(), Public: record.GetPublic(), Stock: record.GetStock()})
		}
		if len(record.GetDenied()) > 0 {
			keys = append(keys, &wire.Key{Id: id, State: wire.KeyState_KEY_DENIED, Public: record.GetDenied()})
		}
	}
	r.mu.RUnlock()
	slices.SortFunc(keys, func(a, b *wire.Key) int {
		return cmp.Or(cmp.Compare(a.GetId(), b.GetId()), cmp.Compare(a.GetState(), b.GetState()))
	})
	return keys
}

// Count returns how many of List's keys are in each state.
func (r *Registry) Count() map[wire.KeyState]int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	counts := map[wire.KeyState]int{}
	for _, record := range r.records {
		if counts[record.GetState()]++; len(record.GetDenied()) > 0 {
			counts[wire.KeyState_KEY_DENIED]++
		}
	}
	delete(counts, wire.KeyState_KEY_ABSENT)
	return counts
}

func isEmpty(record *wire.KeyRecord) bool {
	return len(record.GetPublic()) == 0 && len(record.GetDenied()) == 0
}

// save returns when the updates are visible, with the fault of each that was not stored. If its only
// fault is that other members changed some of the ids first, the error is store.ErrConflict.
func (r *Registry) save(updates map[string]update) (faults map[string]error, err error) {
	writes := make(map[string]store.Pending, len(updates))
	for id, next := range updates {
		writes[id] = r.table.Swap(id, next.record, next.revision)
	}
	faults = map[string]error{}
	var conflict error
	for id, write := range writes {
		switch failure := write.Wait(); {
		case errors.Is(failure, store.ErrConflict):
			faults[id], conflict = failure, failure
		case failure != nil:
			faults[id], err = failure, failure
		case !r.table.Shared():
			r.publish(id, updates[id].record, 0)
		}
	}
	return faults, cmp.Or(err, r.table.Sync(context.Background()), conflict)
}

func acceptedOwner(record *wire.KeyRecord) []byte {
	if record.GetState() == wire.KeyState_KEY_ACCEPTED {
		return OwnerOf(record)
	}
	return nil
}

func (r *Registry) publish(id string, record *wire.KeyRecord, revision uint64) {
	old := r.record(id)
	if owner := acceptedOwner(record); !bytes.Equal(owner, acceptedOwner(old)) {
		r.onAccept(id, owner) // First, so that a minion that is told it is accepted is on the roster.
	}
	defer r.tellEnded(id, old, record) // Last, so that the key cannot connect again.
	r.mu.Lock()
	defer r.mu.Unlock()
	if !isEmpty(old) && acceptedOwner(old) == nil {
		r.unaccepted--
	}
	if !isEmpty(record) && acceptedOwner(record) == nil {
		r.unaccepted++
	}
	if r.records[id] = record; revision > 0 {
		r.revisions[id] = revision
	}
	if isEmpty(record) && len(record.GetRemoved()) == 0 {
		delete(r.records, id)
	}
	if waiter := r.waiters[id]; waiter != nil {
		close(waiter)
		delete(r.waiters, id)
	}
}
