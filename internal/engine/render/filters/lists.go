package filters

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

func listFilters() []definition {
	return []definition{
		define("is_list(value)", isList),
		define("is_iter(thing)", isIterable),
		define("sequence(data)", toSequence),
		define("min(obj)", func(c *jinja.Context, items []data.Value) (data.Value, error) { return extreme(items, c.Less) }),
		define("max(obj)", func(c *jinja.Context, items []data.Value) (data.Value, error) {
			return extreme(items, func(a, b data.Value) (bool, error) { return c.Less(b, a) })
		}),
		define("avg(lst)", average),
		define("unique(values)", func(c *jinja.Context, v live) (data.Value, error) { return combine(c, v, data.Tuple{}, either) }),
		setFilter("union", either),
		setFilter("intersect", func(inFirst, inSecond bool) bool { return inFirst && inSecond }),
		setFilter("difference", func(inFirst, inSecond bool) bool { return inFirst && !inSecond }),
		setFilter("symmetric_difference", func(inFirst, inSecond bool) bool { return inFirst != inSecond }),
		define("compare_lists(old=None, new=None)", compareLists),
		define("flatten(data, levels=None, preserve_nulls=False)", flatten),
		define("exactly_n_true(iterable, amount=1)", exactlyTrue),
		define("exactly_one_true(iterable)", func(c *jinja.Context, items []data.Value) (bool, error) { return exactlyTrue(c, items, 1) }),
		define("substring_in_list(string_to_search_for, list_to_search)", substringInList),
		define("sorted_ignorecase(to_sort)", func(c *jinja.Context, v live) (data.Value, error) {
			return jinja.Filter("sort")(c, jinja.Args{Pos: []jinja.Value{v}})
		}),
	}
}

func isList(v live) bool {
	_, ok := v.(*data.List)
	return ok
}

func isIterable(c *jinja.Context, v live) bool {
	switch jinja.TypeName(v) {
	case "str", "Markup":
		return false
	case "generator": // Asking would use it up.
		return true
	}
	_, err := c.Items(v)
	return err == nil
}

func toSequence(v live) data.Value {
	switch jinja.TypeName(v) {
	case "list", "tuple", "set", "dict":
		return v
	}
	return data.ListOf(v)
}

// extreme is Python's min or max. Salt's differ from Jinja's in heeding case.
func extreme(items []data.Value, better func(a, b data.Value) (bool, error)) (data.Value, error) {
	if len(items) == 0 {
		return nil, misuse("an empty sequence has no least or greatest member")
	}
	best := items[0]
	for _, item := range items[1:] {
		if wins, err := better(item, best); err != nil {
			return nil, err
		} else if wins {
			best = item
		}
	}
	return best, nil
}

func average(v data.Value) (float64, error) {
	items, ok := data.Items(v)
	if text, isText := v.(string); isText {
		v, _ = toNumber(text)
	}
	if !ok {
		items = []data.Value{v}
	}
	if len(items) == 0 {
		return 0, misuse("an empty sequence has no average")
	}
	sum := 0.0
	for _, item := range items {
		n, ok := data.Number(item)
		if !ok {
			return 0, misusef("got %s, want a number", data.TypeName(item))
		}
		sum += n
	}
	return sum / float64(len(items)), nil
}

// members returns the members of v as data, in order and as a bag.
func members(c *jinja.Context, v live) ([]data.Value, *data.Bag, error) {
	items, err := c.Items(v)
	if err != nil {
		return nil, nil, err
	}
	plain, err := c.Plain(data.Tuple(items))
	items, _ = data.Items(plain)
	b := &data.Bag{}
	for _, item := range items {
		b.Add(item)
	}
	return items, b, err
}

func either(_, _ bool) bool { return true }

func setFilter(name string, keep func(inFirst, inSecond bool) bool) definition {
	return define(name+"(lst1, lst2)", func(c *jinja.Context, a, b live) (data.Value, error) { return combine(c, a, b, keep) })
}

// combine returns once each member of a and b that keep wants. As in Salt, the result is a set
// only if Python could hash both, and otherwise a list.
func combine(c *jinja.Context, a, b live, keep func(inFirst, inSecond bool) bool) (data.Value, error) {
	first, inFirst, err := members(c, a)
	if err != nil {
		return nil, err
	}
	second, inSecond, err := members(c, b)
	if err != nil {
		return nil, err
	}
	var seen data.Bag
	kept := slices.DeleteFunc(slices.Concat(first, second), func(item data.Value) bool {
		return !keep(inFirst.Has(item), inSecond.Has(item)) || !seen.Add(item)
	})
	for _, v := range []live{a, b} {
		if slices.Contains([]string{"list", "dict", "set", "dict_keys", "dict_items"}, jinja.TypeName(v)) {
			return &data.List{Items: kept}, nil
		}
	}
	return c.Set(kept)
}

func compareLists(c *jinja.Context, before, after live) (data.Value, error) {
	old, inOld, err := members(c, before)
	if err != nil {
		return nil, err
	}
	now, inNew, err := members(c, after)
	if err != nil {
		return nil, err
	}
	changes := &data.Map{}
	if added := slices.DeleteFunc(slices.Clone(now), inOld.Has); len(added) > 0 {
		changes.Set("new", &data.List{Items: added})
	}
	if removed := slices.DeleteFunc(slices.Clone(old), inNew.Has); len(removed) > 0 {
		changes.Set("old", &data.List{Items: removed})
	}
	return changes, nil
}

func flatten(c *jinja.Context, v, levels data.Value, keepNulls bool) (data.Value, error) {
	depth := data.MaxDepth
	if levels != nil {
		n, ok := data.Number(levels)
		if !ok {
			return nil, misusef("levels: got %s, want a number", data.TypeName(levels))
		}
		depth = int(n)
	}
	items, err := c.Items(v)
	if err != nil {
		return nil, err
	}
	flat := appendFlat(nil, items, depth, keepNulls)
	return &data.List{Items: flat}, c.Reserve(len(flat))
}

func appendFlat(flat, items []data.Value, depth int, keepNulls bool) []data.Value {
	for _, item := range items {
		inner, nested := data.Items(item)
		if m, ok := item.(*data.Map); ok {
			inner, nested = m.Keys(), true
		}
		switch {
		case nested && depth > 0:
			flat = appendFlat(flat, inner, depth-1, keepNulls)
		case nested || keepNulls || (item != nil && item != "None" && item != "null"):
			flat = append(flat, item)
		}
	}
	return flat
}

func exactlyTrue(c *jinja.Context, items []data.Value, amount int) (bool, error) {
	for _, item := range items {
		if truth, err := c.Truth(item); err != nil {
			return false, err
		} else if truth {
			amount--
		}
	}
	return amount == 0, nil
}

func substringInList(c *jinja.Context, part string, items []data.Value) (bool, error) {
	for _, item := range items {
		if text, err := asText(c, item); err != nil || strings.Contains(text, part) {
			return err == nil, err
		}
	}
	return false, nil
}
