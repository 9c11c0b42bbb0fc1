package jinja

import (
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

// addGeneratorFilters adds the filters that do nothing, not even check their arguments, until
// their result is walked.
func addGeneratorFilters(filters catalog) {
	add := func(signature string, body func(c *Context, v []Value) Value) {
		filters.add(signature, func(c *Context, v []Value) Value {
			v = slices.Clone(v)
			return py.Generate(func() py.Source {
				members := c.t.Iter(body(c, v))
				return members.Next
			})
		})
	}
	add("items(value)", func(_ *Context, v []Value) Value {
		if py.IsUndefined(v[0]) {
			return data.Tuple{}
		}
		return py.View{Map: mustDict(v[0]), Kind: py.Pairs}
	})
	add("unique(value, case_sensitive=False, attribute=None)", func(c *Context, v []Value) Value {
		keyOf, seen := c.sortKey(v[2], nil, v[1]), &data.Map{}
		return filtered(&c.t, v[0], func(item Value) bool {
			before := seen.Len()
			c.t.Store(seen, keyOf(item), nil)
			return seen.Len() > before
		})
	})
	add("batch(value, linecount, fill_with=None)", batch)
	add("slice(value, slices, fill_with=None)", columns)
	add("map(value, *args, **kwargs)", mapItems)
	add("select(value, *args, **kwargs)", selection(true, false))
	add("reject(value, *args, **kwargs)", selection(false, false))
	add("selectattr(value, *args, **kwargs)", selection(true, true))
	add("rejectattr(value, *args, **kwargs)", selection(false, true))
}

// mapped returns a generator of what convert makes of each member of source.
func mapped(t *py.Thread, source Value, convert func(Value) Value) *py.Generator {
	return py.Generate(func() py.Source {
		members := t.Iter(source)
		return func() (Value, bool) {
			member, ok := members.Next()
			if !ok {
				return nil, false
			}
			return convert(member), true
		}
	})
}

func batch(c *Context, v []Value) Value {
	size := py.MustInt(v[1])
	rows, row := &data.List{}, &data.List{}
	for _, item := range c.t.Copy(v[0]) {
		if len(row.Items) == size {
			rows.Items, row = append(rows.Items, row), &data.List{}
		}
		row.Items = append(row.Items, item)
	}
	if len(row.Items) == 0 {
		return rows
	}
	if v[2] != nil && size > len(row.Items) {
		row.Items = append(row.Items, c.t.Items(c.t.Mul(data.Tuple{v[2]}, size-len(row.Items)))...)
	}
	return data.Tuple(append(rows.Items, row))
}

func columns(c *Context, v []Value) Value {
	items, count := c.t.Copy(v[0]), py.MustInt(v[1])
	height, taller := py.MustInt(c.t.FloorDiv(len(items), count)), len(items)%count
	c.t.AllocItems(max(count, 0))
	var all data.Tuple
	for i := range count {
		n := height
		if i < taller {
			n++
		}
		column := data.ListOf(items[:n]...)
		if v[2] != nil && i >= taller {
			column.Items = append(column.Items, v[2])
		}
		all, items = append(all, column), items[n:]
	}
	return all
}

// named returns a function that applies the filter or test which args names, with the rest of args.
func (c *Context) named(args data.Tuple, keywords *data.Map, isTest bool) func(Value) Value {
	name, _ := c.t.MustKey(args[0]).(string)
	f, a := c.env.find(name, isTest), py.ArgsOf(slices.Clone(args), keywords)
	kind, _, _ := c.env.tables(isTest)
	return func(item Value) Value {
		if f == nil {
			panic(py.Errorf("TemplateRuntimeError", "there is no such %s", kind).About(args[0]))
		}
		a.Pos[0] = item
		return c.apply(f, a)
	}
}

func mapItems(c *Context, v []Value) Value {
	if !py.Truth(v[0]) {
		return data.Tuple{}
	}
	args, keywords := v[1].(data.Tuple), v[2].(*data.Map)
	if len(args) > 0 {
		return mapped(&c.t, v[0], c.named(args, keywords, false))
	}
	get := c.getter(keywords.Value("attribute"), keywords.Value("default"))
	if keywords.Delete("default"); !keywords.Delete("attribute") || keywords.Len() > 0 {
		panic(py.Errorf("FilterArgumentError", "map takes the name of a filter, or else attribute= and default="))
	}
	return mapped(&c.t, v[0], get)
}

func selection(wanted, byAttribute bool) func(c *Context, v []Value) Value {
	return func(c *Context, v []Value) Value {
		if !py.Truth(v[0]) {
			return data.Tuple{}
		}
		args := v[1].(data.Tuple)
		get := func(item Value) Value { return item }
		test := get
		if byAttribute {
			if len(args) == 0 {
				panic(py.Errorf("FilterArgumentError", "the name of an attribute is needed"))
			}
			get, args = c.getter(args[0], nil), args[1:]
		}
		if len(args) > 0 {
			test = c.named(args, v[2].(*data.Map), true)
		}
		return filtered(&c.t, v[0], func(item Value) bool { return py.Truth(test(get(item))) == wanted })
	}
}
