package filestate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render/serializer"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type serializeArgs struct {
	nameArg
	Dataset       data.Value `arg:"dataset" doc:"the data"`
	DatasetPillar string     `arg:"dataset_pillar" doc:"the pillar key that holds the data"`
	Serializer    string     `arg:"serializer" alias:"formatter" default:"yaml" doc:"yaml, json, toml, configparser, keyvalue or msgpack"`
	Options       data.Value `arg:"serializer_opts" doc:"options of the format, as a list of maps"`
	Merge         bool       `arg:"merge_if_exists" doc:"lay the data over what the file holds"`
	ReadOptions   data.Value `arg:"deserializer_opts" doc:"with merge_if_exists, options for reading the file"`
	ownerArgs
	Mode     data.Value `arg:"mode" doc:"up to four octal digits"`
	Makedirs bool       `arg:"makedirs" doc:"make missing folders above the file"`
	writeArgs
	encodingArgs
}

func serialize(ctx context.Context, env fn.Env, a serializeArgs) (state.Plan, error) {
	path, err := a.path()
	if err != nil {
		return state.Plan{}, err
	}
	a.Serializer = strings.ToLower(a.Serializer)
	var dataDiff *data.Map
	r := &regular{writeArgs: a.writeArgs, env: env, path: path, replace: true, makedirs: a.Makedirs}
	r.content = func() (c *content, err error) {
		c, dataDiff, err = a.content(ctx, env, path)
		return c, err
	}
	plan, err := a.with(a.Mode, func(perms file.Perms) (state.Plan, error) {
		r.perms = perms
		return r.plan(ctx)
	})
	if err != nil || plan.Apply == nil {
		return plan, err
	}
	plan.Comment = "Dataset will be serialized and stored into " + path
	if hidden, err := file.HiddenDiff(ctx, env, true, a.ShowChanges && a.ShowDiff); hidden != "" || dataDiff == nil {
		return plan, err
	}
	apply := plan.Apply
	plan.Changes = merged(plan.Changes, data.MapOf("diff", dataDiff))
	plan.Apply = func(ctx context.Context, _ *state.Result) error { return apply(ctx, new(state.Result)) }
	return plan, nil
}

// content also returns what a merge changes, key by key.
func (a serializeArgs) content(ctx context.Context, env fn.Env, path string) (_ *content, diff *data.Map, err error) {
	dataset, err := a.dataset(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	if a.Merge {
		text, existing, err := a.read(path)
		if err != nil {
			return nil, nil, fn.SaltError("Failed to deserialize existing data: %w", err)
		}
		old, oldIsMap := existing.(*data.Map)
		if more, isMap := dataset.(*data.Map); isMap && oldIsMap {
			all := old.Clone()
			data.MergeInto(all, more, false)
			if dataset, diff = all, mapDiff(old, all); diff == nil {
				return textContent(text), nil, nil
			}
		} else if existing != nil {
			return nil, nil, errors.New("merge_if_exists: both the file and the dataset must be maps")
		}
	}
	options := &data.Map{}
	switch a.Serializer {
	case "yaml":
		options = data.MapOf("default_flow_style", false, "sort_keys", true, "allow_unicode", a.Encoding != "")
	case "json":
		options = data.MapOf("indent", 2, "separators", data.ListOf(",", ": "), "sort_keys", true)
	}
	options.Update(optionsIn(a.Options))
	serialized, err := serializer.Serialize(a.Serializer, dataset, options)
	if raw, isBytes := serialized.([]byte); isBytes || err != nil {
		return textContent(string(raw)), diff, err
	}
	c, err := a.encode(data.Str(serialized) + "\n")
	return c, diff, err
}

func (a serializeArgs) dataset(ctx context.Context, env fn.Env) (data.Value, error) {
	switch {
	case a.DatasetPillar == "" && a.Dataset == nil:
		return nil, fn.SaltError("Neither 'dataset' nor 'dataset_pillar' was defined")
	case a.DatasetPillar == "":
		return a.Dataset, nil
	case data.Truthy(a.Dataset):
		return nil, fn.SaltError("Only one of 'dataset' and 'dataset_pillar' is permitted")
	}
	pillar, err := env.Pillar(ctx)
	dataset, _ := data.Lookup(pillar, a.DatasetPillar, ":")
	if dataset == nil {
		return nil, cmp.Or(err, fn.SaltError("Pillar %s does not exist", a.DatasetPillar))
	}
	return dataset, nil
}

// read returns None for a file that is missing or blank.
func (a serializeArgs) read(path string) (text string, value data.Value, err error) {
	var raw []byte
	err = file.At(path, true, func(p files.Place) error {
		f, err := p.Open(os.O_RDONLY, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		raw, err = files.ReadAll(path, f)
		return err
	})
	if files.Missing(err) || (err == nil && len(bytes.TrimSpace(raw)) == 0) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	text = string(raw)
	if a.Encoding != "" {
		set, err := charset.Find(a.Encoding)
		if err != nil {
			return "", nil, err
		}
		raw, _ = set.NewDecoder().Bytes(raw) // A decoder replaces what it cannot read.
	}
	value, err = serializer.DeserializeWith(a.Serializer, raw, optionsIn(a.ReadOptions))
	return text, value, err
}

// optionsIn reads a map, or a list of maps.
func optionsIn(v data.Value) *data.Map {
	options, _ := v.(*data.Map)
	items, _ := data.Items(v)
	for _, item := range items {
		options = merged(options, optionsIn(item))
	}
	return options
}

// mapDiff returns the old and new value of each key that after adds or changes, or nil.
func mapDiff(before, after *data.Map) (diff *data.Map) {
	for key, value := range after.All() {
		old, had := before.Get(key)
		if had && data.Equal(old, value) {
			continue
		} else if !had {
			old = "<_null_>"
		}
		change := data.MapOf("new", value, "old", old)
		oldMap, wasMap := old.(*data.Map)
		if newMap, isMap := value.(*data.Map); isMap && wasMap {
			change = mapDiff(oldMap, newMap)
		}
		diff = cmp.Or(diff, &data.Map{})
		diff.Set(key, change)
	}
	return diff
}
