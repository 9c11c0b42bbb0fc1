package servicestate

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/service"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type bootArgs struct {
	nameArg
	managerArgs
}

// A bootSetting is whether a service should start at boot.
type bootSetting struct {
	service service.Service
	enabled bool
	options service.Options
}

const asDesired = "in the desired state"

func atBoot(enabled bool) func(context.Context, fn.Env, bootArgs) (state.Plan, error) {
	return func(ctx context.Context, env fn.Env, a bootArgs) (state.Plan, error) {
		s, err := service.Find(env, a.Name)
		if err != nil {
			return state.Plan{}, err
		}
		switch available, err := s.Available(ctx); {
		case err != nil:
			return state.Plan{}, err
		case !available && enabled:
			return state.Blocked(nil, notYetThere(a.Name, "enabled"), errors.New(notAvailable(a.Name))), nil
		case !available:
			return state.Plan{Comment: notAvailable(a.Name)}, nil
		}
		b := bootSetting{s, enabled, a.options()}
		return b.plan(ctx, b.comment("is already", asDesired))
	}
}

func (b bootSetting) word() string {
	if b.enabled {
		return "enabled"
	}
	return "disabled"
}

func (b bootSetting) comment(verb, condition string) string {
	return fmt.Sprintf("Service %s %s %s, and is %s", b.service.Name, verb, b.word(), condition)
}

func (b bootSetting) holds(ctx context.Context) (bool, error) {
	if b.enabled {
		return b.service.Enabled(ctx, b.options.Runlevels)
	}
	return b.service.Disabled(ctx, b.options.Runlevels)
}

// plan is for a service that needs no starting or stopping. already is the comment if the setting holds.
func (b bootSetting) plan(ctx context.Context, already string) (state.Plan, error) {
	switch holds, err := b.holds(ctx); {
	case err != nil:
		return state.Plan{}, err
	case holds:
		return refreshing(ctx, b.service, already)
	}
	return state.Plan{
		Comment: fmt.Sprintf("Service %s set to be %s", b.service.Name, b.word()),
		Apply:   func(ctx context.Context, result *state.Result) error { return b.change(ctx, asDesired, result) },
	}, nil
}

// ensure is for a service that has just been started or stopped.
func (b bootSetting) ensure(ctx context.Context, condition string, result *state.Result) error {
	if holds, err := b.holds(ctx); err != nil || holds {
		result.Comment = b.comment("is already", condition)
		return err
	}
	return b.change(ctx, condition, result)
}

func (b bootSetting) change(ctx context.Context, condition string, result *state.Result) error {
	if err := b.service.SetEnabled(ctx, b.enabled, b.options); err != nil {
		return fmt.Errorf("service %s could not be %s: %w", b.service.Name, b.word(), err)
	}
	result.Comment = b.comment("has been", condition)
	holds, err := b.holds(ctx)
	if holds {
		result.Changes = data.MapOf(b.service.Name, true)
	} else if err == nil { // As in Salt, this is no failure: systemd calls a static unit enabled, whatever is done.
		result.Warnings = append(result.Warnings, fmt.Sprintf("%s still does not count as %s", b.service.Name, b.word()))
	}
	return err
}
