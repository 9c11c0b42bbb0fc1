package keys

import (
	"bytes"
	"errors"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Import returns an id's record with one of Salt's keys added. If the record already says the same
// it returns nil, and if Brine has decided otherwise, an error that says how.
func Import(old *wire.KeyRecord, key *wire.Key) (*wire.KeyRecord, error) {
	const pending = wire.KeyState_KEY_PENDING
	public, state := key.GetPublic(), key.GetState()
	held, isDenied := holds(old, public), bytes.Equal(old.GetDenied(), public)
	next := copyOf(old)
	switch {
	case held && old.GetState() == state, (held || isDenied) && (state == pending || state == wire.KeyState_KEY_DENIED):
		return nil, nil //nolint:nilnil // There is nothing to do.
	case held && old.GetState() != pending:
		return nil, errors.New("it is " + Word(old.GetState()) + " in Brine")
	case wasRemoved(old, public):
		return nil, errors.New("it has been deleted or retired in Brine")
	case state == wire.KeyState_KEY_DENIED && len(old.GetDenied()) > 0:
		return nil, errors.New("a later key has been denied in Brine")
	case state == wire.KeyState_KEY_DENIED:
		next.Denied = public
	case held:
		next.State = state
	case old.GetState() == wire.KeyState_KEY_ABSENT, old.GetState() == pending && state != pending:
		next = &wire.KeyRecord{State: state, Public: public, Denied: old.GetDenied(), Removed: old.GetRemoved()}
		if old.GetState() == pending || isDenied { // No one has accepted the key that asked for the id meanwhile.
			next.Denied = old.GetPublic()
		}
	default:
		return nil, errors.New("another key is " + Word(old.GetState()) + " for its id")
	}
	return next, nil
}

// Word returns a state's name in a sentence.
func Word(state wire.KeyState) string {
	for _, section := range Sections {
		if section.State == state {
			return section.Word
		}
	}
	return "absent"
}
