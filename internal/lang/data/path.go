package data

import (
	"strconv"
	"strings"
)

// Lookup follows a path such as "site:racks:0" into v.
func Lookup(v Value, path, delimiter string) (Value, bool) {
	if delimiter == "" {
		return Step(v, path)
	}
	for key := range strings.SplitSeq(path, delimiter) {
		var found bool
		if v, found = Step(v, key); !found {
			return nil, false
		}
	}
	return v, true
}

// Step follows one key of a path, as Salt does. In a list, a whole number is an index (negative
// from the end) unless a member map has it as a key; any other key is taken from the first
// member map that has it.
func Step(v Value, key string) (Value, bool) {
	if m, ok := v.(*Map); ok {
		return member(m, key)
	}
	items, ok := Items(v)
	if !ok {
		return nil, false
	}
	index, err := strconv.Atoi(key)
	isIndex := err == nil
	var wanted Value = key
	if isIndex {
		wanted = index
	}
	for _, item := range items {
		if m, ok := item.(*Map); ok {
			if value, found := m.Get(wanted); found {
				return value, true
			}
		}
	}
	if index < 0 {
		index += len(items)
	}
	if !isIndex || index < 0 || index >= len(items) {
		return nil, false
	}
	return items[index], true
}

// member also finds a key that YAML typed, such as the 80 in "listen: {80: redirect}".
func member(m *Map, key string) (Value, bool) {
	if value, found := m.GetText(key); found || key == "" {
		return value, found
	}
	switch key {
	case "True", "true":
		return m.Get(true)
	case "False", "false":
		return m.Get(false)
	case "None", "null":
		return m.Get(nil)
	}
	if key[0] != '-' && (key[0] < '0' || key[0] > '9') {
		return nil, false
	}
	if n, err := strconv.Atoi(key); err == nil {
		return m.Get(n)
	}
	if f, err := strconv.ParseFloat(key, 64); err == nil {
		return m.Get(f)
	}
	return nil, false
}
