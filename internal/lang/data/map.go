package data

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
)

// indexFrom is the size at which a Map gains a hash index. A minion's grains stay below it, where
// a scan is as quick and an index for each minion would double the roster's memory.
const indexFrom = 128

// tagFrom is the size at which a Map keeps a byte of each key's hash. Scanning those reads two
// cache lines of a minion's grains, where scanning the entries reads forty.
const tagFrom = 16

func tagOf(key string) (tag byte) {
	for i := range len(key) {
		tag = tag*31 + key[i]
	}
	return tag
}

// A Map is Python's dict: it keeps insertion order, and its keys are scalars or tuples.
// The zero Map is empty and ready for use; a nil *Map can be read.
type Map struct {
	entries []entry
	index   map[any]int32
	tags    []byte // one for each entry, from tagFrom entries until there is an index

	// The index holds each position plus this. Deleting an early entry then renumbers only those before it.
	shift int32

	// Ordered marks a map whose order its author chose, as Salt's OrderedDict does.
	// Outputters sort the keys of all others.
	Ordered bool
}

type entry struct{ key, value Value }

// NewMap returns an empty map with room for some keys.
func NewMap(room int) *Map { return &Map{entries: make([]entry, 0, room)} }

// MapOf returns a map of alternating keys and values.
func MapOf(pairs ...Value) *Map {
	m := NewMap(len(pairs) / 2)
	for pair := range slices.Chunk(pairs, 2) {
		m.Set(pair[0], pair[1])
	}
	return m
}

// Hashable reports whether v may be a map's key.
func Hashable(v Value) bool {
	switch v := v.(type) {
	case *List, *Map:
		return false
	case Tuple:
		return !slices.ContainsFunc(v, func(item Value) bool { return !Hashable(item) })
	}
	return true
}

type (
	bytesKey string
	tupleKey struct{ head, tail any }
)

// hashKey returns a comparable form that is the same for keys that Python finds equal.
func hashKey(v Value) any {
	switch k := v.(type) {
	case bool:
		if k {
			return 1
		}
		return 0
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<63 {
			return int(k)
		}
	case []byte:
		return bytesKey(k)
	case Tuple:
		var chain any = tupleKey{}
		for _, item := range k {
			chain = tupleKey{hashKey(item), chain}
		}
		return chain
	}
	return v
}

// Position returns where key stands, or -1.
func (m *Map) Position(key Value) int {
	if text, ok := key.(string); ok {
		return m.findText(text)
	}
	if m == nil {
		return -1
	}
	want := hashKey(key)
	if m.index != nil {
		return m.indexed(want)
	}
	return slices.IndexFunc(m.entries, func(e entry) bool { return hashKey(e.key) == want })
}

func (m *Map) findText(key string) int {
	if m == nil {
		return -1
	}
	if m.index != nil {
		return m.indexed(key)
	}
	tag := tagOf(key)
	for i := 0; i < len(m.entries); i++ {
		if len(m.tags) > 0 {
			skip := bytes.IndexByte(m.tags[i:], tag)
			if skip < 0 {
				break
			}
			i += skip
		}
		if text, ok := m.entries[i].key.(string); ok && text == key {
			return i
		}
	}
	return -1
}

func (m *Map) indexed(key any) int {
	if i, found := m.index[key]; found {
		return int(i - m.shift)
	}
	return -1
}

// Len returns the number of keys.
func (m *Map) Len() int {
	if m == nil {
		return 0
	}
	return len(m.entries)
}

// Get returns the value under key, and whether there is one.
func (m *Map) Get(key Value) (Value, bool) { return m.at(m.Position(key)) }

// GetText is Get for a string key, without the cost of boxing it.
func (m *Map) GetText(key string) (Value, bool) { return m.at(m.findText(key)) }

// Value returns the value under a string key, or nil.
func (m *Map) Value(key string) Value {
	v, _ := m.GetText(key)
	return v
}

// Entry returns the key and value at a position below Len.
func (m *Map) Entry(i int) (key, value Value) { return m.entries[i].key, m.entries[i].value }

// SetEntry replaces the value at a position below Len.
func (m *Map) SetEntry(i int, value Value) { m.entries[i].value = value }

// Has reports whether key is present.
func (m *Map) Has(key Value) bool { return m.Position(key) >= 0 }

func (m *Map) at(i int) (Value, bool) {
	if i < 0 {
		return nil, false
	}
	return m.entries[i].value, true
}

