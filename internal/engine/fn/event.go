package fn

import "github.com/brine-fleet/brine/internal/lang/data"

// An Event is a tag and its data, for the master's bus.
//
// A master fires Data as the payload. A minion's event arrives as Salt's does, with Data under
// "data" beside the minion's "id"; only below salt/beacon/ID/ is Data itself the payload.
type Event struct {
	Tag  string
	Data *data.Map

	// Preload holds further keys for the payload of a minion's event. It cannot replace the usual ones.
	Preload *data.Map
}
