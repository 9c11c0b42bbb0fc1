package data

import (
	"fmt"
	"slices"
)

// MergeInto updates dest from src recursively: maps are merged, and any other value replaces the
// one in dest. With mergeLists, a list gains the items that it lacks instead.
// Afterwards dest shares nothing with src.
func MergeInto(dest, src *Map, mergeLists bool) {
	for key, value := range src.All() {
		old, _ := dest.Get(key)
		switch old := old.(type) {
		case *Map:
			if m, ok := value.(*Map); ok {
				MergeInto(old, m, mergeLists)
				continue
			}
		case *List:
			if list, ok := value.(*List); ok && mergeLists {
				dest.Set(key, union(old, list))
				continue
			}
		}
		dest.Set(key, Clone(value))
	}
}

func union(first, second *List) *List {
	merged := ListOf(first.Items...)
	for _, item := range second.Items {
		if !Contains(first.Items, item) {
			merged.Items = append(merged.Items, Clone(item))
		}
	}
	return merged
}

// Contains is Python's "in" for a sequence.
func Contains(items []Value, v Value) bool {
	return slices.ContainsFunc(items, func(item Value) bool { return Equal(item, v) })
}

// MergeItems returns as one map a list of maps, which is how an SLS file writes arguments. A map
// stands for itself, and None for an empty one.
func MergeItems(v Value) (*Map, error) {
	merged := &Map{}
	items, isList := Items(v)
	if !isList && v != nil {
		items = []Value{v}
	}
	for _, item := range items {
		m, isMap := item.(*Map)
		if !isMap {
			return nil, fmt.Errorf("got %s, want a list of items such as 'name: value'", TypeName(item))
		}
		merged.Update(m)
	}
	return merged, nil
}
