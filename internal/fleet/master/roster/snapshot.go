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
	if i, found := s.find(id); found {
		return s.Minions[i]
	}
	return nil
}

func (s *Snapshot) find(id string) (int, bool) {
	return slices.BinarySearchFunc(s.Facts, id, func(f target.Facts, id string) int { return strings.Compare(f.ID, id) })
}

// replace puts in a new version of a minion. The caller holds mu.
func (r *Roster) replace(m *Minion) {
	if r.minions[m.ID] = m; r.snapshot == nil {
		return
	}
	if r.replaced == nil {
		r.replaced = map[string]bool{}
	}
	r.replaced[m.ID] = true
}

// Snapshot returns the roster as it is now. In a large fleet something is always changing, so it
// is made from the last one, without a look at the minions that are as they were.
func (r *Roster) Snapshot() *Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.snapshot
	if last != nil && len(r.replaced) == 0 {
		return last
	}
	next := &Snapshot{Arrival: r.arrival}
	if last == nil {
		next.Minions, next.Facts = make([]*Minion, len(r.minions)), make([]target.Facts, len(r.minions))
		for i, id := range slices.Sorted(maps.Keys(r.minions)) {
			next.put(i, r.minions[id])
		}
	} else {
		next.Minions, next.Facts, next.Expected = slices.Clone(last.Minions), slices.Clone(last.Facts), last.Expected
		next.Imported = slices.DeleteFunc(slices.Clone(last.Imported), func(m *Minion) bool { return r.replaced[m.ID] })
		for id := range r.replaced {
			i, _ := last.find(id)
			next.put(i, r.minions[id])
		}
		slices.SortFunc(next.Imported, func(a, b *Minion) int { return strings.Compare(a.ID, b.ID) })
	}
	r.snapshot, r.replaced = next, nil
	return next
}

func (s *Snapshot) put(i int, m *Minion) {
	if old := s.Minions[i]; old != nil && old.Expected {
		s.Expected--
	}
	if s.Minions[i], s.Facts[i] = m, m.Facts; m.Expected {
		s.Expected++
	}
	if !m.Imported.IsZero() {
		s.Imported = append(s.Imported, m)
	}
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
