package saltstate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type functionArgs struct {
	Name string `arg:"name,required" doc:"the function"`
	remoteArgs
	Arg           data.Value `arg:"arg" doc:"its arguments by position; one written as name=value is given by name"`
	Kwarg         *data.Map  `arg:"kwarg" doc:"its arguments by name"`
	ExpectMinions bool       `arg:"expect_minions" doc:"a minion that does not return has failed; otherwise it is named in a warning"`
	FailFunction  string     `arg:"fail_function" doc:"an execution function that the master calls with each return; unless it gives a true value, that minion has failed"`
}

func runFunction(ctx context.Context, env fn.Env, a functionArgs) (state.Plan, error) {
	s, err := a.step(ctx, env)
	if err == nil && a.FailFunction != "" {
		_, err = env.Functions().Lookup(ctx, env, a.FailFunction)
	}
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: fmt.Sprintf("Function %s would be executed on target %s", a.Name, data.Str(a.Tgt))}
	items, isList := data.Items(a.Arg)
	if words, isText := a.Arg.(string); isText {
		items, plan.Warnings = data.ListOf(strings.Fields(words)...).Items, []string{"Please specify 'arg' as a list of arguments."}
	} else if !isList && a.Arg != nil {
		return state.Plan{}, fmt.Errorf("arg: got %s, want a list", data.TypeName(a.Arg))
	}
	args := fn.ParseItems(items)
	args.Keyword.Update(a.Kwarg)
	plan.Apply = func(ctx context.Context, report *state.Result) error { return a.run(ctx, s, args, report) }
	return plan, nil
}

func (a functionArgs) run(ctx context.Context, s *step, args fn.Args, report *state.Result) error {
	jid, outcomes, err := s.gather(ctx, a.Name, args, report)
	if err != nil {
		return err
	}
	if !a.ExpectMinions {
		outcomes = excuse(outcomes, report)
	}
	if len(outcomes) == 0 {
		return errors.New("No minions responded") //nolint:staticcheck // Salt's words.
	}
	var failed []string
	returns, ran := &data.Map{}, &data.Map{}
	for _, outcome := range outcomes {
		result := outcome.Shown(jid)
		if returns.Set(outcome.GetId(), result.Value); outcome.GetResult() != nil {
			ran.Set(outcome.GetId(), nil)
		}
		succeeded := result.Retcode == 0 && result.Value != false
		if succeeded && a.FailFunction != "" {
			verdict, err := fn.Call(ctx, s.env, a.FailFunction, result.Value)
			if succeeded = err == nil && data.Truthy(verdict); err != nil {
				report.Warnings = append(report.Warnings, fmt.Sprintf("fail_function, for %s: %v", outcome.GetId(), err))
			}
		}
		if !succeeded {
			failed = append(failed, outcome.GetId())
		}
	}
	where := ""
	if ran.Len() > 0 {
		where = fmt.Sprintf(" Function %s ran on %s.", a.Name, joinKeys(ran))
	}
	report.Changes, report.Comment = data.MapOf("ret", returns), "Function ran successfully."+where
	if failed = a.counted(failed); len(failed) > 0 {
		return fmt.Errorf("Running function %s failed on minions: %s%s", a.Name, strings.Join(failed, ", "), where) //nolint:staticcheck // Salt's words.
	}
	return nil
}
