package servicestate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/modules/service"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type runArgs struct {
	nameArg
	Enable      *bool         `arg:"enable" doc:"whether it starts at boot; by default that is left alone"`
	Sig         string        `arg:"sig" doc:"without systemd: it is running if a process matches this"`
	InitDelay   time.Duration `arg:"init_delay" doc:"seconds to wait after starting, stopping or restarting it"`
	Reload      bool          `arg:"reload" doc:"with watch: reload it instead of restarting it"`
	Force       bool          `arg:"force" doc:"with reload: use force-reload"`
	FullRestart bool          `arg:"full_restart" doc:"ignored: with these service managers, every restart is full"`
	Enabled     data.Value    `arg:"enabled" doc:"an error, since it is a slip for enable"`
	managerArgs
}

// A goal is running or dead, with Salt's words for it.
type goal struct {
	running                   bool
	action                    service.Action
	condition, participle     string
	pending, reached, refused string // formats, for the name
}

var (
	up   = goal{true, service.Start, "running", "started", "Service %s is set to start", "Started service %s", "Service %s failed to start"}
	down = goal{false, service.Stop, "dead", "stopped", "Service %s is set to be killed", "Service %s was killed", "Service %s failed to die"}
)

const offlineComment = "Running in OFFLINE mode. Nothing to do"

func keep(g goal) func(context.Context, fn.Env, runArgs) (state.Plan, error) {
	return func(ctx context.Context, env fn.Env, a runArgs) (state.Plan, error) {
		s, err := service.Find(env, a.Name)
		switch {
		case err != nil:
			return state.Plan{}, err
		case a.Enabled != nil:
			return state.Plan{}, fmt.Errorf(`service %s uses non-existent option "enabled"; perhaps "enable" was intended`, a.Name)
		case service.Offline(env):
			return state.Plan{Comment: offlineComment}, nil
		}
		if available, err := s.Available(ctx); err != nil || !available {
			return g.missing(a.Name), err
		}
		running, err := s.Running(ctx, a.Sig)
		if err != nil {
			return state.Plan{}, err
		}
		if running != g.running {
			return state.Plan{
				Comment: fmt.Sprintf(g.pending, a.Name),
				Apply:   func(ctx context.Context, result *state.Result) error { return g.reach(ctx, s, a, result) },
			}, nil
		}
		plan, err := g.settled(ctx, s, a)
		if g.running {
			plan = unmasking(s, plan, false, a.Unmask)
			plan = unmasking(s, plan, true, a.UnmaskRuntime)
		}
		return plan, err
	}
}

func (g goal) missing(name string) state.Plan {
	var cause error // A service that does not exist is as good as dead.
	if g.running {
		cause = errors.New(notAvailable(name))
	}
	plan := state.Blocked(nil, notYetThere(name, g.participle), cause)
	plan.Done = notAvailable(name)
	return plan
}

// settled plans for a service that is already running, or dead, as it should be.
func (g goal) settled(ctx context.Context, s service.Service, a runArgs) (state.Plan, error) {
	comment := fmt.Sprintf("The service %s is already %s", a.Name, g.condition)
	if a.Enable == nil {
		return refreshing(ctx, s, comment)
	}
	return bootSetting{s, *a.Enable, a.options()}.plan(ctx, comment)
}

// unmasking makes plan start by removing a mask. It reports no change, which would keep a watch from restarting the service.
func unmasking(s service.Service, plan state.Plan, runtime, wanted bool) state.Plan {
	if !wanted {
		return plan
	}
	if masked, _ := s.Masked(runtime); !masked { // Without systemd, nothing is masked.
		return plan
	}
	rest := plan.Apply
	if rest == nil {
		plan.Done = plan.Comment
	}
	plan.Comment += fmt.Sprintf("\nService %s would be unmasked", s.Name)
	plan.Done += fmt.Sprintf("\nService %s was unmasked", s.Name)
	plan.Apply = func(ctx context.Context, result *state.Result) error {
		if err := s.SetMasked(ctx, false, runtime); err != nil || rest == nil {
			return err
		}
		return rest(ctx, result)
	}
	return plan
}

// reach starts or stops the service, and checks that it took.
func (g goal) reach(ctx context.Context, s service.Service, a runArgs, result *state.Result) error {
	options, sig := a.options(), a.Sig
	if !g.running { // As in Salt, the manager is believed: a matching process may take a while to go.
		options.Unmask, options.UnmaskRuntime, sig = false, false, ""
	}
	if err := s.Do(ctx, g.action, options); err != nil {
		return fmt.Errorf(g.refused+": %w", a.Name, err)
	}
	if err := pause(ctx, a.InitDelay); err != nil {
		return err
	}
	if s.Waits(options) {
		if running, err := s.Running(ctx, sig); err != nil {
			return err
		} else if running != g.running {
			return fmt.Errorf(g.refused, a.Name)
		}
	}
	result.Changes, result.Comment = data.MapOf(a.Name, g.running), fmt.Sprintf(g.reached, a.Name)
	if a.Enable != nil {
		if err := (bootSetting{s, *a.Enable, a.options()}).ensure(ctx, g.condition, result); err != nil {
			return err
		}
	}
	if g.running && a.InitDelay > 0 {
		result.Comment += fmt.Sprintf("\nDelayed return for %v seconds", a.InitDelay.Seconds())
	}
	return nil
}
