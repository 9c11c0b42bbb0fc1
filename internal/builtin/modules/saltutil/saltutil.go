// Package saltutil is the saltutil module: functions that manage the minion itself.
package saltutil

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the saltutil functions.
func Register(r *fn.Registry) {
	fn.Add(r, "saltutil.refresh_grains", "Collect the grains again, and return once the master has them.", refreshGrains)
}

type refreshGrainsArgs struct {
	RefreshPillar    bool `arg:"refresh_pillar,keyword" default:"true" doc:"ignored: pillar always follows grains"`
	CleanPillarCache bool `arg:"clean_pillar_cache,keyword" doc:"ignored: pillar always follows grains"`
}

func refreshGrains(ctx context.Context, env fn.Env, _ refreshGrainsArgs) (data.Value, error) {
	if err := env.RefreshGrains(ctx); err != nil {
		return nil, err
	}
	return true, nil
}
