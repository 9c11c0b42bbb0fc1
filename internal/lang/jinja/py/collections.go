package py

import (
	"math"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func defineListMethods(m methodTable) {
	for _, of := range []receiver{ofList, ofTuple} {
		define(m, of, "count(value)", countItems)
		define(m, of, "index(value, start=0, stop=None)", indexOfItem)
	}
	change := func(signature string, body func(t *Thread, l *data.List, v []Value) []Value) {
		define(m, ofList, signature, func(t *Thread, l *data.List, v []Value) Value {
			l.Items = body(t, l, v)
			return nil
		})
	}
	change("append(object)", func(t *Thread, l *data.List, v []Value) []Value {
		t.keep(v[0], len(l.Items)+1)
		return append(l.Items, v[0])
	})
	change("extend(iterable)", func(t *Thread, l *data.List, v []Value) []Value {
		more := t.Items(v[0])
		for _, item := range more {
			t.keep(item, len(l.Items)+len(more))
		}
		return append(l.Items, more...)
	})
	change("insert(index, object)", func(t *Thread, l *data.List, v []Value) []Value {
		t.keep(v[1], len(l.Items)+1)
		t.Scan(len(l.Items) * itemBytes)
		return slices.Insert(l.Items, indexes(len(l.Items), MustInt(v[0]), nil, nil).Start, v[1])
	})
	change("remove(value)", func(t *Thread, l *data.List, v []Value) []Value {
		i := indexOfItem(t, l, []Value{v[0], nil, nil}).(int)
		return slices.Delete(l.Items, i, i+1)
	})
	change("clear()", func(*Thread, *data.List, []Value) []Value { return nil })
	change("reverse()", func(t *Thread, l *data.List, _ []Value) []Value {
		slices.Reverse(t.Items(l))
		return l.Items
	})
	change("sort(key=None, reverse=False)", func(t *Thread, l *data.List, v []Value) []Value {
		return t.Sorted(l.Items, func(item Value) Value {
			if v[0] == nil {
				return item
			}
			return t.Runtime.Call(v[0], Args{Pos: []Value{item}})
		}, MustInt(v[1]) != 0)
	})
	define(m, ofList, "copy()", func(t *Thread, l Value, _ []Value) Value { return &data.List{Items: t.Copy(l)} })
	define(m, ofList, "pop(index=-1)", popItem)
}

func countItems(t *Thread, self Value, v []Value) Value {
	n := 0
	for _, item := range t.Items(self) {
		if t.Equal(item, v[0]) {
			n++
		}
	}
	return n
}

func indexOfItem(t *Thread, self Value, v []Value) Value {
	items := t.Items(self)
	within := indexes(len(items), v[1], v[2], nil)
	for i := within.Start; i < within.Stop; i++ {
		if t.Equal(items[i], v[0]) {
			return i
		}
	}
	panic(ValueError("the %s has no such value", TypeName(self)).About(v[0]))
}

func popItem(t *Thread, l *data.List, v []Value) Value {
	i := MustInt(v[0])
	item, ok := t.Index(l, i)
	if !ok {
		panic(Errorf("IndexError", "the list has no such item to pop").About(i))
	}
	if i < 0 {
		i += len(l.Items)
	}
	t.Scan((len(l.Items) - i) * itemBytes)
	l.Items = slices.Delete(l.Items, i, i+1)
	return item
}

func defineDictMethods(m methodTable) {
	for kind, signature := range []string{Keys: "keys()", Values: "values()", Pairs: "items()"} {
		define(m, ofDict, signature, func(_ *Thread, d *data.Map, _ []Value) Value { return View{d, ViewKind(kind)} })
	}
	define(m, ofDict, "get(key, default=None)", func(t *Thread, d *data.Map, v []Value) Value {
		if value, found := d.Get(t.MustKey(v[0])); found {
			return value
		}
		return v[1]
	})
	define(m, ofDict, "setdefault(key, default=None)", func(t *Thread, d *data.Map, v []Value) Value {
		if value, found := d.Get(t.MustKey(v[0])); found {
			return value
		}
		t.Store(d, v[0], v[1])
		return v[1]
	})
	define(m, ofDict, "pop(key, default=...)", func(t *Thread, d *data.Map, v []Value) Value {
		if value, found := t.remove(d, v[0]); found {
			return value
		}
		if _, none := v[1].(absent); none {
			panic(Errorf("KeyError", "the dict has no such key").About(v[0]))
		}
		return v[1]
	})
	define(m, ofDict, "popitem()", func(t *Thread, d *data.Map, _ []Value) Value { return t.popEntry(d, math.MaxInt) })
	define(m, ofDict, "update(*other, **pairs)", func(t *Thread, d *data.Map, v []Value) Value {
		t.Update(d, v[0].(data.Tuple), v[1].(*data.Map))
		return nil
	})
	define(m, ofDict, "copy()", func(t *Thread, d *data.Map, _ []Value) Value {
		t.Alloc(2 * itemBytes * d.Len())
		return d.Copy()
	})
	define(m, ofDict, "clear()", func(_ *Thread, d *data.Map, _ []Value) Value {
		*d = data.Map{Ordered: d.Ordered}
		return nil
	})
	define(m, ofDict, "fromkeys(iterable, value=None)", func(t *Thread, _ Value, v []Value) Value { return t.FromKeys(v[0], v[1]) })
}

// FromKeys is dict.fromkeys.
func (t *Thread) FromKeys(keys, value Value) *data.Map {
	d := &data.Map{}
	for _, key := range t.Items(keys) {
		t.Store(d, key, value)
	}
	return d
}

// Update is dict.update: sources is empty, or holds a dict or a sequence of pairs.
func (t *Thread) Update(d *data.Map, sources []Value, keywords *data.Map) {
	if len(sources) > 1 {
		panic(TypeError("expected at most 1 positional argument, got %d", len(sources)))
	}
	for _, source := range sources {
		switch source := source.(type) {
		case *data.Map:
			t.Update(d, nil, source)
		case *Undefined:
			panic(source.Exception())
		default:
			for _, item := range t.Items(source) {
				pair := t.Unpack(item, 2)
				t.Store(d, pair[0], pair[1])
			}
		}
	}
	for i := range keywords.Len() {
		key, value := keywords.Entry(i)
		t.Store(d, key, value)
	}
}

func (t *Thread) remove(d *data.Map, key Value) (Value, bool) {
	i := d.Position(t.MustKey(key))
	if i < 0 {
		return nil, false
	}
	t.Step(min(i, d.Len()-i) / itemsPerStep) // The entries on one side move.
	_, value := d.Entry(i)
	d.DeleteAt(i)
	return value, true
}

// popEntry removes the entry at a position, or the last if there are too few.
func (t *Thread) popEntry(d *data.Map, position int) data.Tuple {
	if d.Len() == 0 {
		panic(Errorf("KeyError", "there is nothing to pop"))
	}
	key, value := d.Entry(min(position, d.Len()-1))
	t.remove(d, key)
	return data.Tuple{key, value}
}
