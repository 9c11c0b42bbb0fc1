// Package data is the value model shared by YAML, templates, grains, pillar and returns.
//
// It follows Python, because Salt's files do: maps keep their order, lists and maps are held by
// reference, and 1, 1.0 and True are equal. Values that several goroutines can see, such as a
// minion's grains, are never changed: Clone them first.
package data

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// A Value is nil, bool, int, float64, string, []byte, *List, Tuple or *Map.
type Value = any

// MaxDepth bounds the nesting of every value that is decoded or encoded.
const MaxDepth = 200

// ErrTooDeep reports a value nested past MaxDepth, or one that holds itself.
var ErrTooDeep = fmt.Errorf("value is nested more than %d levels deep", MaxDepth)

var errTrailingData = errors.New("unexpected data after the value")

// A List is a sequence that can grow in place.
type List struct{ Items []Value }

// A Tuple is a sequence that never changes.
type Tuple []Value

// ListOf returns a new list of the given items.
func ListOf[T any](items ...T) *List {
	list := &List{Items: make([]Value, len(items))}
	for i, item := range items {
		list.Items[i] = item
	}
	return list
}

// Items returns the members of a list or tuple, and whether v is one.
func Items(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// TypeName returns Python's name for the type of v.
func TypeName(v Value) string {
	switch v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case []byte:
		return "bytes"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Map:
		return "dict"
	}
	return fmt.Sprintf("%T", v)
}

// Truthy reports whether Python treats v as true.
func Truthy(v Value) bool {
	switch v := v.(type) {
	case nil:
		return false
	case string:
		return v != ""
	case []byte:
		return len(v) > 0
	case *Map:
		return v.Len() > 0
	}
	if items, ok := Items(v); ok {
		return len(items) > 0
	}
	n, isNumber := Number(v)
	return !isNumber || n != 0
}

// Number returns a bool, int or float as a float, and whether v is one of those.
func Number(v Value) (float64, bool) {
	switch v := v.(type) {
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	case int:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

// Equal is Python's ==. The order of a map's keys does not count.
func Equal(a, b Value) bool { return equal(a, b, 0) }

func equal(a, b Value, depth int) bool {
	if depth > MaxDepth {
		return false
	}
	sameItem := func(x, y Value) bool { return equal(x, y, depth+1) }
	switch a := a.(type) {
	case []byte:
		b, ok := b.([]byte)
		return ok && bytes.Equal(a, b)
	case *List:
		b, ok := b.(*List)
		return ok && (a == b || slices.EqualFunc(a.Items, b.Items, sameItem))
	case Tuple:
		b, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, b, sameItem)
	case *Map:
		b, ok := b.(*Map)
		if !ok || a.Len() != b.Len() {
			return false
		}
		for key, x := range a.All() {
			if y, found := b.Get(key); !found || !sameItem(x, y) {
				return false
			}
		}
		return true
	}
	return hashKey(a) == hashKey(b)
}

// Unordered marks every map in v as a plain dict, whose keys outputters sort, and returns v.
// Outside the yaml renderer, that is what Salt loads.
func Unordered(v Value) Value {
	if m, _ := v.(*Map); m != nil {
		m.Ordered = false
		for _, e := range m.entries {
			Unordered(e.value)
		}
	}
	items, _ := Items(v)
	for _, item := range items {
		Unordered(item)
	}
	return v
}

// Clone returns a copy of v that shares no list or map with it. v must not hold itself.
func Clone(v Value) Value {
	switch v := v.(type) {
	case *List:
		return &List{Items: cloneItems(v.Items)}
	case Tuple:
		return Tuple(cloneItems(v))
	case *Map:
		return v.Clone()
	}
	return v
}

func cloneItems(items []Value) []Value {
	copies := make([]Value, len(items))
	for i, item := range items {
		copies[i] = Clone(item)
	}
	return copies
}
