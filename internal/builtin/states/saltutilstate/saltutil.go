// Package saltutilstate holds the states that fetch extensions from the file server.
package saltutilstate

import (
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "saltutil.sync_all", "Fetch every kind of extension.", syncing("all"))
	for kind := range strings.FieldsSeq("grains modules pillar states utils") {
		state.Add(r, "saltutil.sync_"+kind, "Fetch salt://_"+kind+".", syncing(kind))
	}
	for kind := range strings.FieldsSeq(`beacons clouds engines executors log_handlers matchers output outputters
		proxymodules renderers returners sdb serializers thorium`) {
		state.Add(r, "saltutil.sync_"+kind, "Do nothing: Brine does not run this kind of extension.", nothingToSync)
	}
}

const noUpdates = "No updates to sync"

type syncArgs struct {
	Name      string     `arg:"name,required" doc:"any text"`
	Refresh   bool       `arg:"refresh" default:"true" doc:"load the extensions, and collect grains again"`
	Whitelist data.Value `arg:"extmod_whitelist" doc:"sync only these names; or a map from kind to names"`
	Blacklist data.Value `arg:"extmod_blacklist" doc:"leave out these names; or a map from kind to names"`
}

func nothingToSync(context.Context, fn.Env, syncArgs) (state.Plan, error) {
	return state.Plan{Comment: noUpdates}, nil
}

func syncing(kind string) func(context.Context, fn.Env, syncArgs) (state.Plan, error) {
	return func(_ context.Context, env fn.Env, a syncArgs) (state.Plan, error) {
		return state.Plan{
			Comment: "saltutil.sync_" + kind + " would have been run",
			Apply:   func(ctx context.Context, r *state.Result) error { return a.sync(ctx, env, kind, r) },
		}, nil
	}
}

func (a syncArgs) sync(ctx context.Context, env fn.Env, kind string, r *state.Result) error {
	result, err := fn.Call(ctx, env, "saltutil.sync_"+kind, nil, a.Refresh, a.Whitelist, a.Blacklist)
	if err != nil {
		return fmt.Errorf("Failed to run sync_%s: %w", kind, err)
	}
	byKind, all := result.(*data.Map)
	done := "Sync performed"
	if !all {
		byKind, done = data.MapOf(kind, result), "Updated "+kind+"."
	}
	r.Changes, r.Comment = &data.Map{}, noUpdates
	for kind, changed := range byKind.All() {
		if data.Truthy(changed) {
			r.Changes.Set(kind, changed)
			r.Comment = done
		}
	}
	return nil
}
