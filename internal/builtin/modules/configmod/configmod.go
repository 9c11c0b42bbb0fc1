// Package configmod is the config module: it looks for a setting in the minion's configuration,
// grains and pillar, and in the master's configuration if pillar carries it.
package configmod

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/sdb"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// Register adds the config functions.
func Register(r *fn.Registry) {
	fn.Add(r, "config.get", "Return a nested setting from the configuration, grains or pillar, in that order.", get)
	fn.Add(r, "config.option", "Return a top-level setting from the configuration, grains or pillar, in that order.", option)
	fn.Add(r, "config.merge", "Return a top-level setting, joining its maps or lists from the configuration and pillar.", merge)
	fn.Add(r, "config.items", "Return the minion's configuration.", items)
	fn.Add(r, "config.dot_vals", "Return the options whose names start with a prefix and a dot.", dotVals)
	fn.Add(r, "config.backup_mode", "Return the given backup mode, or else the configured one.", backupMode)
	fn.Add(r, "config.manage_mode", "Return a file mode as text of at least four digits.", manageMode)
	fn.Add(r, "config.valid_fileproto", "Report whether a URI has a scheme that Salt fetches files from.", validFileproto)
}

// defaults are the settings that exist without being set anywhere.
func defaults() *data.Map {
	return data.MapOf("test.foo", "unconfigured", "ca.cert_base_path", "/etc/pki",
		"hosts.file", "/etc/hosts", "aliases.file", "/etc/aliases")
}

// pillarOf returns the pillar and the master's configuration within it, unless neither is needed.
func pillarOf(ctx context.Context, env fn.Env, needed bool) (pillar, masterOpts *data.Map, err error) {
	if needed {
		pillar, err = env.Pillar(ctx)
	}
	masterOpts, _ = pillar.Value("master").(*data.Map)
	return pillar, masterOpts, err
}

// unless returns nil, which reads as an empty map, for a source that is omitted.
func unless(omit bool, source *data.Map) *data.Map {
	if omit {
		return nil
	}
	return source
}

type getArgs struct {
	Key        string     `arg:"key,required" doc:"path to the setting, such as app:port"`
	Default    data.Value `arg:"default" default:"''" doc:"returned if it is set nowhere"`
	Delimiter  string     `arg:"delimiter" default:":" doc:"separates the parts of key"`
	Merge      data.Value `arg:"merge" doc:"recurse or overwrite: merge the sources before looking"`
	OmitOpts   bool       `arg:"omit_opts" doc:"skip the minion's configuration"`
	OmitPillar bool       `arg:"omit_pillar" doc:"skip pillar"`
	OmitMaster bool       `arg:"omit_master" doc:"skip the master's configuration"`
	OmitGrains bool       `arg:"omit_grains" doc:"skip grains"`
}

func get(ctx context.Context, env fn.Env, a getArgs) (data.Value, error) {
	pillar, masterOpts, err := pillarOf(ctx, env, !a.OmitPillar || !a.OmitMaster)
	if err != nil {
		return nil, err
	}
	sources := []*data.Map{
		unless(a.OmitOpts, env.Opts()), unless(a.OmitGrains, env.Grains()),
		unless(a.OmitPillar, pillar), unless(a.OmitMaster, masterOpts), defaults(),
	}
	if a.Merge != nil {
		merged := &data.Map{}
		for _, source := range slices.Backward(sources) {
			if a.Merge == "overwrite" {
				merged.Update(source)
			} else {
				data.MergeInto(merged, source, data.Truthy(env.Opts().Value("pillar_merge_lists")))
			}
		}
		sources = []*data.Map{merged}
	}
	for _, source := range sources {
		if v, found := data.Lookup(source, a.Key, a.Delimiter); found {
			return resolve(ctx, env, a, v)
		}
	}
	return a.Default, nil
}

// resolve follows an sdb:// URI, unless a grain holds it: on the master, a minion would then choose what is read.
func resolve(ctx context.Context, env fn.Env, a getArgs, v data.Value) (data.Value, error) {
	if grain, _ := data.Lookup(env.Grains(), a.Key, a.Delimiter); data.Equal(grain, v) {
		return data.Clone(v), nil
	}
	return sdb.Resolve(ctx, env, data.Clone(v))
}

type optionArgs struct {
	Name       string     `arg:"value,required" doc:"the setting's name"`
	Default    data.Value `arg:"default" doc:"returned if it is set nowhere"`
	OmitOpts   bool       `arg:"omit_opts" doc:"skip the minion's configuration"`
	OmitGrains bool       `arg:"omit_grains" doc:"skip grains"`
	OmitPillar bool       `arg:"omit_pillar" doc:"skip pillar"`
	OmitMaster bool       `arg:"omit_master" doc:"skip the master's configuration"`
	OmitAll    bool       `arg:"omit_all" doc:"look only at the built-in defaults"`
	Wildcard   bool       `arg:"wildcard" doc:"take the name as a glob, and return a map of all matches"`
}

