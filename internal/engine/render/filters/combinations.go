package filters

import (
	"math"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// These filters are Python's itertools and zip. They return lists, where Python returns iterators.
func combinationFilters() []definition {
	return []definition{
		define("zip(*iterables)", func(c *jinja.Context, lists []data.Value) (data.Value, error) { return zip(c, lists, nil, false) }),
		define("zip_longest(*iterables, fillvalue=None)", func(c *jinja.Context, lists []data.Value, fill live) (data.Value, error) {
			return zip(c, lists, fill, true)
		}),
		define("compress(data, selectors)", compress),
		define("product(*iterables, repeat=1)", product),
		define("permutations(iterable, r=None)", permutations),
		define("combinations(iterable, r)", func(c *jinja.Context, items []data.Value, r int) (data.Value, error) {
			return choose(c, [][]data.Value{items}, r,
				func(i int) float64 { return float64(len(items)-i) / float64(i+1) },
				func(chosen []int, next int) bool {
					return (len(chosen) == 0 || next > chosen[len(chosen)-1]) && len(items)-next >= r-len(chosen)
				})
		}),
		define("combinations_with_replacement(iterable, r)", func(c *jinja.Context, items []data.Value, r int) (data.Value, error) {
			return choose(c, [][]data.Value{items}, r,
				func(i int) float64 { return float64(len(items)+i) / float64(i+1) },
				func(chosen []int, next int) bool { return len(chosen) == 0 || next >= chosen[len(chosen)-1] })
		}),
	}
}

func itemsOfEach(c *jinja.Context, iterables []data.Value) (lists [][]data.Value, err error) {
	lists = make([][]data.Value, len(iterables))
	for i, iterable := range iterables {
		if lists[i], err = c.Items(iterable); err != nil {
			return nil, err
		}
	}
	return lists, nil
}

func zip(c *jinja.Context, iterables []data.Value, fill data.Value, toLongest bool) (data.Value, error) {
	lists, err := itemsOfEach(c, iterables)
	if err != nil || len(lists) == 0 {
		return &data.List{}, err
	}
	shortest, longest := math.MaxInt, 0
	for _, list := range lists {
		shortest, longest = min(shortest, len(list)), max(longest, len(list))
	}
	length := shortest
	if toLongest {
		length = longest
	}
	if err := c.Reserve(length * len(lists)); err != nil {
		return nil, err
	}
	rows := make([]data.Value, length)
	for i := range rows {
		row := slices.Repeat(data.Tuple{fill}, len(lists))
		for j, list := range lists {
			if i < len(list) {
				row[j] = list[i]
			}
		}
		rows[i] = row
	}
	return &data.List{Items: rows}, nil
}

func compress(c *jinja.Context, items, selectors []data.Value) (data.Value, error) {
	kept := &data.List{}
	for i := range min(len(items), len(selectors)) {
		if wanted, err := c.Truth(selectors[i]); err != nil {
			return nil, err
		} else if wanted {
			kept.Items = append(kept.Items, items[i])
		}
	}
	return kept, nil
}

func product(c *jinja.Context, iterables []data.Value, repeat int) (data.Value, error) {
	lists, err := itemsOfEach(c, iterables)
	if err != nil {
		return nil, err
	}
	return choose(c, lists, len(lists)*min(repeat, maxChoices+1),
		func(i int) float64 { return float64(len(lists[i%len(lists)])) },
		func([]int, int) bool { return true })
}

func permutations(c *jinja.Context, items []data.Value, length live) (_ data.Value, err error) {
	r := len(items)
	if length != nil {
		if r, err = as[int](c, length, "a whole number"); err != nil {
			return nil, err
		}
	}
	return choose(c, [][]data.Value{items}, r,
		func(i int) float64 { return float64(len(items) - i) },
		func(chosen []int, next int) bool { return !slices.Contains(chosen, next) })
}

const maxChoices = 100

// choose lists the tuples of a length that take a member from each pool in turn, as allow permits.
// The product of each position's factor is their number, so too many are refused before any work.
func choose(c *jinja.Context, pools [][]data.Value, length int, factor func(position int) float64, allow func(chosen []int, next int) bool) (data.Value, error) {
	if length < 0 || length > maxChoices {
		return nil, misusef("the length of a tuple must be from 0 to %d", maxChoices)
	}
	tuples, count := &data.List{}, 1.0
	for i := range length {
		if factor(i) == 0 {
			return tuples, nil
		}
		count *= factor(i)
	}
	if err := c.Reserve(int(min(count*float64(length+1), math.MaxInt32))); err != nil {
		return nil, err
	}
	var extend func(chosen []int)
	extend = func(chosen []int) {
		if len(chosen) == length {
			tuple := make(data.Tuple, length)
			for i, index := range chosen {
				tuple[i] = pools[i%len(pools)][index]
			}
			tuples.Items = append(tuples.Items, tuple)
			return
		}
		for next := range pools[len(chosen)%len(pools)] {
			if allow(chosen, next) {
				extend(append(chosen, next))
			}
		}
	}
	extend(make([]int, 0, length))
	return tuples, nil
}
