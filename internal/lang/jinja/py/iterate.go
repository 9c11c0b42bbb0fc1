package py

import (
	"slices"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

type sized interface{ Len() int }

// A Range is Python's range. Step is not zero.
type Range struct{ Start, Stop, Step int }

// TypeName implements Object.
func (Range) TypeName() string { return "range" }

// Len returns the number of members, or MaxItems+1 if there are more.
func (r Range) Len() int {
	low, high, step := r.Start, r.Stop, uint(r.Step)
	if r.Step < 0 {
		low, high, step = high, low, -step
	}
	if low >= high {
		return 0
	}
	return int(min((uint(high-low)-1)/step, MaxItems)) + 1
}

func (r Range) at(i int) int { return r.Start + i*r.Step }

// A ViewKind is the part of a dict that a View shows.
type ViewKind int

// The kinds of view.
const (
	Keys ViewKind = iota
	Values
	Pairs
)

// A View is what a dict's keys, values or items method returns. It follows changes to the dict.
type View struct {
	Map  *data.Map
	Kind ViewKind
}

// TypeName implements Object.
func (v View) TypeName() string { return [...]string{"dict_keys", "dict_values", "dict_items"}[v.Kind] }

// Len returns the number of members.
func (v View) Len() int { return v.Map.Len() }

// A Generator makes its members on demand, and only once.
type Generator struct {
	start func() Source
	next  Source
}

// A Source returns the next member, or false from the time that there is none.
type Source func() (Value, bool)

// Generate returns a generator. As in Python, nothing runs until a member is asked for.
func Generate(start func() Source) *Generator { return &Generator{start: start} }

// GenerateAll is Generate for members that are all made at once.
func (t *Thread) GenerateAll(members func() []Value) *Generator {
	return Generate(func() Source {
		it := Iter{t: t, items: members()}
		return it.Next
	})
}

// TypeName implements Object.
func (*Generator) TypeName() string { return "generator" }

func (g *Generator) pull(t *Thread) (Value, bool) {
	t.Enter()
	if g.next == nil {
		g.next = g.start()
	}
	v, ok := g.next()
	t.Leave()
	return v, ok
}

// An Iter walks over the members of a value.
type Iter struct {
	t *Thread
	i int

	// The members come from one of these.
	items     []Value
	list      *data.List
	view      View
	text      string
	span      Range
	generator *Generator

	size int // of the view or span
}

// IsIterable reports whether Iter accepts v.
func IsIterable(v Value) bool {
	switch v := v.(type) {
	case *Undefined:
		v.use()
		return true
	case string, Markup, []byte, *data.List, data.Tuple, Group, sized, *Generator, Iterable:
		return true
	}
	return false
}

// Iter starts a walk over v.
func (t *Thread) Iter(v Value) Iter {
	it := Iter{t: t}
	switch v := Base(v).(type) {
	case *data.List:
		it.list = v
	case data.Tuple:
		it.items = v
	case *data.Map:
		it.view, it.size = View{v, Keys}, v.Len()
	case View:
		it.view, it.size = v, v.Len()
	case string:
		it.text = v
	case []byte:
		t.AllocItems(len(v))
		for _, b := range v {
			it.items = append(it.items, int(b))
		}
	case Range:
		it.span, it.size = v, v.Len()
	case *Set:
		it.view, it.size = View{&v.members, Keys}, v.Len()
	case *Generator:
		it.generator = v
	case *Undefined:
		v.use()
	case Iterable:
		it.items = v.Members()
	default:
		panic(WrongType("cannot iterate over", v))
	}
	return it
}

// Next returns the next member, or false if there is none.
func (it *Iter) Next() (Value, bool) {
	it.t.Step(1)
	switch {
	case it.list != nil:
		it.items = it.list.Items // A list may grow meanwhile.
	case it.view.Map != nil:
		return it.nextOfView()
	case it.generator != nil:
		return it.generator.pull(it.t)
	case it.text != "":
		_, size := utf8.DecodeRuneInString(it.text)
		char := it.text[:size]
		it.text = it.text[size:]
		return char, true
	case it.i < it.size:
		it.i++
		return it.span.at(it.i - 1), true
	}
	if it.i >= len(it.items) {
		return nil, false
	}
	it.i++
	return it.items[it.i-1], true
}

func (it *Iter) nextOfView() (Value, bool) {
	key, value, ok := it.NextPair()
	switch {
	case !ok || it.view.Kind == Keys:
		return key, ok
	case it.view.Kind == Values:
		return value, true
	}
	return data.Tuple{key, value}, true
}

// HasPairs reports whether the members are a dict's items, which NextPair gives with no tuple.
func (it *Iter) HasPairs() bool { return it.view.Kind == Pairs }

// NextPair is Next where HasPairs holds.
func (it *Iter) NextPair() (key, value Value, ok bool) {
	if it.view.Len() != it.size {
		panic(Errorf("RuntimeError", "the dict changed size during iteration"))
	}
	if it.i == it.size {
		return nil, nil, false
	}
	it.i++
	key, value = it.view.Map.Entry(it.i - 1)
	return key, value, true
}

// Rest returns, in a new slice, the members that Next has not.
func (it *Iter) Rest() []Value {
	items := make([]Value, 0, min(max(it.size-it.i, 0), MaxItems))
	for v, ok := it.Next(); ok; v, ok = it.Next() {
		items = append(items, v)
		CheckItems(len(items))
	}
	it.t.AllocItems(len(items))
	return items
}

// Items returns the members of v, in a slice that must not be changed.
func (t *Thread) Items(v Value) []Value {
	if items, ok := data.Items(v); ok {
		t.Step(len(items))
		return items
	}
	it := t.Iter(v)
	return it.Rest()
}

// Copy returns the members of v in a new slice.
func (t *Thread) Copy(v Value) []Value {
	if items, ok := data.Items(v); ok {
		t.AllocItems(len(items))
		return slices.Clone(items)
	}
	it := t.Iter(v)
	return it.Rest()
}

// Unpack returns the members of v, of which there must be n.
func (t *Thread) Unpack(v Value, n int) []Value {
	items := t.Items(v)
	if len(items) > n {
		panic(ValueError("too many values to unpack (expected %d)", n))
	} else if len(items) < n {
		panic(ValueError("not enough values to unpack (expected %d)", n))
	}
	return items
}

// Len is Python's len.
func (t *Thread) Len(v Value) int {
	switch v := Base(v).(type) {
	case string:
		t.Scan(len(v))
		return utf8.RuneCountInString(v)
	case []byte:
		return len(v)
	case *data.List:
		return len(v.Items)
	case data.Tuple:
		return len(v)
	case sized:
		return v.Len()
	case *Undefined:
		v.use()
		return 0
	case Iterable:
		return len(v.Members())
	case *Generator:
		panic(TypeError("a generator has no length: add |list"))
	}
	panic(WrongType("cannot take the length of", v))
}
