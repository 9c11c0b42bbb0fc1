package keys

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// An id's key may hand over to a new one. The first of such a line is its owner: facts, pillar,
// the mine and jobs are bound to that, and so last for as long as the line does.
//
// An Ed25519 key ends when it is succeeded. Salt's RSA key stays good beside its successor until it
// is retired, so that a host can go back to Salt.

// OwnerOf returns the owner of a record's keys.
func OwnerOf(record *wire.KeyRecord) []byte {
	if len(record.GetOwner()) > 0 {
		return record.GetOwner()
	}
	return record.GetPublic()
}

// holds reports whether a key has the record's state.
func holds(record *wire.KeyRecord, key []byte) bool {
	return bytes.Equal(record.GetPublic(), key) || (len(key) > 0 && bytes.Equal(record.GetStock(), key))
}

// Owner returns the owner of a key that is accepted for id, or else nil.
func (r *Registry) Owner(id string, key []byte) []byte {
	if record := r.record(id); holds(record, key) {
		return acceptedOwner(record)
	}
	return nil
}

// Current returns the key that salt-key shows for an owner of id. For one that it does not know,
// that is the owner itself.
func (r *Registry) Current(id string, owner []byte) []byte {
	if record := r.record(id); bytes.Equal(OwnerOf(record), owner) {
		return record.GetPublic()
	}
	return owner
}

// OnEnded sets what is told when an accepted key ends while its id stays accepted under the same
// owner. Call it before the registry is shared.
func (r *Registry) OnEnded(tell func(id string, key []byte)) { r.onEnded = tell }

// Succeed makes next the key of id, and reports whether it did. The caller has seen proof that
// the holder of previous wants that. previous must be accepted or pending, and next inherits that.
func (r *Registry) Succeed(id string, previous, next []byte) (done bool, err error) {
	err = r.edit(id, func(record *wire.KeyRecord) bool {
		done = holds(record, previous) && !holds(record, next) && record.GetState() != wire.KeyState_KEY_REJECTED
		if record.Owner, record.Public = OwnerOf(record), next; link.IsRSA(previous) {
			record.Stock = previous
		}
		if bytes.Equal(record.GetDenied(), next) {
			record.Denied = nil
		}
		return done
	})
	return done && err == nil, err
}

// retired returns the record without Salt's key, or nil if key is not one that has it.
func retired(old *wire.KeyRecord, key *wire.Key) *wire.KeyRecord {
	if len(old.GetStock()) == 0 || !bytes.Equal(old.GetStock(), key.GetStock()) {
		return nil
	}
	next := copyOf(old)
	next.Stock = nil
	return next
}

func (r *Registry) tellEnded(id string, old, next *wire.KeyRecord) {
	if owner := acceptedOwner(next); r.onEnded == nil || owner == nil || !bytes.Equal(owner, acceptedOwner(old)) {
		return
	}
	for _, key := range [][]byte{old.GetPublic(), old.GetStock()} {
		if len(key) > 0 && !holds(next, key) {
			r.onEnded(id, key)
		}
	}
}

// noteRemoved makes next remember the RSA keys that an operator has taken out of the id's record,
// since Salt's folders still have them.
func noteRemoved(old, next *wire.KeyRecord) {
	next.Removed = slices.Clone(old.GetRemoved())
	for _, key := range [][]byte{old.GetPublic(), old.GetStock(), old.GetDenied()} {
		if link.IsRSA(key) && !holds(next, key) && !bytes.Equal(next.GetDenied(), key) && !wasRemoved(next, key) {
			next.Removed = append(next.Removed, digest(key))
		}
	}
}

func wasRemoved(record *wire.KeyRecord, key []byte) bool {
	wanted := digest(key)
	return slices.ContainsFunc(record.GetRemoved(), func(removed []byte) bool { return bytes.Equal(removed, wanted) })
}

func digest(key []byte) []byte {
	sum := sha256.Sum256(key)
	return sum[:16]
}
