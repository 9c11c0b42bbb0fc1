package keys

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Protocol returns the highest version of Salt's protocol that id has proved it speaks, or 0.
func (r *Registry) Protocol(id string) int { return int(r.record(id).GetProtocol()) }

// SetProtocol records that the holder of an accepted key has spoken a version of Salt's protocol.
// It does nothing for a lower version, or another key.
func (r *Registry) SetProtocol(id string, key []byte, version int) error {
	if r.Protocol(id) >= version {
		return nil
	}
	return r.edit(id, func(record *wire.KeyRecord) bool {
		raise := stateOf(record, key) == wire.KeyState_KEY_ACCEPTED && int(record.GetProtocol()) < version
		record.Protocol = int64(version)
		return raise
	})
}

// edit gives change a copy of an id's record, and stores that if change returns true.
// If another member of the cluster gets there first, it starts again.
func (r *Registry) edit(id string, change func(*wire.KeyRecord) bool) error {
	defer r.takeTurn(id)()
	for {
		old, revision := r.version(id)
		next := copyOf(old)
		if !change(next) {
			return nil
		}
		if _, err := r.save(map[string]update{id: {next, revision}}); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func copyOf(record *wire.KeyRecord) *wire.KeyRecord {
	if record == nil {
		return &wire.KeyRecord{}
	}
	return proto.CloneOf(record)
}

func withDenied(record *wire.KeyRecord, denied []byte) *wire.KeyRecord {
	next := copyOf(record)
	next.Denied = denied
	return next
}
