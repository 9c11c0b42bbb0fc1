package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Roster is all that a target is resolved on, in a form that can be saved as a file:
//
//	{"minions": {id: {"grains": {...}, "pillar": {...}}}, "nodegroups": {name: definition}}
//
// Grains or pillar that are absent or null are unknown.
type Roster struct {
	Fleet      []Facts // sorted by ID
	Nodegroups *data.Map
}

// Data returns the roster as the content of a file.
func (r Roster) Data() *data.Map {
	minions := &data.Map{}
	for _, f := range r.Fleet {
		facts := &data.Map{}
		if f.Grains != nil {
			facts.Set("grains", f.Grains)
		}
		if f.Pillar != nil {
			facts.Set("pillar", f.Pillar)
		}
		minions.Set(f.ID, facts)
	}
	return data.MapOf("minions", minions, "nodegroups", r.Nodegroups.Copy())
}

// RosterOf is the reverse of Data.
func RosterOf(content data.Value) (Roster, error) {
	minions, nodegroups, err := twoMaps(content, "minions", "nodegroups")
	if err == nil && minions == nil {
		err = errors.New(`it has no "minions"`)
	}
	if err != nil {
		return Roster{}, err
	}
	roster := Roster{Nodegroups: nodegroups, Fleet: make([]Facts, 0, minions.Len())}
	for id, facts := range minions.All() {
		f := Facts{ID: data.Str(id)}
		if f.Grains, f.Pillar, err = twoMaps(facts, "grains", "pillar"); err != nil {
			return Roster{}, fmt.Errorf("minion %q: %w", f.ID, err)
		}
		roster.Fleet = append(roster.Fleet, f)
	}
	slices.SortFunc(roster.Fleet, func(a, b Facts) int { return strings.Compare(a.ID, b.ID) })
	return roster, nil
}

// twoMaps returns two members of a map. Each is a map, or nil if it is absent or None.
func twoMaps(v data.Value, firstKey, secondKey string) (first, second *data.Map, err error) {
	asMap := func(what string, v data.Value) *data.Map {
		m, ok := v.(*data.Map)
		if !ok && v != nil {
			err = fmt.Errorf("%s is a %s, not a map", what, data.TypeName(v))
		}
		return m
	}
	parent := asMap("it", v)
	for key := range parent.All() {
		if key != firstKey && key != secondKey {
			err = fmt.Errorf("unknown key %s: want %q or %q", data.Repr(key), firstKey, secondKey)
		}
	}
	first, second = asMap(firstKey, parent.Value(firstKey)), asMap(secondKey, parent.Value(secondKey))
	return first, second, err
}
