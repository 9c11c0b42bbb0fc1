package textfile

import (
	"cmp"
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// attempts is enough for as many parallel edits of one file, since one succeeds in each round.
const attempts = 100

// Function returns an execution function that starts again after ErrChanged.
func Function[A any](run func(context.Context, fn.Env, A) (data.Value, error)) func(context.Context, fn.Env, A) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, args A) (data.Value, error) {
		for attempt := 1; ; attempt++ {
			if value, err := run(ctx, env, args); !again(ctx, err, attempt) {
				return value, err
			}
		}
	}
}

// State returns a state function that looks again after ErrChanged, and applies the new plan.
func State[A any](look func(context.Context, fn.Env, A) (state.Plan, error)) func(context.Context, fn.Env, A) (state.Plan, error) {
	return func(ctx context.Context, env fn.Env, args A) (state.Plan, error) {
		first, err := look(ctx, env, args)
		if err != nil || first.Apply == nil {
			return first, err
		}
		apply := first.Apply
		first.Apply = func(ctx context.Context, result *state.Result) error {
			err := apply(ctx, result)
			for attempt := 1; again(ctx, err, attempt); attempt++ {
				var plan state.Plan
				if plan, err = look(ctx, env, args); err == nil {
					err = applyInstead(ctx, plan, result)
				}
			}
			return err
		}
		return first, nil
	}
}

func applyInstead(ctx context.Context, plan state.Plan, result *state.Result) error {
	if plan.Apply == nil {
		*result = state.Result{Changes: &data.Map{}, Comment: plan.Comment}
		return nil
	}
	*result = state.Result{}
	if err := plan.Apply(ctx, result); err != nil {
		return err
	}
	result.Changes, result.Comment = cmp.Or(result.Changes, plan.Changes), cmp.Or(result.Comment, plan.Done)
	return nil
}

func again(ctx context.Context, err error, attempt int) bool {
	return errors.Is(err, ErrChanged) && attempt < attempts && ctx.Err() == nil
}

// Commit returns an Apply that calls save and then reports changes, for a state that shows none in test mode.
func Commit(changes *data.Map, save func(context.Context) error) func(context.Context, *state.Result) error {
	return func(ctx context.Context, result *state.Result) error {
		if err := save(ctx); err != nil {
			return err
		}
		result.Changes = changes
		return nil
	}
}
