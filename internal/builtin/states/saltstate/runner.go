package saltstate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/orchestration"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func callRunner(ctx context.Context, env fn.Env, a orchestration.CallArgs) (state.Plan, error) {
	return planCall(ctx, env, master.Runner, "Runner", a)
}

func callWheel(ctx context.Context, env fn.Env, a orchestration.CallArgs) (state.Plan, error) {
	return planCall(ctx, env, master.Wheel, "Wheel", a)
}

func planCall(ctx context.Context, env fn.Env, client master.Client, title string, a orchestration.CallArgs) (state.Plan, error) {
	call, err := prepare(ctx, env, client, a)
	if err != nil {
		return state.Plan{}, err
	}
	subject := fmt.Sprintf("%s function '%s' ", title, a.Name)
	return state.Plan{Comment: subject + "would be executed.", Done: subject + "executed.", Apply: func(ctx context.Context, report *state.Result) error {
		answer := call.Run(ctx)
		report.Changes, report.Extra = data.MapOf("return", answer.Value), data.MapOf("__jid__", answer.JID)
		if answer.Failed() {
			return errors.New(subject + "failed.")
		}
		return nil
	}}, nil
}

func prepare(ctx context.Context, env fn.Env, client master.Client, a orchestration.CallArgs) (*orchestration.Call, error) {
	if _, err := orchestration.Of(ctx); err != nil {
		return nil, err
	}
	return a.Prepare(ctx, env, client)
}

type parallelArgs struct {
	Name    string     `arg:"name,required" doc:"only a label"`
	Runners data.Value `arg:"runners,required" doc:"a map from labels to lists of name, arg and kwarg; without a name, the label is the runner"`
}

// parallelCall reads one entry of runners.
func parallelCall(label string, given data.Value) (a orchestration.CallArgs, err error) {
	settings, err := data.MergeItems(given)
	if err != nil {
		return a, err
	}
	a.Name = label
	for key, value := range settings.All() {
		ok := true
		switch key {
		case "name":
			a.Name = data.Str(value)
		case "arg":
			a.Arg, ok = data.Items(value)
		case "kwarg":
			a.Kwarg, ok = value.(*data.Map)
		default:
			return a, fmt.Errorf("unknown key %s; want name, arg or kwarg", data.Repr(key))
		}
		if !ok && value != nil {
			return a, fmt.Errorf("%s cannot be a %s", key, data.TypeName(value))
		}
	}
	return a, nil
}

func callRunners(ctx context.Context, env fn.Env, a parallelArgs) (state.Plan, error) {
	runners, isMap := a.Runners.(*data.Map)
	if name, isText := a.Runners.(string); isText {
		runners = data.MapOf(name, nil)
	} else if !isMap {
		return state.Plan{}, errors.New("The runners parameter must be a string or dict.") //nolint:revive,staticcheck // Salt's words.
	}
	var calls []*orchestration.Call
	for label, given := range runners.All() {
		var call *orchestration.Call
		args, err := parallelCall(data.Str(label), given)
		if err == nil {
			call, err = prepare(ctx, env, master.Runner, args)
		}
		if err != nil {
			return state.Plan{}, fmt.Errorf("runners: %s: %w", data.Str(label), err)
		}
		calls = append(calls, call)
	}
	return state.Plan{
		Comment: "Runner functions would be executed: " + joinKeys(runners) + ".", Done: "All runner functions executed successfully.",
		Apply: func(ctx context.Context, report *state.Result) error {
			answers := make([]orchestration.Answer, len(calls))
			var running sync.WaitGroup
			for i, call := range calls {
				running.Go(func() { answers[i] = call.Run(ctx) })
			}
			running.Wait()
			return reportAll(runners.Keys(), answers, report)
		},
	}, nil
}

// reportAll gives the returns by label or, if all are orchestrations that succeeded, only their changes.
func reportAll(labels []data.Value, answers []orchestration.Answer, report *state.Result) error {
	var failed []string
	returns, changes, onlyChanges := &data.Map{}, &data.Map{}, true
	for i, answer := range answers {
		if returns.Set(labels[i], answer.Value); answer.Failed() {
			failed = append(failed, data.Str(labels[i]))
		}
		whole, _ := answer.Value.(*data.Map)
		onlyChanges = onlyChanges && whole.Value("outputter") == "highstate" && !answer.Failed()
		if found := changesIn(whole.Value("data")); data.Truthy(found) {
			changes.Set(labels[i], found)
		}
	}
	if report.Changes = data.MapOf("ret", returns); onlyChanges {
		report.Changes = changes
	}
	switch len(failed) {
	case 0:
		return nil
	case 1:
		return errors.New("Runner " + failed[0] + " failed.")
	}
	return errors.New("Runners " + strings.Join(failed, ", ") + " failed.")
}

// changesIn prunes some state runs to their changes.
func changesIn(v data.Value) data.Value {
	m, _ := v.(*data.Map)
	if own, isResult := m.GetText("changes"); isResult {
		if runs, _ := own.(*data.Map); runs.Value("out") == "highstate" {
			return runs.Value("ret")
		}
		return own
	}
	pruned := &data.Map{}
	for key, inner := range m.All() {
		if found := changesIn(inner); data.Truthy(found) {
			pruned.Set(key, found)
		}
	}
	return pruned
}
