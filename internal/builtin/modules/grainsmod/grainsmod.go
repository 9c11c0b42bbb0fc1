// Package grainsmod is the grains module: it reads a minion's grains and edits its grains file.
package grainsmod

import (
	"context"
	"errors"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// Register adds the grains functions.
func Register(r *fn.Registry) {
	fn.Add(r, "grains.get", "Return one grain, or a default if it is not set.", get)
	fn.Add(r, "grains.fetch", "Another name for grains.get.", get)
	fn.Add(r, "grains.item", "Return some grains, by name.", item)
	fn.Add(r, "grains.items", "Return all grains.", items)
	fn.Add(r, "grains.ls", "Return the names of all grains.", ls)
	fn.Add(r, "grains.has_value", "Report whether a grain is set.", hasValue)
	fn.Add(r, "grains.equals", "Report whether a grain reads the same as a value.", equals)
	fn.Add(r, "grains.filter_by", "Choose an entry of a table by the value of a grain.", filterBy)

	fn.Add(r, "grains.setval", "Set one top-level grain in the grains file.", setval)
	fn.Add(r, "grains.setvals", "Set several top-level grains in the grains file.", setvals)
	fn.Add(r, "grains.set", "Set a grain, which may be nested, without overwriting a list or map by mistake.", set)
	fn.Add(r, "grains.append", "Add a value to a grain that is a list.", appendTo)
	fn.Add(r, "grains.remove", "Remove a value from a grain that is a list.", remove)
	fn.Add(r, "grains.delval", "Set a grain to None.", delval)
	fn.Add(r, "grains.delkey", "Remove a grain from the grains file.", delkey)
	fn.Add(r, "grains.get_or_set_hash", "Return a grain, first setting it to random text if it has no value.", getOrSetHash)
}

// lookup returns a copy, since a template may change the value that it gets.
func lookup(grains *data.Map, key, delimiter string, fallback data.Value) data.Value {
	if v, ok := data.Lookup(grains, key, delimiter); ok {
		return data.Clone(v)
	}
	return fallback
}

type getArgs struct {
	Key       string     `arg:"key,required" doc:"path to the grain, such as site:rack"`
	Default   data.Value `arg:"default" default:"''" doc:"returned if the grain is not set"`
	Delimiter string     `arg:"delimiter" default:":" doc:"separates the parts of key"`
	Ordered   bool       `arg:"ordered" default:"true" doc:"ignored: grains always keep their order"`
}

func get(_ context.Context, env fn.Env, a getArgs) (data.Value, error) {
	return lookup(env.Grains(), a.Key, a.Delimiter, a.Default), nil
}

type itemArgs struct {
	Keys      []string   `arg:"*args" doc:"paths to the grains"`
	Default   data.Value `arg:"default" default:"''" doc:"returned for a grain that is not set"`
	Delimiter string     `arg:"delimiter" default:":" doc:"separates the parts of a path"`
	itemsArgs
}

func item(_ context.Context, env fn.Env, a itemArgs) (data.Value, error) {
	grains, chosen := env.Grains(), &data.Map{}
	for _, key := range a.Keys {
		chosen.Set(key, lookup(grains, key, a.Delimiter, a.Default))
	}
	return a.sanitized(chosen), nil
}

type itemsArgs struct {
	Sanitize bool `arg:"sanitize" doc:"hide the names and serial number that identify the machine"`
}

func items(_ context.Context, env fn.Env, a itemsArgs) (data.Value, error) {
	return a.sanitized(env.Grains().Clone()), nil
}

func (a itemsArgs) sanitized(grains *data.Map) *data.Map {
	if !a.Sanitize {
		return grains
	}
	for key, value := range grains.All() {
		switch key {
		case "id", "fqdn":
			grains.Set(key, "MINION.DOMAINNAME")
		case "host", "localhost", "nodename":
			grains.Set(key, "MINION")
		case "domain":
			grains.Set(key, "DOMAINNAME")
		case "serialnumber":
			serial := []rune(data.Str(value))
			shown := len(serial) * 3 / 4
			grains.Set(key, string(serial[:shown])+strings.Repeat("X", len(serial)-shown))
		}
	}
	return grains
}

func ls(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return &data.List{Items: env.Grains().Sorted().Keys()}, nil
}

type keyArgs struct {
	Key string `arg:"key,required" doc:"path to the grain, such as site:rack"`
}

func hasValue(_ context.Context, env fn.Env, a keyArgs) (data.Value, error) {
	_, found := data.Lookup(env.Grains(), a.Key, ":")
	return found, nil
}

type equalsArgs struct {
	keyArgs
	Value data.Value `arg:"value,required" doc:"compared with the grain as text"`
}

func equals(_ context.Context, env fn.Env, a equalsArgs) (data.Value, error) {
	return data.Str(a.Value) == data.Str(lookup(env.Grains(), a.Key, ":", "")), nil
}

type filterByArgs struct {
	Table *data.Map `arg:"lookup_dict,required" doc:"entries under globs of the grain's value"`
	Grain string    `arg:"grain" default:"os_family" doc:"path to the grain; each member of a list is tried in turn"`
	Filter
}

func filterBy(ctx context.Context, env fn.Env, a filterByArgs) (data.Value, error) {
	return a.Choose(ctx, a.Table, env.Grains(), a.Grain)
}

// Filter holds the arguments that grains.filter_by and pillar.filter_by share.
type Filter struct {
	Merge   data.Value `arg:"merge" doc:"a map to merge over the result"`
	Default data.Value `arg:"default" default:"default" doc:"the entry to take if none matches"`
	Base    data.Value `arg:"base" doc:"an entry to merge under the result"`
}

// Choose returns the entry of table that suits the value at a path in facts. As in Salt, unless
// it lies over a base, a template gets its own table's entry, and Merge changes that in place.
func (a Filter) Choose(ctx context.Context, table, facts *data.Map, path string) (data.Value, error) {
	key, chosen := choose(table, lookup(facts, path, ":", &data.List{}))
	if chosen == nil {
		key = a.Default
		chosen, _ = table.Get(key)
	}
	base, _ := table.Get(a.Base)
	if !data.Truthy(a.Base) {
		base = nil
	}
	if chosen == nil {
		key, chosen, base = a.Base, base, nil
	}
	if under, isMap := base.(*data.Map); isMap {
		over, isMap := chosen.(*data.Map)
		if !isMap {
			return nil, errors.New("the base entry is a map, so the chosen entry must be one too")
		}
		under = under.Clone()
		data.MergeInto(under, over, false)
		chosen = under
	} else if _, isMap := chosen.(*data.Map); isMap {
		chosen, _ = render.Writable(ctx, table).Get(key)
	}
	return MergeOver(chosen, a.Merge, false)
}

// MergeOver applies the merge argument of a filter_by to the chosen entry, in place.
func MergeOver(chosen, merge data.Value, mergeLists bool) (data.Value, error) {
	over, isMap := merge.(*data.Map)
	dest, intoMap := chosen.(*data.Map)
	switch {
	case !data.Truthy(merge):
		return chosen, nil
	case !isMap:
		return nil, errors.New("merge must be a map")
	case chosen == nil:
		return over.Clone(), nil
	case !intoMap:
		return nil, errors.New("the chosen entry must be a map to merge into")
	}
	data.MergeInto(dest, over, mergeLists)
	return dest, nil
}

// choose returns the first entry whose key matches the grain, or one of its members.
func choose(table *data.Map, grain data.Value) (key, chosen data.Value) {
	members := []data.Value{grain}
	if list, ok := grain.(*data.List); ok {
		members = list.Items
	}
	for _, member := range members {
		for pattern, entry := range table.All() {
			if glob.Match(data.Str(pattern), data.Str(member)) {
				key, chosen = pattern, entry
				break
			}
		}
		if chosen != nil {
			break
		}
	}
	return key, chosen
}
