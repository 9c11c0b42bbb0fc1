package saltutil

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/extension"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// RegisterSync adds the functions that fetch extensions. They serve as modules and as runners.
func RegisterSync(r *fn.Registry) {
	for _, kind := range syncedKinds() {
		fn.Add(r, "saltutil.sync_"+kind, "Fetch salt://_"+kind+", and return the names of the files that changed.",
			func(ctx context.Context, env fn.Env, a syncArgs) (data.Value, error) {
				if refusal := refuses(env, kind); refusal != nil {
					return nil, refusal
				}
				changed, err := a.sync(ctx, env, kind)
				return changed, errors.Join(err, a.refresh(ctx, env))
			})
	}
	fn.Add(r, "saltutil.sync_all", "Fetch every kind of extension, and return the names of the files that changed.", syncAll)
	fn.Add(r, "saltutil.refresh_modules", "Load the custom modules again.", refreshModules)
	fn.Add(r, "saltutil.list_extmods", "Return the names of the extensions that have been fetched.", listExtmods)
}

func syncedKinds() []string {
	return []string{"grains", "modules", "pillar", "runners", "states", "utils"}
}

func isMaster(env fn.Env) bool { return env.Opts().Value("__role") == "master" }

// refuses keeps the master's own code, which may hold its credentials, off minions.
func refuses(env fn.Env, kind string) error {
	switch {
	case isMaster(env):
	case kind == "pillar" && env.Opts().Value("file_client") != "local":
		return errors.New("Pillar modules can only be synced to masterless minions") //nolint:staticcheck // Salt's words.
	case kind == "runners":
		return errors.New("runners are synced on the master, with salt-run saltutil.sync_runners")
	}
	return nil
}

type syncArgs struct {
	Saltenv          []string   `arg:"saltenv" doc:"environments, as a list or with commas; the configured saltenv, or base, if none"`
	Refresh          bool       `arg:"refresh" default:"true" doc:"load the extensions, and wait until the master has the new grains"`
	Whitelist        data.Value `arg:"extmod_whitelist" doc:"sync only these names; or a map from kind to names"`
	Blacklist        data.Value `arg:"extmod_blacklist" doc:"leave out these names; or a map from kind to names"`
	CleanPillarCache bool       `arg:"clean_pillar_cache" doc:"ignored: pillar always follows grains"`
}

func (a syncArgs) sync(ctx context.Context, env fn.Env, kind string) (data.Value, error) {
	options := extension.SyncOptions{Whitelist: a.Whitelist, Blacklist: a.Blacklist}
	for _, names := range a.Saltenv {
		options.Envs = append(options.Envs, strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	changed, err := extension.Sync(ctx, env.Files(), env.Opts(), kind, options)
	return data.ListOf(changed...), err
}

// refresh also follows a sync that failed, which may have replaced some files.
func (a syncArgs) refresh(ctx context.Context, env fn.Env) error {
	if !a.Refresh {
		return nil
	}
	return env.RefreshGrains(ctx)
}

func syncAll(ctx context.Context, env fn.Env, a syncArgs) (data.Value, error) {
	// Scripts read Salt's keys, so the kinds that Brine does not run are there too, and empty.
	kinds := "clouds beacons modules states sdb grains renderers returners output utils log_handlers " +
		"executors proxymodules engines thorium serializers matchers pillar"
	if isMaster(env) {
		kinds = "clouds modules states grains renderers returners output proxymodules runners wheel engines " +
			"thorium queues pillar utils sdb cache fileserver tops tokens serializers executors roster"
	}
	byKind := &data.Map{}
	for kind := range strings.FieldsSeq(kinds) {
		if !slices.Contains(syncedKinds(), kind) {
			byKind.Set(kind, &data.List{})
		} else if refuses(env, kind) == nil {
			changed, err := a.sync(ctx, env, kind)
			if err != nil {
				return nil, errors.Join(err, a.refresh(ctx, env))
			}
			byKind.Set(kind, changed)
		}
	}
	return byKind, a.refresh(ctx, env)
}

type refreshModulesArgs struct {
	Async bool `arg:"async,keyword" doc:"ignored: it always returns when the modules are in force"`
}

func refreshModules(ctx context.Context, env fn.Env, _ refreshModulesArgs) (data.Value, error) {
	return true, env.RefreshGrains(ctx)
}

func listExtmods(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return extension.Synced(env.Opts()), nil
}
