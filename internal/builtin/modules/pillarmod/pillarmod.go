// Package pillarmod is the pillar module: it reads the pillar that a minion holds, or a fresh one.
package pillarmod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/brine-fleet/brine/internal/builtin/modules/grainsmod"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the pillar functions.
func Register(r *fn.Registry) {
	fn.Add(r, "pillar.get", "Return one value of the pillar, or a default if it is not set.", get)
	fn.Add(r, "pillar.fetch", "Another name for pillar.get.", get)
	fn.Add(r, "pillar.item", "Return some values of the pillar, by name.", item)
	fn.Add(r, "pillar.items", "Compile the pillar afresh and return it. The one in use stays as it is.", items)
	fn.Add(r, "pillar.data", "Another name for pillar.items.", items)
	fn.Add(r, "pillar.raw", "Return the pillar in use, or one of its top-level values.", raw)
	fn.Add(r, "pillar.keys", "Return the keys of a map in the pillar.", keys)
	fn.Add(r, "pillar.ls", "Return the top-level keys of pillar.items.", ls)
	fn.Add(r, "pillar.obfuscate", "Return pillar.items, with the name of its type in place of each value.", obfuscate)
	fn.Add(r, "pillar.filter_by", "Choose an entry of a table by a value of the pillar.", filterBy)
	fn.Add(r, "pillar.file_exists", "Report whether a file is in this machine's pillar_roots.", fileExists)
}

type envArgs struct {
	Pillarenv string `arg:"pillarenv" doc:"compile the pillar afresh from this environment"`
	Saltenv   string `arg:"saltenv" doc:"stands for pillarenv, if pillarenv_from_saltenv is set"`
}

// pillar returns the pillar in use, unless an environment is named.
func (a envArgs) pillar(ctx context.Context, env fn.Env) (*data.Map, error) {
	if a == (envArgs{}) {
		return env.Pillar(ctx)
	}
	return a.compile(ctx, env, nil)
}

func (a envArgs) compile(ctx context.Context, env fn.Env, override *data.Map) (*data.Map, error) {
	request := fn.PillarRequest{Pillarenv: a.Pillarenv, Override: override}
	if data.Truthy(env.Opts().Value("pillarenv_from_saltenv")) {
		request.Pillarenv = cmp.Or(a.Pillarenv, a.Saltenv)
	}
	return env.Fleet().RenderPillar(ctx, request)
}

func notFound(key string) error {
	return fmt.Errorf("Pillar key not found: %s", key) //nolint:staticcheck // Salt's words, which scripts look for.
}

// unset is the default of pillar.get's default, which must be told from both None and "".
const unset = "<unset>"

type getArgs struct {
	Key        string     `arg:"key,required" doc:"path to the value, such as db:port"`
	Default    data.Value `arg:"default" default:"<unset>" doc:"returned if the key is not set; without it '', or an error under pillar_raise_on_missing"`
	Merge      data.Value `arg:"merge" default:"false" doc:"merge the value over the default, if both are maps or both lists"`
	MergeLists *bool      `arg:"merge_nested_lists" doc:"with merge, join the lists inside maps; by default as pillar_merge_lists says"`
	Delimiter  string     `arg:"delimiter" default:":" doc:"separates the parts of key"`
	envArgs
}

func get(ctx context.Context, env fn.Env, a getArgs) (data.Value, error) {
	pillar, err := a.pillar(ctx, env)
	if err != nil {
		return nil, err
	}
	value, found := data.Lookup(pillar, a.Key, a.Delimiter)
	switch text, _ := a.Default.(string); {
	case found && data.Truthy(a.Merge):
		return a.merged(env, value), nil
	case found:
		return data.Clone(value), nil // A template may change what it gets.
	case data.Truthy(a.Merge) && text != unset:
		return data.Clone(a.Default), nil
	case text != unset:
		return a.Default, nil
	case data.Truthy(env.Opts().Value("pillar_raise_on_missing")):
		return nil, notFound(a.Key)
	}
	return "", nil
}

// merged lays value over a copy of the default. If they are not of a kind, value alone counts.
func (a getArgs) merged(env fn.Env, value data.Value) data.Value {
	_, isList := value.(*data.List)
	if a.MergeLists == nil {
		a.MergeLists = new(data.Truthy(env.Opts().Value("pillar_merge_lists")))
	}
	both := data.MapOf("", data.Clone(a.Default))
	data.MergeInto(both, data.MapOf("", value), isList || *a.MergeLists)
	return both.Value("")
}

type itemArgs struct {
	Keys      []string   `arg:"*args" doc:"paths to the values"`
	Default   data.Value `arg:"default" default:"''" doc:"returned for a key that is not set"`
	Delimiter string     `arg:"delimiter" default:":" doc:"separates the parts of a path"`
	Ignored   *data.Map  `arg:"**kwargs" doc:"ignored"`
	envArgs
}

func item(ctx context.Context, env fn.Env, a itemArgs) (data.Value, error) {
	return a.chosen(ctx, env)
}

