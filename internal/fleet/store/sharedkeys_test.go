package store_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func TestOfThreeKeysThatRaceForAnIDOnlyOneIsAccepted(t *testing.T) {
	t.Parallel()
	const accepted = wire.KeyState_KEY_ACCEPTED
	var registries [3]*keys.Registry
	replicas := store.OpenThree(t, func(i int, s *store.Store) func(store.Change) {
		registries[i], _ = keys.Open(s.Keys, func(string, []byte) {}) // It reads nothing, so it cannot fail.
		return func(change store.Change) { _ = registries[i].Follow(change) }
	})
	var told [40][3]wire.KeyState
	var all sync.WaitGroup
	for id := range told {
		for member, registry := range registries {
			all.Go(func() {
				var err error
				if told[id][member], err = registry.Offer(strconv.Itoa(id), []byte{byte(member)}, accepted); err != nil {
					t.Error(err)
				}
			})
		}
	}
	all.Wait()
	for reader, registry := range registries {
		if err := replicas[reader].Sync(t.Context()); err != nil {
			t.Fatal(err)
		}
		for id, states := range told {
			winners := 0
			for member, state := range states {
				holds := registry.State(strconv.Itoa(id), []byte{byte(member)}) == accepted
				if holds != (state == accepted) {
					t.Errorf("id %d: key %d was told %v, but member %d disagrees", id, member, state, reader)
				} else if holds {
					winners++
				}
			}
			if winners != 1 {
				t.Errorf("id %d has %d accepted keys", id, winners)
			}
		}
	}
}
