// Package sdb is Salt's sdb module, which looks values up by a URI such as sdb://profile/key.
package sdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "sdb.get", "Return the value that an sdb:// URI names. Any other value is returned as it is.", get)
}

type getArgs struct {
	URI    data.Value `arg:"uri,required" doc:"sdb://PROFILE/KEY; the profile is in the configuration or in pillar"`
	Strict bool       `arg:"strict" doc:"fail on what is not such a URI, or names no profile"`
}

// Resolve returns the value that v names if it is an sdb:// URI, and otherwise v.
func Resolve(ctx context.Context, env fn.Env, v data.Value) (data.Value, error) {
	return get(ctx, env, getArgs{URI: v})
}

func get(ctx context.Context, env fn.Env, a getArgs) (data.Value, error) {
	passThrough := func(format string, args ...any) (data.Value, error) {
		if a.Strict {
			return nil, fmt.Errorf(format, args...)
		}
		return a.URI, nil
	}
	uri, _ := a.URI.(string)
	rest, isURI := strings.CutPrefix(uri, "sdb://")
	if !isURI {
		return passThrough(`SDB uri must start with "sdb://"`)
	}
	name, key, _ := strings.Cut(rest, "/")
	if key == "" {
		return passThrough("SDB uri must have a profile name as a first part of the uri before the /")
	}
	profile, err := findProfile(ctx, env, name)
	if err != nil {
		return nil, err
	}
	driver := profile.Value("driver")
	if driver == nil {
		return passThrough(`SDB profile "%s" wasnt found in the minion configuration`, name)
	}
	if err := cmp.Or(CheckDriver(name, driver), fn.Withheld(ctx, "an sdb:// lookup")); err != nil {
		return nil, err
	}
	if driver == "yaml" {
		return fromYAML(ctx, env, profile, key)
	}
	if value, set := os.LookupEnv(key); set {
		return value, nil
	}
	return nil, nil
}

// CheckDriver reports a profile whose driver Brine does not have.
func CheckDriver(profile string, driver data.Value) error {
	if driver != "env" && driver != "yaml" {
		return fmt.Errorf("sdb profile %q: the driver %s is not available; want env or yaml", profile, data.Repr(driver))
	}
	return nil
}

// findProfile never looks in grains: on the master, a minion could then have any file read.
func findProfile(ctx context.Context, env fn.Env, name string) (*data.Map, error) {
	if profile, _ := env.Opts().Value(name).(*data.Map); profile.Len() > 0 {
		return profile, nil
	}
	pillar, err := env.Pillar(ctx)
	profile, _ := pillar.Value(name).(*data.Map)
	return profile, err
}

// fromYAML merges the profile's files, and follows key into them.
func fromYAML(ctx context.Context, env fn.Env, profile *data.Map, key string) (data.Value, error) {
	merge, _ := profile.Value("merge").(*data.Map)
	strategy, _ := merge.Value("strategy").(string)
	paths, _ := data.Items(profile.Value("files"))
	merged := &data.Map{}
	for _, path := range paths {
		values, err := loadMap(data.Str(path))
		if errors.Is(err, fs.ErrNotExist) {
			env.Notify(fmt.Sprintf("sdb: skipped %v, which does not exist", path))
			continue
		}
		if err == nil {
			merged, err = render.Merge(merged, values, strategy, data.Truthy(merge.Value("merge_lists")))
		}
		if err != nil {
			return nil, fmt.Errorf("sdb file %v: %w", path, err)
		}
	}
	value, _ := data.Lookup(merged, key, ":")
	if data.Truthy(profile.Value("gpg")) {
		return render.Decrypt(ctx, env.Opts(), value)
	}
	return value, nil
}

func loadMap(path string) (*data.Map, error) {
	content, err := config.ReadText(path)
	if err != nil {
		return nil, err
	}
	v, err := yaml.Load(content)
	m, isMap := v.(*data.Map)
	if v != nil && !isMap {
		return nil, fmt.Errorf("got %s, want a map", data.TypeName(v))
	}
	return m.Copy(), err
}
