package py

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Equal is Python's ==.
func (t *Thread) Equal(a, b Value) bool {
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			t.Scan(min(len(x), len(y)))
			return x == y
		}
	case int:
		if y, ok := b.(int); ok {
			return x == y
		}
	case *Undefined:
		x.use()
	}
	if u, ok := b.(*Undefined); ok {
		if !IsUndefined(a) {
			u.use()
		}
		return IsUndefined(a) && !u.Strict
	}
	if IsNumber(a) && IsNumber(b) {
		order, ordered := compareNumbers(a, b)
		return ordered && order == 0
	}
	t.Enter()
	equal := t.equalObjects(Base(a), Base(b))
	t.Leave()
	return equal
}

func (t *Thread) equalObjects(a, b Value) bool {
	switch x := a.(type) {
	case nil, string:
		return a == b
	case []byte:
		y, ok := b.([]byte)
		t.Scan(len(y))
		return ok && bytes.Equal(x, y)
	case *data.List:
		y, ok := b.(*data.List)
		return ok && (x == y || t.equalItems(x.Items, y.Items))
	case data.Tuple:
		y, ok := b.(data.Tuple)
		return ok && t.equalItems(x, y)
	case *data.Map:
		y, ok := b.(*data.Map)
		return ok && (x == y || t.equalMaps(x, y))
	case Range:
		y, ok := b.(Range)
		return ok && t.equalItems(t.Items(x), t.Items(y))
	}
	if isSetLike(a) && isSetLike(b) {
		return t.Len(a) == t.Len(b) && t.isSubset(a, b)
	}
	_, isView := a.(View) // Each call of values() makes a different object.
	return !isView && Same(a, b)
}

func (t *Thread) equalItems(a, b []Value) bool {
	return len(a) == len(b) && t.firstDifference(a, b) == len(a)
}

func (t *Thread) firstDifference(a, b []Value) int {
	i := 0
	for i < len(a) && i < len(b) && t.Equal(a[i], b[i]) {
		i++
	}
	t.Step(i)
	return i
}

func (t *Thread) equalMaps(a, b *data.Map) bool {
	if a.Len() != b.Len() {
		return false
	}
	t.Step(a.Len())
	for key, x := range a.All() {
		if y, found := b.Get(key); !found || !t.Equal(x, y) {
			return false
		}
	}
	return true
}

// Compare orders two values. A NaN, and sets of which neither holds the other, have no order.
func (t *Thread) Compare(a, b Value) (order int, ordered bool) {
	switch x := a.(type) {
	case string:
		if y, ok := Text(b); ok {
			t.Scan(min(len(x), len(y)))
			return strings.Compare(x, y), true
		}
	case []byte:
		if y, ok := b.([]byte); ok {
			return t.Compare(string(x), string(y))
		}
	case *data.List:
		if y, ok := b.(*data.List); ok {
			return t.compareItems(x.Items, y.Items)
		}
	case data.Tuple:
		if y, ok := Base(b).(data.Tuple); ok {
			return t.compareItems(x, y)
		}
	case Markup, Group:
		return t.Compare(Base(a), b)
	}
	switch {
	case IsNumber(a) && IsNumber(b):
		return compareNumbers(a, b)
	case isSetLike(a) && isSetLike(b):
		if order = cmp.Compare(t.Len(a), t.Len(b)); order > 0 {
			a, b = b, a
		}
		return order, t.isSubset(a, b)
	}
	panic(WrongType("cannot order", a, b))
}

func (t *Thread) compareItems(a, b []Value) (order int, ordered bool) {
	i := t.firstDifference(a, b)
	if i == len(a) || i == len(b) {
		return cmp.Compare(len(a), len(b)), true
	}
	t.Enter()
	defer t.Leave()
	return t.Compare(a[i], b[i])
}

// compareNumbers is exact, even for an int that no float can hold.
func compareNumbers(a, b Value) (order int, ordered bool) {
	i, aIsInt := Int(a)
	j, bIsInt := Int(b)
	if aIsInt && bIsInt {
		return cmp.Compare(i, j), true
	}
	x, aFits := data.Number(a)
	y, bFits := data.Number(b)
	if math.IsNaN(x) || math.IsNaN(y) {
		return 0, false
	}
	if aFits && bFits && (x != y || math.Abs(x) < exactFloats) {
		return cmp.Compare(x, y), true
	}
	exact := func(v Value) *big.Float {
		if f, ok := v.(float64); ok {
			return big.NewFloat(f)
		}
		return new(big.Float).SetInt(bigOf(v))
	}
	return exact(a).Cmp(exact(b)), true
}

// Less is Python's <.
func (t *Thread) Less(a, b Value) bool {
	order, ordered := t.Compare(a, b)
	return ordered && order < 0
}

// Comparison returns the function of an operator such as <= or "not in".
func Comparison(op string) func(t *Thread, a, b Value) bool {
	switch op {
	case "==":
		return (*Thread).Equal
	case "!=":
		return func(t *Thread, a, b Value) bool { return !t.Equal(a, b) }
	case "in":
		return (*Thread).In
	case "not in":
		return func(t *Thread, a, b Value) bool { return !t.In(a, b) }
	}
	wanted := [3]bool{op[0] == '<', len(op) == 2, op[0] == '>'}
	return func(t *Thread, a, b Value) bool {
		order, ordered := t.Compare(a, b)
		return ordered && wanted[order+1]
	}
}

// In is Python's "v in container".
func (t *Thread) In(v, container Value) bool {
	switch c := Base(container).(type) {
	case string:
		t.Scan(len(c))
		return strings.Contains(c, MustText(v))
	case *data.Map:
		return c.Has(t.MustKey(v))
	case *data.List:
		t.Step(len(c.Items) / itemsPerStep)
		return slices.ContainsFunc(c.Items, func(item Value) bool { return t.Equal(item, v) })
	case *Set:
		return c.members.Has(t.MustKey(v))
	case []byte:
		t.Scan(len(c))
		if !isInteger(v) {
			return bytes.Contains(c, mustBytes(v))
		}
		if n := MustInt(v); n < 0 || n > math.MaxUint8 {
			panic(ValueError("a byte must be from 0 to 255"))
		}
	case View:
		if c.Kind == Keys {
			return t.In(v, c.Map)
		}
	case Container:
		if u, ok := v.(*Undefined); ok {
			u.use()
		}
		return c.Contains(Base(v))
	}
	it := t.Iter(container)
	for item, ok := it.Next(); ok; item, ok = it.Next() {
		if t.Equal(item, v) {
			return true
		}
	}
	return false
}

// Sorted returns the items in the order of their keys, keeping the order of equal ones.
func (t *Thread) Sorted(items []Value, key func(Value) Value, reverse bool) []Value {
	type keyed struct{ key, item Value }
	t.AllocItems(len(items))
	entries := make([]keyed, len(items))
	for i, item := range items {
		entries[i] = keyed{key(item), item}
	}
	slices.SortStableFunc(entries, func(a, b keyed) int {
		t.Step(1)
		if reverse {
			a, b = b, a
		}
		if order, ordered := t.Compare(a.key, b.key); ordered {
			return order
		}
		return 0
	})
	sorted := make([]Value, len(entries))
	for i, entry := range entries {
		sorted[i] = entry.item
	}
	return sorted
}
