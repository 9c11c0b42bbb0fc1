// Package slsutil is the slsutil execution module: helpers for the authors of SLS files.
package slsutil

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/render/serializer"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "slsutil.renderer", "Render a file or a string, and return the result.", renderer)
	fn.Add(r, "slsutil.merge", "Return one map merged over another.", merge)
	fn.Add(r, "slsutil.merge_all", "Return a list of maps merged in order.", mergeAll)
	fn.Add(r, "slsutil.update", "Merge one map into another, which a template sees change.", update)
	fn.Add(r, "slsutil.serialize", "Write a value as json, yaml or msgpack.", serialize)
	fn.Add(r, "slsutil.deserialize", "Read a value from json, yaml or msgpack.", deserialize)
	fn.Add(r, "slsutil.banner", "Return a comment box that warns against editing a managed file.", banner)
	fn.Add(r, "slsutil.boolstr", "Spell a truth value in other words.", boolText)
	fn.Add(r, "slsutil.file_exists", "Report whether the file server has a file.", fileExists)
	fn.Add(r, "slsutil.dir_exists", "Report whether the file server has a folder.", dirExists)
	fn.Add(r, "slsutil.path_exists", "Report whether the file server has a file or a folder.", pathExists)
	fn.Add(r, "slsutil.findup", "Return the nearest file of a name, in a folder of the file server or above it.", findUp)
}

type strategyArgs struct {
	Strategy   string `arg:"strategy" default:"smart" doc:"smart, recurse, overwrite, list, none or aggregate"`
	Renderer   string `arg:"renderer" default:"yaml" doc:"ignored: smart always means recurse"`
	MergeLists bool   `arg:"merge_lists" doc:"join lists, instead of replacing them"`
}

type mergeArgs struct {
	First  *data.Map `arg:"obj_a,required" doc:"the map to start from"`
	Second *data.Map `arg:"obj_b,required" doc:"the map whose values win"`
	strategyArgs
}

func merge(_ context.Context, _ fn.Env, a mergeArgs) (data.Value, error) {
	return render.Merge(a.First, a.Second, a.Strategy, a.MergeLists)
}

type mergeAllArgs struct {
	Maps []data.Value `arg:"lst,required" doc:"the maps; later ones win"`
	strategyArgs
}

func mergeAll(_ context.Context, _ fn.Env, a mergeAllArgs) (_ data.Value, err error) {
	merged := &data.Map{}
	for i, item := range a.Maps {
		m, ok := item.(*data.Map)
		if !ok {
			return nil, fmt.Errorf("item %d: got %s, want a map", i, data.TypeName(item))
		}
		if merged, err = render.Merge(merged, m, a.Strategy, a.MergeLists); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

type updateArgs struct {
	Dest       *data.Map `arg:"dest,required" doc:"the map to merge into"`
	Src        *data.Map `arg:"upd,required" doc:"the map whose values win"`
	Recursive  bool      `arg:"recursive_update" default:"true" doc:"merge inner maps, instead of replacing them"`
	MergeLists bool      `arg:"merge_lists" doc:"join lists, instead of replacing them"`
}

func update(ctx context.Context, _ fn.Env, a updateArgs) (data.Value, error) {
	dest := render.Writable(ctx, a.Dest)
	if a.Recursive {
		data.MergeInto(dest, a.Src, a.MergeLists)
	} else {
		dest.Update(a.Src.Clone())
	}
	return dest, nil
}

type serializeArgs struct {
	Format  string     `arg:"serializer,required" doc:"json, yaml or msgpack"`
	Value   data.Value `arg:"obj,required" doc:"the value to write"`
	Options *data.Map  `arg:"**kwargs" doc:"options of the format, such as indent"`
}

func serialize(_ context.Context, _ fn.Env, a serializeArgs) (data.Value, error) {
	return serializer.Serialize(a.Format, a.Value, a.Options)
}

type deserializeArgs struct {
	Format string `arg:"serializer,required" doc:"json, yaml or msgpack"`
	Text   string `arg:"stream_or_string,required" doc:"the text to read"`
}

func deserialize(_ context.Context, _ fn.Env, a deserializeArgs) (data.Value, error) {
	return serializer.Deserialize(a.Format, []byte(a.Text))
}

type boolArgs struct {
	Value data.Value `arg:"value,required" doc:"the value whose truth counts"`
	True  data.Value `arg:"true" default:"'true'" doc:"returned if it is true"`
	False data.Value `arg:"false" default:"'false'" doc:"returned if it is false"`
}

func boolText(_ context.Context, _ fn.Env, a boolArgs) (data.Value, error) {
	if data.Truthy(a.Value) {
		return a.True, nil
	}
	return a.False, nil
}
