// Package timezonestate holds the timezone state.
package timezonestate

import (
	"cmp"
	"context"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/timezone"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the state to r.
func Register(r *state.Registry) {
	state.Add(r, "timezone.system", "Set the system's time zone.", system).Strict = true
}

type systemArgs struct {
	Name string `arg:"name,required" doc:"the zone, such as Europe/Berlin"`
	UTC  bool   `arg:"utc" default:"true" doc:"the hardware clock must keep UTC; False leaves it as it is"`
}

func system(_ context.Context, env fn.Env, a systemArgs) (state.Plan, error) {
	zoneIsSet, zoneErr := timezone.Is(a.Name)
	isUTC, err := timezone.ClockIsUTC(env)
	if err = cmp.Or(zoneErr, err); err != nil {
		return state.Plan{}, err
	}
	var pending, done []string
	if !zoneIsSet {
		pending, done = append(pending, "Timezone "+a.Name+" needs to be set"), append(done, "Set timezone "+a.Name)
	}
	setUTC := a.UTC && !isUTC
	if setUTC {
		pending, done = append(pending, "UTC needs to be set to True"), append(done, "Set UTC to True")
	}
	if len(pending) == 0 {
		comment := "Timezone " + a.Name + " already set"
		if a.UTC {
			comment += ", UTC already set to " + a.Name
		}
		return state.Plan{Comment: comment}, nil
	}
	return state.Plan{
		Comment: strings.Join(pending, ", "),
		Done:    strings.Join(done, ", "),
		Apply: func(ctx context.Context, result *state.Result) error {
			result.Changes = &data.Map{}
			if !zoneIsSet {
				if err := timezone.Set(ctx, env, a.Name); err != nil {
					return err
				}
				result.Changes.Set("timezone", a.Name)
			}
			if setUTC {
				if err := timezone.SetClock(ctx, env, true); err != nil {
					return err
				}
				result.Changes.Set("utc", true)
			}
			return nil
		},
	}, nil
}
