// Package eventstate holds the event states.
package eventstate

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the event states.
func Register(r *state.Registry) {
	for _, name := range []string{"event.send", "event.fire_master"} {
		state.Add(r, name, "Send an event to the master, on every run.", send)
		state.AddReaction(r, name, send)
	}
	state.Add(r, "event.wait", "Send an event to the master only when a watched state has changed.", wait).Strict = true
	state.AddReaction(r, "event.wait", func(ctx context.Context, env fn.Env, a eventArgs) (state.Plan, error) {
		return send(ctx, env, sendArgs{eventArgs: a, ShowChanged: true})
	})
}

type eventArgs struct {
	Name string     `arg:"name,required" doc:"the tag"`
	Data data.Value `arg:"data" doc:"a map to send with it"`
	Sfun data.Value `arg:"sfun" doc:"ignored: Salt sets it for a reaction"`
}

type sendArgs struct {
	eventArgs
	ShowChanged bool       `arg:"show_changed" default:"true" doc:"report the event as a change"`
	Preload     *data.Map  `arg:"preload" doc:"more keys for the payload, beside data"`
	Env         data.Value `arg:"with_env" default:"false" doc:"add the environment: True, or a list of names"`
	Grains      data.Value `arg:"with_grains" default:"false" doc:"add the grains, likewise"`
	Pillar      data.Value `arg:"with_pillar" default:"false" doc:"add the pillar, likewise"`
	Rest        *data.Map  `arg:"**kwargs" doc:"more keys for data"`
}

func wait(context.Context, fn.Env, eventArgs) (state.Plan, error) { return state.Plan{}, nil }

func send(_ context.Context, env fn.Env, a sendArgs) (state.Plan, error) {
	plan := state.Plan{Comment: "Event would have been fired", Done: "Event fired"}
	if a.ShowChanged {
		plan.Changes = data.MapOf("tag", a.Name, "data", a.Data)
	}
	plan.Apply = func(ctx context.Context, _ *state.Result) error {
		args := data.MapOf("tag", a.Name, "data", a.Data, "with_env", a.Env, "with_grains", a.Grains, "with_pillar", a.Pillar)
		if a.Preload != nil {
			args.Set("preload", a.Preload)
		}
		args.Update(a.Rest)
		result, err := env.Functions().Call(ctx, env, "event.send", fn.Args{Keyword: args})
		if err == nil && result.Value != true {
			err = errors.New("the event was not sent")
		}
		return err
	}
	return plan, nil
}
