package keys

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Verb names the change that takes a key to a state. It is empty if there is none.
func Verb(to wire.KeyState) string {
	return map[wire.KeyState]string{
		wire.KeyState_KEY_ACCEPTED: "accept", wire.KeyState_KEY_REJECTED: "reject", wire.KeyState_KEY_ABSENT: "delete", wire.KeyState_KEY_RETIRED: "retire",
	}[to]
}

// Done turns a Verb into its past participle.
func Done(verb string) string { return strings.TrimSuffix(verb, "e") + "ed" }

// Change accepts, rejects, retires or (with KEY_ABSENT) deletes keys. It returns those that it changed
// and, with an error, those whose write failed. It passes over a key that is no longer as the caller saw it.
func (r *Registry) Change(keys []*wire.Key, to wire.KeyState) (changed, failed []*wire.Key, err error) {
	if Verb(to) == "" {
		return nil, nil, errors.New("a key can only be accepted, rejected, retired or deleted")
	}
	r.changing.Lock()
	defer r.changing.Unlock()
	if err := r.table.Sync(context.Background()); err != nil {
		return nil, nil, err
	}
	for {
		tried, updates := r.plan(keys, to)
		faults, err := r.save(updates)
		keys = nil // Those that another member got to first are looked at again.
		for _, key := range tried {
			switch fault := faults[key.GetId()]; {
			case fault == nil:
				changed = append(changed, key)
			case errors.Is(fault, store.ErrConflict):
				keys = append(keys, key)
			default:
				failed = append(failed, key)
			}
		}
		if !errors.Is(err, store.ErrConflict) {
			return changed, failed, err
		}
	}
}

// plan returns the keys that can go to a new state, and the records that take them there.
func (r *Registry) plan(keys []*wire.Key, to wire.KeyState) (movable []*wire.Key, updates map[string]update) {
	updates = map[string]update{}
	for _, key := range keys {
		old, updated := updates[key.GetId()]
		if !updated {
			old.record, old.revision = r.version(key.GetId())
		}
		if next := moved(old.record, key, to); next != nil {
			noteRemoved(old.record, next)
			updates[key.GetId()] = update{next, old.revision}
			movable = append(movable, key)
		}
	}
	return movable, updates
}

// moved returns the record after key has gone to a new state, or nil if it cannot go there.
func moved(old *wire.KeyRecord, key *wire.Key, to wire.KeyState) *wire.KeyRecord {
	isDenied := key.GetState() == wire.KeyState_KEY_DENIED && bytes.Equal(old.GetDenied(), key.GetPublic())
	isHolder := key.GetState() == old.GetState() && bytes.Equal(old.GetPublic(), key.GetPublic())
	switch {
	case len(key.GetPublic()) == 0:
		return nil
	case to == wire.KeyState_KEY_RETIRED:
		return retired(old, key)
	case isHolder && to == wire.KeyState_KEY_ABSENT:
		return &wire.KeyRecord{Denied: old.GetDenied()}
	case isHolder:
		next := copyOf(old)
		next.State = to
		return next
	case isDenied && to == wire.KeyState_KEY_ABSENT:
		return withDenied(old, nil)
	case isDenied && (to == wire.KeyState_KEY_ACCEPTED || old.GetState() == wire.KeyState_KEY_ABSENT):
		return &wire.KeyRecord{State: to, Public: key.GetPublic()}
	}
	return nil // Rejecting a denied key would throw out the one that holds its id.
}
