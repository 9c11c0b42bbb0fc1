package jinja

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

func addSequenceFilters(filters catalog) {
	filters.add("length(obj)", func(c *Context, v []Value) Value { return c.t.Len(v[0]) }, "count")
	filters.add("list(value)", func(c *Context, v []Value) Value { return &data.List{Items: c.t.Copy(v[0])} })
	filters.add("first(seq)", func(c *Context, v []Value) Value {
		members := c.t.Iter(v[0])
		if first, ok := members.Next(); ok {
			return first
		}
		return c.undefined("there is no first item: the sequence is empty")
	})
	filters.add("last(seq)", last)
	filters.add("random(seq)", func(c *Context, v []Value) Value {
		if n := c.t.Len(v[0]); n > 0 {
			return c.item(v[0], rand.IntN(n))
		}
		return c.undefined("there is no random item: the sequence is empty")
	})
	filters.add("reverse(value)", reverse)
	filters.add("sum(iterable, attribute=None, start=0)", func(c *Context, v []Value) Value {
		total := v[2]
		if _, isText := numeral(total); isText {
			panic(py.TypeError("sum cannot add strings: use join"))
		}
		for _, item := range c.t.Items(c.attributes(v[0], v[1])) {
			total = c.t.Add(total, item)
		}
		return total
	})
	filters.add("min(value, case_sensitive=False, attribute=None)", extreme(py.Comparison("<")))
	filters.add("max(value, case_sensitive=False, attribute=None)", extreme(py.Comparison(">")))
	filters.add("sort(value, reverse=False, case_sensitive=False, attribute=None)", sortItems)
	filters.add("dictsort(value, case_sensitive=False, by='key', reverse=False)", func(c *Context, v []Value) Value {
		position := slices.Index([]string{"key", "value"}, py.MustText(v[2]))
		if position < 0 {
			panic(py.Errorf("FilterArgumentError", "dictsort sorts by 'key' or by 'value'"))
		}
		pairs := c.t.Items(py.View{Map: mustDict(v[0]), Kind: py.Pairs})
		return &data.List{Items: c.t.Sorted(pairs, c.sortKey(position, nil, v[1]), py.MustInt(v[3]) != 0)}
	})
	filters.add("groupby(value, attribute, default=None, case_sensitive=False)", groupBy)
}

// getter returns a function that follows a path such as "address.0.city" into an item. An
// undefined on the way becomes the fallback, unless that is None.
func (c *Context) getter(attribute, fallback Value) func(Value) Value {
	var path []Value
	if text, ok := py.Text(attribute); ok {
		for part := range strings.SplitSeq(text, ".") {
			if n, err := strconv.ParseUint(part, 10, 31); err == nil {
				path = append(path, int(n))
			} else {
				path = append(path, part)
			}
			py.CheckItems(len(path))
		}
	} else if attribute != nil {
		path = []Value{attribute}
	}
	return func(item Value) Value {
		c.t.Step(len(path))
		for _, key := range path {
			if item = c.item(item, key); fallback != nil && py.IsUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}

// sortKey is a getter that also ignores case, unless told not to.
func (c *Context) sortKey(attribute, fallback, caseSensitive Value) func(Value) Value {
	get := c.getter(attribute, fallback)
	if py.Truth(caseSensitive) {
		return get
	}
	return func(item Value) Value {
		key := get(item)
		if text, ok := py.Text(key); ok {
			c.t.Scan(len(text))
			if lower := strings.ToLower(text); lower != text {
				return c.t.Result(lower)
			}
		}
		return key
	}
}

// attributes returns an attribute of each member of a value, or the value if none is named.
func (c *Context) attributes(v, attribute Value) Value {
	if attribute == nil {
		return v
	}
	return mapped(&c.t, v, c.getter(attribute, nil))
}

func last(c *Context, v []Value) Value {
	if is[*py.Generator](v[0]) {
		panic(py.TypeError("a generator has no last item: add |list"))
	}
	if item, found := c.t.Index(v[0], -1); found && !is[*data.Map](v[0]) {
		return item
	}
	if items := c.t.Items(v[0]); len(items) > 0 {
		return items[len(items)-1]
	}
	return c.undefined("there is no last item: the sequence is empty")
}

func reverse(c *Context, v []Value) Value {
	if _, isText := py.Text(v[0]); isText {
		return c.t.Slice(v[0], nil, nil, -1)
	}
	items := c.t.Copy(v[0])
	slices.Reverse(items)
	if is[*py.Generator](v[0]) || is[*py.Set](v[0]) {
		return &data.List{Items: items}
	}
	return c.t.GenerateAll(func() []Value { return items })
}

func extreme(beats func(t *py.Thread, a, b Value) bool) func(c *Context, v []Value) Value {
	return func(c *Context, v []Value) Value {
		items := c.t.Items(v[0])
		if len(items) == 0 {
			return c.undefined("there is no least or greatest item: the sequence is empty")
		}
		keyOf := c.sortKey(v[2], nil, v[1])
		best, bestKey := items[0], keyOf(items[0])
		for _, item := range items[1:] {
			if key := keyOf(item); beats(&c.t, key, bestKey) {
				best, bestKey = item, key
			}
		}
		return best
	}
}

func sortItems(c *Context, v []Value) Value {
	attributes := []Value{v[3]}
	if text, ok := py.Text(v[3]); ok {
		attributes = c.t.Items(c.t.CallMethod(text, "split", ","))
	}
	var getters []func(Value) Value
	for _, attribute := range attributes {
		getters = append(getters, c.sortKey(attribute, nil, v[2]))
	}
	// Keys that are equal need have no order, as within any sequence, so even one goes in a tuple.
	keyOf := func(item Value) Value {
		c.t.AllocItems(len(getters))
		key := make(data.Tuple, len(getters))
		for i, get := range getters {
			key[i] = get(item)
		}
		return key
	}
	return &data.List{Items: c.t.Sorted(c.t.Items(v[0]), keyOf, py.MustInt(v[1]) != 0)}
}

func groupBy(c *Context, v []Value) Value {
	keyOf, shownKey := c.sortKey(v[1], v[2], v[3]), c.getter(v[1], v[2])
	groups := &data.List{}
	var key Value
	var members *data.List
	for _, item := range c.t.Sorted(c.t.Items(v[0]), keyOf, false) {
		if next := keyOf(item); members == nil || !c.t.Equal(key, next) {
			key, members = next, &data.List{}
			groups.Items = append(groups.Items, py.Group{shownKey(item), members})
		}
		members.Items = append(members.Items, item)
	}
	return groups
}
