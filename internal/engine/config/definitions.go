package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Definition is one named item of a section such as schedule or beacons.
type Definition struct {
	Name    string
	Value   data.Value
	Where   string // "file:line", or another source such as pillar
	Problem string // set if the whole section is malformed; Name is then the section's key
}

// DefinitionsIn returns the items of the section that values has under key.
func DefinitionsIn(values *data.Map, key string, where func(keys ...string) string) (all []Definition) {
	section := values.Value(key)
	items, isMap := section.(*data.Map)
	if !isMap && data.Truthy(section) {
		return []Definition{{Name: key, Where: where(key), Problem: fmt.Sprintf("got %s, want a map by name", data.TypeName(section))}}
	}
	for name, value := range items.All() {
		all = append(all, Definition{Name: data.Str(name), Value: value, Where: where(key, data.Str(name))})
	}
	return all
}

// Definitions returns the items of a section from all the files that include accepts. Of two with
// one name the later holds, except that lists are joined.
func (c *Common) Definitions(key string, include func(path string) bool) (all []Definition) {
	for _, s := range c.sources {
		if !include(s.path) {
			continue
		}
		where := func(keys ...string) string { return position(s.path, cmp.Or(s.lines.Of(keys...), s.lines.Of(key))) }
		for _, d := range DefinitionsIn(s.values, key, where) {
			i := slices.IndexFunc(all, func(earlier Definition) bool { return earlier.Name == d.Name })
			if i < 0 {
				all = append(all, d)
				continue
			}
			if _, isList := d.Value.(*data.List); isList {
				joined := data.MapOf(key, data.Clone(all[i].Value))
				data.MergeInto(joined, data.MapOf(key, d.Value), true)
				d.Value = joined.Value(key)
			}
			all[i] = d
		}
	}
	return all
}

// FileValues returns what one file of the configuration holds, or nil if it was not read.
func (c *Common) FileValues(path string) *data.Map {
	for _, s := range c.sources {
		if s.path == path {
			return s.values
		}
	}
	return nil
}

// SwitchedOn reports whether a section is on as a whole, which it is unless its item enabled is False.
func SwitchedOn(all []Definition) bool {
	return !slices.ContainsFunc(all, func(d Definition) bool { return d.Name == "enabled" && !data.Truthy(d.Value) })
}

// Check returns what is wrong with a section or its switch, and whether d is an ordinary item instead.
func (d Definition) Check() (isItem bool, err error) {
	_, isBool := d.Value.(bool)
	switch {
	case d.Problem != "":
		return false, errors.New(d.Problem)
	case d.Name == "enabled" && !isBool:
		return false, fmt.Errorf("got %s, want True or False", data.TypeName(d.Value))
	}
	return d.Name != "enabled", nil
}