func (a itemArgs) chosen(ctx context.Context, env fn.Env) (*data.Map, error) {
	pillar, err := a.pillar(ctx, env)
	if err != nil {
		return nil, err
	}
	chosen := &data.Map{}
	for _, key := range a.Keys {
		value, found := data.Lookup(pillar, key, a.Delimiter)
		if !found {
			value = a.Default
		}
		chosen.Set(key, data.Clone(value))
	}
	return chosen, nil
}

type itemsArgs struct {
	Keys     []string  `arg:"*args" doc:"return only these, from the pillar in use, as pillar.item does"`
	Override *data.Map `arg:"pillar" doc:"a map to lay over the result"`
	Encoding string    `arg:"pillar_enc" doc:"the renderer that decrypts that map, such as gpg"`
	Ignored  *data.Map `arg:"**kwargs" doc:"ignored"`
	envArgs
}

// selected returns a map that may share its content with the pillar in use.
func (a itemsArgs) selected(ctx context.Context, env fn.Env) (*data.Map, error) {
	if len(a.Keys) > 0 {
		return itemArgs{Keys: a.Keys, Default: "", Delimiter: ":"}.chosen(ctx, env)
	}
	if a.Encoding == "" || a.Override.Len() == 0 {
		return a.compile(ctx, env, a.Override)
	}
	if a.Encoding != "gpg" {
		return nil, fmt.Errorf("pillar_enc: got %q, want gpg", a.Encoding)
	}
	override, err := render.Decrypt(ctx, env.Opts(), a.Override)
	if err != nil {
		return nil, err
	}
	return a.compile(ctx, env, override.(*data.Map))
}

func items(ctx context.Context, env fn.Env, a itemsArgs) (data.Value, error) {
	pillar, err := a.selected(ctx, env)
	if err != nil {
		return nil, err
	}
	return pillar.Clone(), nil
}

func ls(ctx context.Context, env fn.Env, a itemsArgs) (data.Value, error) {
	pillar, err := a.selected(ctx, env)
	if err != nil {
		return nil, err
	}
	return &data.List{Items: pillar.Keys()}, nil
}

func obfuscate(ctx context.Context, env fn.Env, a itemsArgs) (data.Value, error) {
	pillar, err := a.selected(ctx, env)
	if err != nil {
		return nil, err
	}
	return typesOf(pillar), nil
}

func typesOf(v data.Value) data.Value {
	if m, ok := v.(*data.Map); ok {
		types := m.Copy()
		for key, value := range m.All() {
			types.Set(key, typesOf(value))
		}
		return types
	}
	members, ok := data.Items(v)
	if !ok {
		return "<" + data.TypeName(v) + ">"
	}
	types := &data.List{}
	for _, member := range members {
		types.Items = append(types.Items, typesOf(member))
	}
	return types
}

type rawArgs struct {
	Key data.Value `arg:"key" doc:"a top-level key"`
}

func raw(ctx context.Context, env fn.Env, a rawArgs) (data.Value, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	if !data.Truthy(a.Key) {
		return pillar.Clone(), nil
	}
	if value, found := pillar.Get(a.Key); found {
		return data.Clone(value), nil
	}
	return &data.Map{}, nil
}

type keysArgs struct {
	Key       string `arg:"key,required" doc:"path to the map"`
	Delimiter string `arg:"delimiter" default:":" doc:"separates the parts of key"`
}

func keys(ctx context.Context, env fn.Env, a keysArgs) (data.Value, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	value, found := data.Lookup(pillar, a.Key, a.Delimiter)
	if !found {
		return nil, notFound(a.Key)
	}
	m, ok := value.(*data.Map)
	if !ok {
		return nil, fmt.Errorf("the pillar value in key %s is not a dict", a.Key)
	}
	return &data.List{Items: m.Keys()}, nil
}

type filterByArgs struct {
	Table *data.Map `arg:"lookup_dict,required" doc:"entries under globs of the pillar's value"`
	Key   string    `arg:"pillar,required" doc:"path to the value; each member of a list is tried in turn"`
	grainsmod.Filter
}

func filterBy(ctx context.Context, env fn.Env, a filterByArgs) (data.Value, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	return a.Choose(ctx, a.Table, pillar, a.Key)
}

type fileExistsArgs struct {
	Path    string `arg:"path,required" doc:"relative to a root"`
	Saltenv string `arg:"saltenv" doc:"look in this environment only"`
}

func fileExists(_ context.Context, env fn.Env, a fileExistsArgs) (data.Value, error) {
	roots, _ := env.Opts().Value("pillar_roots").(*data.Map)
	if roots.Len() == 0 {
		return nil, errors.New("pillar_roots is empty here; pillar.file_exists is for pillar templates and masterless minions")
	}
	for name, value := range roots.All() {
		if a.Saltenv != "" && a.Saltenv != data.Str(name) {
			continue
		}
		var dirs []string
		if err := data.Assign(reflect.ValueOf(&dirs).Elem(), value); err != nil {
			return nil, fmt.Errorf("pillar_roots: %w", err)
		}
		for _, dir := range dirs {
			if info, err := os.Stat(filepath.Join(dir, a.Path)); err == nil && info.Mode().IsRegular() && filepath.IsLocal(a.Path) {
				return true, nil
			}
		}
	}
	return false, nil
}
