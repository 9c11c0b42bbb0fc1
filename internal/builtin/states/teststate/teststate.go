// Package teststate holds the test states, which change nothing and report what they are told to.
package teststate

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "test.nop", "Do nothing.", nop)
}

type nopArgs struct {
	Name  string    `arg:"name,required" doc:"any text"`
	Stray *data.Map `arg:"**kwargs" doc:"ignored"`
}

func nop(context.Context, fn.Env, nopArgs) (state.Plan, error) {
	return state.Plan{Comment: "Success!"}, nil
}
