// Package servicestate holds the service states, and their reactions to watch.
package servicestate

import (
	"context"
	"fmt"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/modules/service"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	lacks := []string{"root", "beacon", "beacon_data"}
	state.Add(r, "service.running", "Keep a service running. With watch, restart or reload it.", keep(up)).Lacks = lacks
	state.Add(r, "service.dead", "Keep a service stopped.", keep(down)).Lacks = lacks
	state.Add(r, "service.enabled", "Make a service start at boot, without starting it now.", atBoot(true)).Lacks = lacks
	state.Add(r, "service.disabled", "Keep a service from starting at boot, without stopping it now.", atBoot(false)).Lacks = lacks
	state.Add(r, "service.masked", "Keep a systemd unit from being started at all.", mask(true)).Strict = true
	state.Add(r, "service.unmasked", "Let a systemd unit be started.", mask(false)).Strict = true

	state.AddReaction(r, "service.running", react(up))
	state.AddReaction(r, "service.dead", react(down))
	for _, name := range []string{"service.enabled", "service.disabled", "service.masked", "service.unmasked"} {
		state.AddReaction(r, name, cannotReact(name))
	}
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the service"`
}

type managerArgs struct {
	NoBlock       bool          `arg:"no_block" doc:"systemd: do not wait for the service to start or stop"`
	Unmask        bool          `arg:"unmask" doc:"systemd: first remove a lasting mask"`
	UnmaskRuntime bool          `arg:"unmask_runtime" doc:"systemd: first remove a runtime mask"`
	Runlevels     []string      `arg:"runlevels" doc:"OpenRC: the runlevels to enable or disable it in"`
	Timeout       time.Duration `arg:"timeout" doc:"Windows and launchd: seconds to wait for it to start or stop; by default 90"`
	service.StartArgs
}

func (a managerArgs) options() service.Options {
	return service.Options{
		NoBlock: a.NoBlock, Unmask: a.Unmask, UnmaskRuntime: a.UnmaskRuntime, Runlevels: a.Runlevels,
		Timeout: a.Timeout, StartType: a.StartType, StartDelayed: a.StartDelayed,
	}
}

func notAvailable(name string) string {
	return fmt.Sprintf("The named service %s is not available", name)
}

// notYetThere is the comment in test mode for a service that an earlier state may install.
func notYetThere(name, participle string) string {
	return fmt.Sprintf("Service %s not present; if created in this state run, it would have been %s", name, participle)
}

// refreshing adds a daemon-reload to a plan with nothing else to do, if the unit's files have changed.
func refreshing(ctx context.Context, s service.Service, comment string) (state.Plan, error) {
	if stale, err := s.Stale(ctx); err != nil || !stale {
		return state.Plan{Comment: comment}, err
	}
	return state.Plan{
		Comment: comment + "\nsystemd is set to read the unit's changed files",
		Done:    comment,
		Apply:   func(ctx context.Context, _ *state.Result) error { return s.Refresh(ctx) },
	}, nil
}

func pause(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type maskArgs struct {
	nameArg
	Runtime bool `arg:"runtime" doc:"the kind of mask that ends at the next boot"`
}

func mask(wanted bool) func(context.Context, fn.Env, maskArgs) (state.Plan, error) {
	return func(_ context.Context, env fn.Env, a maskArgs) (state.Plan, error) {
		s, err := service.Find(env, a.Name)
		if err != nil {
			return state.Plan{}, err
		}
		kind := map[bool]string{true: "runtime "}[a.Runtime]
		outcome, already := kind+"unmasked", "was already"
		if wanted {
			outcome, already = kind+"masked", "is already"
		}
		say := func(verb string) string { return fmt.Sprintf("Service %s %s %s", a.Name, verb, outcome) }
		if masked, err := s.Masked(a.Runtime); err != nil || masked == wanted {
			return state.Plan{Comment: say(already)}, err
		}
		return state.Plan{
			Changes: data.MapOf(kind+"masked", data.MapOf("old", !wanted, "new", wanted)),
			Comment: say("would be"),
			Done:    say("was"),
			Apply:   func(ctx context.Context, _ *state.Result) error { return s.SetMasked(ctx, wanted, a.Runtime) },
		}, nil
	}
}
