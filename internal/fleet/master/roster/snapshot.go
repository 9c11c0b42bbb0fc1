package roster

import (
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/target"
)

// A Snapshot is the whole roster at one moment, sorted by id.
type Snapshot struct {
	Minions  []*Minion
	Facts    []target.Facts
	Expected int             // how many of them are
	Imported []*Minion       // those whose grains came from Salt's cache
	Arrival  <-chan struct{} // closed when a minion of this snapshot is no longer expected
}

// Get returns the minion with that id, or nil.
func (s *Snapshot) Get(id string) *Minion {
	i, found := slices.BinarySearchFunc(s.Facts, id, func(f target.Facts, id string) int { return strings.Compare(f.ID, id) })
	if !found {
		return nil
	}
	return s.Minions[i]
}

// Snapshot returns the roster as it is now.
func (r *Roster) Snapshot() *Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.snapshot != nil {
		return r.snapshot
	}
	if r.order == nil {
		r.order = slices.Sorted(maps.Keys(r.minions))
	}
	r.snapshot = &Snapshot{Minions: make([]*Minion, len(r.order)), Facts: make([]target.Facts, len(r.order)), Arrival: r.arrival}
	for i, id := range r.order {
		m := r.minions[id]
		r.snapshot.Minions[i], r.snapshot.Facts[i] = m, m.Facts
		if m.Expected {
			r.snapshot.Expected++
		}
		if !m.Imported.IsZero() {
			r.snapshot.Imported = append(r.snapshot.Imported, m)
		}
	}
	return r.snapshot
}

// Pick returns the minions with the given ids, which must be sorted and all in the snapshot.
func (s *Snapshot) Pick(ids []string) []*Minion {
	picked := make([]*Minion, 0, len(ids))
	for i := 0; len(picked) < len(ids); i++ {
		if s.Facts[i].ID == ids[len(picked)] {
			picked = append(picked, s.Minions[i])
		}
	}
	return picked
}
