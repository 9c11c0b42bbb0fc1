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
	// Bare, if it is not nil, is sent in place of Data, for a minion's data that is not a map.
	Bare data.Value
	// Local keeps a minion's event on its own bus, where all go on a minion that has no master.
	Local bool
}
