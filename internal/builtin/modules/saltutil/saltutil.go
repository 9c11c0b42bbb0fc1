// Package saltutil is the saltutil module: functions that manage the minion itself.
package saltutil

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the saltutil functions.
func Register(r *fn.Registry) {
	fn.Add(r, "saltutil.refresh_grains", "Collect the grains again, and return once the master has them.", refreshGrains)
	fn.Add(r, "saltutil.refresh_pillar", "Compile the pillar again, and return once the minion has it and it can be targeted.", refreshPillar)
	registerJobs(r)
}

type refreshPillarArgs struct {
	Wait       bool          `arg:"wait" doc:"ignored: it always waits"`
	Timeout    time.Duration `arg:"timeout" default:"30" doc:"ignored: it waits while the master is at work"`
	CleanCache bool          `arg:"clean_cache" default:"true" doc:"ignored: pillar is never cached"`
}

func refreshPillar(ctx context.Context, env fn.Env, _ refreshPillarArgs) (data.Value, error) {
	return true, env.Fleet().RefreshPillar(ctx)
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
