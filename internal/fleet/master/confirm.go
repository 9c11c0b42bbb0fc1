package master

import (
	"errors"
	"slices"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// ErrUnconfirmed refuses a job that would go further than its user agreed to. It names nobody,
// since the user may have no rights on them.
var ErrUnconfirmed = errors.New("the job was not sent, because its target now selects minions that were not confirmed")

func checkConfirmed(match []string, confirmed *wire.Confirmed) error {
	if confirmed == nil {
		return nil
	}
	agreed := slices.Sorted(slices.Values(confirmed.GetIds()))
	for _, id := range match {
		if _, ok := slices.BinarySearch(agreed, id); !ok {
			return ErrUnconfirmed
		}
	}
	return nil
}