func option(ctx context.Context, env fn.Env, a optionArgs) (data.Value, error) {
	pillar, masterOpts, err := pillarOf(ctx, env, !a.OmitAll && (!a.OmitPillar || !a.OmitMaster))
	if err != nil {
		return nil, err
	}
	sources := []*data.Map{defaults()}
	if !a.OmitAll {
		sources = slices.Insert(sources, 0, unless(a.OmitOpts, env.Opts()), unless(a.OmitGrains, env.Grains()),
			unless(a.OmitPillar, pillar), unless(a.OmitMaster, masterOpts))
	}
	if a.Wildcard {
		matches := collect(sources, func(name string) bool { return glob.Match(a.Name, name) })
		if matches.Len() == 0 && a.Default != nil {
			return a.Default, nil
		}
		return matches, nil
	}
	for _, source := range sources {
		if v, found := source.GetText(a.Name); found {
			return data.Clone(v), nil
		}
	}
	if a.Default == nil {
		return "", nil
	}
	return a.Default, nil
}

// collect returns the wanted settings, each from the first source that has it.
func collect(sources []*data.Map, wanted func(name string) bool) *data.Map {
	found := &data.Map{}
	for _, source := range slices.Backward(sources) {
		for key, value := range source.All() {
			if wanted(data.Str(key)) {
				found.Set(key, data.Clone(value))
			}
		}
	}
	return found
}

type mergeArgs struct {
	Name       string     `arg:"value,required" doc:"the setting's name"`
	Default    data.Value `arg:"default" default:"''" doc:"returned if it is set nowhere"`
	OmitOpts   bool       `arg:"omit_opts" doc:"skip the minion's configuration"`
	OmitMaster bool       `arg:"omit_master" doc:"skip the master's configuration"`
	OmitPillar bool       `arg:"omit_pillar" doc:"skip pillar"`
}

func merge(ctx context.Context, env fn.Env, a mergeArgs) (data.Value, error) {
	pillar, masterOpts, err := pillarOf(ctx, env, !a.OmitPillar || !a.OmitMaster)
	if err != nil {
		return nil, err
	}
	var merged data.Value
	for _, source := range []*data.Map{
		unless(a.OmitOpts, env.Opts()), unless(a.OmitMaster, masterOpts), unless(a.OmitPillar, pillar), defaults(),
	} {
		merged = join(merged, source.Value(a.Name))
	}
	if merged == nil {
		return a.Default, nil
	}
	return data.Clone(merged), nil
}

// join concatenates two lists or overlays two maps. Wherever they disagree, first wins.
func join(first, second data.Value) data.Value {
	switch first := first.(type) {
	case nil:
		return second
	case *data.Map:
		if under, ok := second.(*data.Map); ok {
			joined := under.Copy()
			joined.Update(first)
			return joined
		}
	case *data.List:
		if more, ok := data.Items(second); ok {
			return &data.List{Items: slices.Concat(first.Items, more)}
		}
	}
	return first
}

func items(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return env.Opts().Clone(), nil
}

type dotValsArgs struct {
	Prefix string `arg:"value,required" doc:"the part before the dot, such as mysql"`
}

func dotVals(ctx context.Context, env fn.Env, a dotValsArgs) (data.Value, error) {
	_, masterOpts, err := pillarOf(ctx, env, true)
	if err != nil {
		return nil, err
	}
	hasPrefix := func(name string) bool { return strings.HasPrefix(name, a.Prefix+".") }
	return collect([]*data.Map{env.Opts(), masterOpts}, hasPrefix), nil
}

type backupModeArgs struct {
	Backup data.Value `arg:"backup" default:"''" doc:"returned if it is not empty"`
}

func backupMode(ctx context.Context, env fn.Env, a backupModeArgs) (data.Value, error) {
	if data.Truthy(a.Backup) {
		return a.Backup, nil
	}
	return option(ctx, env, optionArgs{Name: "backup_mode"})
}

type manageModeArgs struct {
	Mode *string `arg:"mode,required" doc:"a mode such as 644 or '0o755', or None"`
}

func manageMode(_ context.Context, _ fn.Env, a manageModeArgs) (data.Value, error) {
	if a.Mode == nil {
		return nil, nil
	}
	digits := strings.Trim(strings.ReplaceAll(*a.Mode, "0o", "0"), `"'`)
	return fmt.Sprintf("%04s", strings.TrimLeft(digits, "0")), nil
}

type validFileprotoArgs struct {
	URI string `arg:"uri,required" doc:"such as salt://app/file"`
}

func validFileproto(_ context.Context, _ fn.Env, a validFileprotoArgs) (data.Value, error) {
	scheme, _, found := strings.Cut(strings.ToLower(a.URI), ":")
	return found && slices.Contains([]string{"salt", "file", "http", "https", "ftp", "swift", "s3"}, scheme), nil
}
