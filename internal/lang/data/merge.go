package data

import "slices"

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
