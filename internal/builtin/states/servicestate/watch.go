package servicestate

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/service"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

var participles = map[service.Action]string{
	service.Start: "started", service.Stop: "stopped", service.Restart: "restarted",
	service.Reload: "reloaded", service.ForceReload: "forcefully reloaded",
}

func react(g goal) func(context.Context, fn.Env, runArgs) (state.Plan, error) {
	return func(ctx context.Context, env fn.Env, a runArgs) (state.Plan, error) {
		s, err := service.Find(env, a.Name)
		if err != nil || !s.Runnable() {
			return state.Plan{Comment: offlineComment}, err
		}
		running, err := s.Running(ctx, a.Sig)
		if err != nil || (!running && !g.running) {
			return state.Plan{Comment: "Service is already stopped"}, err
		}
		a.Reload = a.Reload && s.Reloads() // As in Salt, a restart takes its place.
		action := g.reaction(running, a)
		return state.Plan{
			Comment: "Service is set to be " + participles[action],
			Done:    "Service " + participles[action],
			Apply: func(ctx context.Context, result *state.Result) error {
				if action == service.Start { // It may be up, with a script that cannot say so.
					_ = s.Do(ctx, service.Stop, service.Options{})
				}
				err := s.Do(ctx, action, a.options())
				result.Changes = data.MapOf(a.Name, err == nil)
				if err != nil {
					return fmt.Errorf("Failed to %s the service: %w", action, err) //nolint:staticcheck // Salt's comment.
				}
				return pause(ctx, a.InitDelay)
			},
		}, nil
	}
}

func (g goal) reaction(running bool, a runArgs) service.Action {
	switch {
	case !g.running || !running:
		return g.action
	case a.Reload && a.Force:
		return service.ForceReload
	case a.Reload:
		return service.Reload
	}
	return service.Restart
}

type anyArgs struct {
	nameArg
	Others *data.Map `arg:"**kwargs" doc:"ignored"`
}

// cannotReact fails, as Salt does, so that nobody believes that the service was restarted.
func cannotReact(function string) func(context.Context, fn.Env, anyArgs) (state.Plan, error) {
	return func(context.Context, fn.Env, anyArgs) (state.Plan, error) {
		return state.Plan{}, fmt.Errorf("unable to trigger watch for %s; only service.running and service.dead react", function)
	}
}
