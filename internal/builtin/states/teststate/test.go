// Package teststate holds the test states, which change nothing and report what they are told to.
package teststate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	add(r, "test.nop", "Do nothing.", nop)
	add(r, "test.show_notification", "Show a text as the comment.", showNotification)
	add(r, "test.succeed_without_changes", "Succeed, and report no changes.", succeedWithoutChanges)
	add(r, "test.succeed_with_changes", "Succeed, and report a made-up change.", succeedWithChanges)
	add(r, "test.fail_without_changes", "Fail, and report no changes.", failWithoutChanges)
	add(r, "test.fail_with_changes", "Fail, and report a made-up change.", failWithChanges)
	add(r, "test.configurable_test_state", "Report the given result, changes, comment and warnings.", configurable).Strict = true
	add(r, "test.check_pillar", "Fail unless pillar keys are set, and have the given types.", checkPillar).Strict = true
}

func add[A any](r *state.Registry, name, summary string, look func(context.Context, fn.Env, A) (state.Plan, error)) *state.Traits {
	state.AddReaction(r, name, react)
	return state.Add(r, name, summary, look)
}

type nopArgs struct {
	Name string `arg:"name,required" doc:"any text"`
}

func nop(context.Context, fn.Env, nopArgs) (state.Plan, error) {
	return state.Plan{Comment: "Success!"}, nil
}

type notificationArgs struct {
	nopArgs
	Text data.Value `arg:"text,required" doc:"what to show"`
}

func showNotification(_ context.Context, _ fn.Env, a notificationArgs) (state.Plan, error) {
	if !data.Truthy(a.Text) {
		return state.Plan{}, errors.New("Missing required argument text.")
	}
	return state.Plan{Comment: commentOr(a.Text, "")}, nil
}

// commentOr returns a comment as text. One that is a list has a line for each item.
func commentOr(comment data.Value, otherwise string) string {
	if comment == nil {
		return otherwise
	}
	items, isList := data.Items(comment)
	if !isList {
		return data.Str(comment)
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = data.Str(item)
	}
	return strings.Join(lines, "\n")
}

type commentArgs struct {
	nopArgs
	Comment data.Value `arg:"comment" doc:"the comment of a real run"`
}

func succeedWithoutChanges(_ context.Context, _ fn.Env, a commentArgs) (state.Plan, error) {
	return state.Plan{Comment: commentOr(a.Comment, "Success!")}, nil
}

func succeedWithChanges(_ context.Context, _ fn.Env, a commentArgs) (state.Plan, error) {
	plan := outcome(true, pretendedChanges(), commentOr(a.Comment, "Success!"))
	plan.Comment = "If we weren't testing, this would be successful with changes"
	return plan, nil
}

func failWithoutChanges(_ context.Context, _ fn.Env, a commentArgs) (state.Plan, error) {
	plan := outcome(false, nil, commentOr(a.Comment, "Failure!"))
	plan.Preview = func(context.Context) (state.Plan, error) {
		return state.Plan{}, errors.New("If we weren't testing, this would be a failure!")
	}
	return plan, nil
}

func failWithChanges(_ context.Context, _ fn.Env, a commentArgs) (state.Plan, error) {
	plan := outcome(false, pretendedChanges(), commentOr(a.Comment, "Failure!"))
	plan.Comment = "If we weren't testing, this would be failed with changes"
	return plan, nil
}

func pretendedChanges() *data.Map {
	return data.MapOf("testing", data.MapOf("old", "Unchanged", "new", "Something pretended to change"))
}

// outcome returns a plan that ends as told once it is applied.
func outcome(succeed bool, changes *data.Map, comment string) state.Plan {
	return state.Plan{Changes: changes, Done: comment, Apply: func(_ context.Context, r *state.Result) error {
		r.Changes = changes
		if !succeed {
			return errors.New(comment)
		}
		return nil
	}}
}

type configurableArgs struct {
	Name     string     `arg:"name,required" doc:"any text"`
	Changes  data.Value `arg:"changes" default:"true" doc:"True, False or Random"`
	Result   data.Value `arg:"result" default:"true" doc:"True, False or Random"`
	Comment  data.Value `arg:"comment" doc:"the comment"`
	Warnings []string   `arg:"warnings" doc:"one warning, or a list"`
}

func configurable(_ context.Context, _ fn.Env, a configurableArgs) (state.Plan, error) {
	changed, changesErr := choose("changes", a.Changes)
	succeed, resultErr := choose("result", a.Result)
	if err := cmp.Or(changesErr, resultErr); err != nil {
		return state.Plan{}, err
	}
	var changes *data.Map
	if changed {
		changes = pretendedChanges()
	}
	plan := outcome(succeed, changes, commentOr(a.Comment, ""))
	plan.Comment, plan.Warnings = cmp.Or(plan.Done, "This is a test"), a.Warnings
	if a.Changes == false {
		plan.Preview = func(context.Context) (state.Plan, error) {
			return state.Plan{Comment: plan.Comment, Warnings: plan.Warnings}, nil
		}
	}
	return plan, nil
}

func choose(argument string, v data.Value) (bool, error) {
	if truth, ok := v.(bool); ok {
		return truth, nil
	}
	if !strings.EqualFold(data.Str(v), "random") {
		return false, fmt.Errorf("argument %q must be True, False or 'Random'", argument)
	}
	return rand.N(2) == 0, nil
}

type reactionArgs struct {
	commentArgs
	Result  data.Value `arg:"result" default:"true" doc:"False to fail"`
	Changes data.Value `arg:"changes" doc:"reported instead of the watched states that changed"`
}

func react(ctx context.Context, _ fn.Env, a reactionArgs) (state.Plan, error) {
	changes, _ := a.Changes.(*data.Map)
	if a.Changes == nil {
		changes = data.MapOf("Requisites with changes", data.ListOf(state.Current(ctx).Triggers...))
	}
	plan := outcome(data.Truthy(a.Result), changes, commentOr(a.Comment, "Watch statement fired."))
	plan.Preview = func(ctx context.Context) (state.Plan, error) { // Test mode makes no difference.
		return state.Plan{Changes: changes, Comment: plan.Done}, plan.Apply(ctx, &state.Result{})
	}
	return plan, nil
}
