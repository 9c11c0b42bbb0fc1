package py

import (
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Set is Python's set, except that it keeps its members in the order they came.
type Set struct{ members data.Map }

// TypeName implements Object.
func (*Set) TypeName() string { return "set" }

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

// NewSet returns a set of the members of v.
func (t *Thread) NewSet(v Value) *Set { return t.union(&Set{}, v) }

func isSetLike(v Value) bool {
	of := receiverOf(v)
	return of == ofSet || of == ofView
}

func (t *Thread) isSubset(a, b Value) bool {
	return !slices.ContainsFunc(t.Items(a), func(item Value) bool { return !t.In(item, b) })
}

// sift returns the members of s that are in other, or else those that are not.
func (t *Thread) sift(s *Set, other Value, in bool) *Set {
	others := t.NewSet(other)
	return t.NewSet(data.Tuple(slices.DeleteFunc(t.Copy(s), func(item Value) bool { return t.In(item, others) != in })))
}

func (t *Thread) union(s *Set, other Value) *Set {
	result := &Set{}
	for _, item := range slices.Concat(t.Items(s), t.Items(other)) {
		t.Store(&result.members, item, nil)
	}
	return result
}

func (t *Thread) difference(s *Set, other Value) *Set { return t.sift(s, other, false) }

func (t *Thread) intersection(s *Set, other Value) *Set { return t.sift(s, other, true) }

func (t *Thread) symmetricDifference(s *Set, other Value) *Set {
	others := t.NewSet(other)
	return t.union(t.difference(s, others), t.difference(others, s))
}

func defineSetMethods(m methodTable) {
	combine := func(name, inPlace string, op func(t *Thread, s *Set, other Value) *Set) {
		fold := func(t *Thread, s *Set, v []Value) Value {
			s = t.NewSet(s)
			for _, other := range v[0].(data.Tuple) {
				s = op(t, s, other)
			}
			return s
		}
		define(m, ofSet, name+"(*others)", fold)
		define(m, ofSet, inPlace+"(*others)", func(t *Thread, s *Set, v []Value) Value {
			*s = *fold(t, s, v).(*Set)
			return nil
		})
	}
	combine("union", "update", (*Thread).union)
	combine("difference", "difference_update", (*Thread).difference)
	combine("intersection", "intersection_update", (*Thread).intersection)
	combine("symmetric_difference", "symmetric_difference_update", (*Thread).symmetricDifference)
	for _, of := range []receiver{ofSet, ofView} {
		define(m, of, "isdisjoint(other)", func(t *Thread, s Value, v []Value) Value {
			return !slices.ContainsFunc(t.Items(v[0]), func(item Value) bool { return t.In(item, s) })
		})
	}
	define(m, ofSet, "issubset(other)", func(t *Thread, s *Set, v []Value) Value { return t.isSubset(s, t.NewSet(v[0])) })
	define(m, ofSet, "issuperset(other)", func(t *Thread, s *Set, v []Value) Value { return t.isSubset(v[0], s) })
	define(m, ofSet, "copy()", func(t *Thread, s *Set, _ []Value) Value { return t.NewSet(s) })
	define(m, ofSet, "pop()", func(t *Thread, s *Set, _ []Value) Value { return t.popEntry(&s.members, 0)[0] })
	define(m, ofSet, "add(item)", func(t *Thread, s *Set, v []Value) Value {
		t.Store(&s.members, v[0], nil)
		return nil
	})
	define(m, ofSet, "discard(item)", func(t *Thread, s *Set, v []Value) Value {
		t.remove(&s.members, v[0])
		return nil
	})
	define(m, ofSet, "remove(item)", func(t *Thread, s *Set, v []Value) Value {
		if _, found := t.remove(&s.members, v[0]); !found {
			panic(Errorf("KeyError", "the set has no such member").About(v[0]))
		}
		return nil
	})
	define(m, ofSet, "clear()", func(_ *Thread, s *Set, _ []Value) Value {
		*s = Set{}
		return nil
	})
}
