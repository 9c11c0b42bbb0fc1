package py

import (
	"math"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Key returns v in the form that a data.Map takes as a key, and whether Python could hash it.
func (t *Thread) Key(v Value) (Value, bool) {
	switch k := v.(type) {
	case string:
		t.Scan(len(k))
		return v, true
	case nil, bool, int, float64, []byte:
		return v, true
	case Markup, Group:
		return t.Key(Base(v))
	case data.Tuple:
		t.Enter()
		defer t.Leave()
		t.AllocItems(len(k))
		key := make(data.Tuple, len(k))
		for i, item := range k {
			var ok bool
			if key[i], ok = t.Key(item); !ok {
				return nil, false
			}
		}
		return key, true
	case *Undefined:
		k.use()
		return &undefinedKey, true
	case *data.List, *data.Map:
		return nil, false
	}
	return v, !isSetLike(v) && isComparable(v)
}

// undefinedKey stands for every lenient undefined, since they are all equal.
var undefinedKey = Undefined{Owner: "dict"}

// MustKey is Key for a value that has to be one.
func (t *Thread) MustKey(v Value) Value {
	key, ok := t.Key(v)
	if !ok {
		panic(WrongType("unhashable type:", v))
	}
	return key
}

// Store sets a key of m.
func (t *Thread) Store(m *data.Map, key, value Value) {
	m.Set(t.MustKey(key), value)
	t.keep(value, m.Len())
}

// IsSequence reports whether v has a length and can be indexed.
func IsSequence(v Value) bool {
	switch v := v.(type) {
	case string, Markup, []byte, *data.List, data.Tuple, Group, *data.Map, Range:
		return true
	case *Undefined:
		return !v.Strict
	}
	return false
}

// offsetOf returns the position in bytes of the character with index n, or the length of text.
func offsetOf(text string, n int) int {
	for offset := range text {
		if n == 0 {
			return offset
		}
		n--
	}
	return len(text)
}

// Index returns v[key], and whether there is such an item.
func (t *Thread) Index(v, key Value) (Value, bool) {
	if m, ok := v.(*data.Map); ok {
		if key, ok = t.Key(key); !ok {
			return nil, false
		}
		return m.Get(key)
	}
	i, ok := Int(key)
	if !ok || !IsSequence(v) {
		return nil, false
	}
	n := t.Len(v)
	if i < 0 {
		i += n
	}
	if i < 0 || i >= n {
		return nil, false
	}
	switch seq := Base(v).(type) {
	case *data.List:
		return seq.Items[i], true
	case data.Tuple:
		return seq[i], true
	case []byte:
		return int(seq[i]), true
	case Range:
		return seq.at(i), true
	}
	return Like(v, t.sliceText(MustText(v), Range{i, i + 1, 1})), true
}

// sliceBound reads one end of a slice. An integer too large for an int is as good as the largest.
func sliceBound(v Value, byDefault int) int {
	if big, ok := v.(Big); ok {
		if big[0] == '-' {
			return -math.MaxInt
		}
		return math.MaxInt
	}
	if v == nil {
		return byDefault
	}
	return MustInt(v)
}

// indexes returns the positions that a slice takes from a sequence of length n.
func indexes(n int, start, stop, step Value) Range {
	r := Range{Step: sliceBound(step, 1)}
	if r.Step == 0 {
		panic(ValueError("the step of a slice cannot be zero"))
	}
	low, high, from, to := 0, n, math.MinInt, math.MaxInt
	if r.Step < 0 {
		low, high, from, to = -1, n-1, to, from
	}
	clamp := func(i int) int {
		if i < 0 {
			i += n
		}
		return min(max(i, low), high)
	}
	r.Start, r.Stop = clamp(sliceBound(start, from)), clamp(sliceBound(stop, to))
	return r
}

// pick returns the items at the positions of r.
func pick[T any](items []T, r Range) []T {
	picked := make([]T, 0, r.Len())
	for i := r.Start; i >= 0 && i < len(items) && (i < r.Stop) == (r.Step > 0) && i != r.Stop; i += r.Step {
		picked = append(picked, items[i])
	}
	return picked
}

// Slice returns v[start:stop:step].
func (t *Thread) Slice(v, start, stop, step Value) Value {
	if _, isMap := v.(*data.Map); isMap || IsUndefined(v) || !IsSequence(v) {
		panic(WrongType("cannot slice", v))
	}
	r := indexes(t.Len(v), start, stop, step)
	switch seq := Base(v).(type) {
	case *data.List:
		t.AllocItems(r.Len())
		return &data.List{Items: pick(seq.Items, r)}
	case data.Tuple:
		t.AllocItems(r.Len())
		return data.Tuple(pick(seq, r))
	case []byte:
		t.AllocText(len(seq))
		return pick(seq, r)
	case Range:
		position := func(i int) int { return MustInt(t.Add(seq.Start, t.Mul(i, seq.Step))) }
		return Range{position(r.Start), position(r.Stop), MustInt(t.Mul(seq.Step, r.Step))}
	}
	return Like(v, t.sliceText(MustText(v), r))
}

func (t *Thread) sliceText(text string, r Range) string {
	if r.Step == 1 {
		t.Step(r.Stop / itemBytes)
		text = text[:offsetOf(text, r.Stop)]
		return text[offsetOf(text, r.Start):]
	}
	t.Alloc(len(text) * itemBytes)
	return strings.Join(pick(strings.Split(text, ""), r), "")
}