// Set stores value under key. A key that is already there keeps its place.
func (m *Map) Set(key, value Value) {
	if i := m.Position(key); i >= 0 {
		m.entries[i].value = value
		return
	}
	m.entries = append(m.entries, entry{key, value})
	if m.index != nil {
		m.reindex(len(m.entries)-1, len(m.entries))
	} else if len(m.entries) >= indexFrom {
		m.index = make(map[any]int32, 2*indexFrom)
		m.reindex(0, len(m.entries))
	}
	m.retag(len(m.tags))
}

// retag brings the tags up to date from a position on.
func (m *Map) retag(from int) {
	if m.index != nil || len(m.entries) < tagFrom {
		m.tags = nil
		return
	}
	m.tags = m.tags[:from]
	for _, e := range m.entries[from:] {
		text, _ := e.key.(string)
		m.tags = append(m.tags, tagOf(text))
	}
}

func (m *Map) reindex(from, to int) {
	for i := from; i < to; i++ {
		m.index[hashKey(m.entries[i].key)] = int32(i) + m.shift
	}
}

// Delete removes key, and reports whether it was there.
func (m *Map) Delete(key Value) bool {
	i := m.Position(key)
	if i >= 0 {
		m.DeleteAt(i)
	}
	return i >= 0
}

// DeleteAt removes the entry at a position below Len, in time that grows with its distance from the nearer end.
func (m *Map) DeleteAt(i int) {
	if m.index == nil {
		m.entries = slices.Delete(m.entries, i, i+1)
		m.retag(i)
		return
	}
	delete(m.index, hashKey(m.entries[i].key))
	if i >= len(m.entries)/2 {
		m.entries = slices.Delete(m.entries, i, i+1)
		m.reindex(i, len(m.entries))
		return
	}
	copy(m.entries[1:], m.entries[:i])
	m.entries[0], m.entries = entry{}, m.entries[1:]
	m.shift++
	m.reindex(0, i)
}

// Update sets every key of other in m.
func (m *Map) Update(other *Map) {
	for key, value := range other.All() {
		m.Set(key, value)
	}
}

// All yields keys and values in order.
func (m *Map) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; i < m.Len(); i++ { //nolint:intrange // The caller may change m meanwhile.
			if !yield(m.entries[i].key, m.entries[i].value) {
				return
			}
		}
	}
}

// Keys returns the keys in order.
func (m *Map) Keys() []Value {
	keys := make([]Value, 0, m.Len())
	for key := range m.All() {
		keys = append(keys, key)
	}
	return keys
}

// Copy returns a new map with the same keys, whose values are shared with m.
func (m *Map) Copy() *Map {
	if m == nil {
		return &Map{}
	}
	return &Map{entries: slices.Clone(m.entries), index: maps.Clone(m.index), tags: slices.Clone(m.tags), shift: m.shift, Ordered: m.Ordered}
}

// Clone returns a copy that shares no list or map with m.
func (m *Map) Clone() *Map {
	clone := m.Copy()
	for i := range clone.entries {
		clone.entries[i].value = Clone(clone.entries[i].value)
	}
	return clone
}

// Sorted returns a Copy in key order: numbers by size, then the rest by their text.
func (m *Map) Sorted() *Map {
	sorted := m.Copy()
	slices.SortFunc(sorted.entries, func(a, b entry) int { return compareKeys(a.key, b.key) })
	sorted.retag(0)
	if sorted.index != nil {
		sorted.reindex(0, sorted.Len())
	}
	return sorted
}

// Sortable reports whether Python could sort the keys: all are strings, or all are numbers.
// Each of Salt's outputters does something else with a map where it cannot.
func (m *Map) Sortable() bool {
	texts, numbers := 0, 0
	for key := range m.All() {
		if _, ok := key.(string); ok {
			texts++
		} else if _, ok := Number(key); ok {
			numbers++
		}
	}
	return max(texts, numbers) == m.Len()
}

func compareKeys(a, b Value) int {
	if a, ok := a.(string); ok {
		if b, ok := b.(string); ok {
			return strings.Compare(a, b)
		}
	}
	x, aIsNumber := Number(a)
	y, bIsNumber := Number(b)
	switch {
	case aIsNumber && bIsNumber:
		return cmp.Compare(x, y)
	case aIsNumber:
		return -1
	case bIsNumber:
		return 1
	}
	return cmp.Compare(Str(a), Str(b))
}
