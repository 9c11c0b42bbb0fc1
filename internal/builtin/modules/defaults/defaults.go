// Package defaults is the defaults execution module, with which formulas layer their settings.
package defaults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "defaults.merge", "Merge one map into another, recursively.", merge)
	fn.Add(r, "defaults.update", "Lay each value of a map over the same defaults.", update)
	fn.Add(r, "defaults.deepcopy", "Return a copy of a value that shares nothing with it.", deepCopy)
	fn.Add(r, "defaults.get", "Return a value from a formula's defaults.yaml or defaults.json.", get)
}

type placeArgs struct {
	InPlace     bool `arg:"in_place" default:"true" doc:"in a template, change dest itself"`
	ConvertNone bool `arg:"convert_none" default:"true" doc:"take None for an empty map"`
}

// destination returns the map to change, once it has checked both arguments for None.
func (a placeArgs) destination(ctx context.Context, dest, other data.Value) (*data.Map, error) {
	for _, v := range []data.Value{dest, other} {
		if _, isMap := v.(*data.Map); !isMap && (v != nil || !a.ConvertNone) {
			return nil, fmt.Errorf("got %s, want a map", data.TypeName(v))
		}
	}
	m, _ := dest.(*data.Map)
	switch {
	case !a.InPlace:
		return m.Clone(), nil
	case m == nil:
		return nil, errors.New("dest is None, which cannot be changed in place")
	}
	return render.Writable(ctx, m), nil
}

type mergeArgs struct {
	Dest       data.Value `arg:"dest,required" doc:"the map to merge into"`
	Src        data.Value `arg:"src,required" doc:"the map whose values win"`
	MergeLists bool       `arg:"merge_lists" doc:"join lists, instead of replacing them"`
	placeArgs
}

func merge(ctx context.Context, _ fn.Env, a mergeArgs) (data.Value, error) {
	dest, err := a.destination(ctx, a.Dest, a.Src)
	if err != nil {
		return nil, err
	}
	src, _ := a.Src.(*data.Map)
	data.MergeInto(dest, src, a.MergeLists)
	return dest, nil
}

type updateArgs struct {
	Dest       data.Value `arg:"dest,required" doc:"a map of maps"`
	Defaults   data.Value `arg:"defaults,required" doc:"what each of them starts from"`
	MergeLists bool       `arg:"merge_lists" default:"true" doc:"join lists, instead of replacing them"`
	placeArgs
}

func update(ctx context.Context, env fn.Env, a updateArgs) (data.Value, error) {
	dest, err := a.destination(ctx, a.Dest, a.Defaults)
	if err != nil {
		return nil, err
	}
	nodes, _ := a.Dest.(*data.Map)
	for name, node := range nodes.All() {
		merged, err := merge(ctx, env, mergeArgs{a.Defaults, node, a.MergeLists, placeArgs{ConvertNone: a.ConvertNone}})
		if err != nil {
			return nil, fmt.Errorf("a value of dest: %w", err)
		}
		dest.Set(name, merged)
	}
	return dest, nil
}

type copyArgs struct {
	Source data.Value `arg:"source,required" doc:"the value to copy"`
}

func deepCopy(_ context.Context, _ fn.Env, a copyArgs) (data.Value, error) {
	return data.Clone(a.Source), nil
}

type getArgs struct {
	Key     string     `arg:"key,required" doc:"the formula's folder, then a path within its defaults, such as nginx:port"`
	Default data.Value `arg:"default" default:"''" doc:"returned if there is no such value"`
}

func get(ctx context.Context, env fn.Env, a getArgs) (data.Value, error) {
	formula, path, _ := strings.Cut(a.Key, ":")
	all, err := load(ctx, env, formula)
	if err != nil || path == "" {
		return all, err
	}
	if v, found := data.Lookup(all, path, ":"); found {
		return v, nil
	}
	return a.Default, nil
}

// parse reads YAML as an SLS file is read, where a mode such as 0644 keeps its digits.
func parse(format string, text []byte) (data.Value, error) {
	if format == "json" {
		return data.ParseJSON(charset.Clean(text))
	}
	v, err := yaml.Load(text)
	return data.Unordered(v), err
}

// load returns None for a formula that has no defaults.
func load(ctx context.Context, env fn.Env, formula string) (data.Value, error) {
	for _, format := range []string{"yaml", "json"} {
		file := formula + "/defaults." + format
		text, err := env.Files().ReadFile(ctx, "base", file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		all, err := parse(format, text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if !data.Truthy(all) {
			all = &data.Map{}
		}
		return all, nil
	}
	return nil, nil
}
