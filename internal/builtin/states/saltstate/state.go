package saltstate

import (
	"context"
	"errors"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type stateArgs struct {
	Name string `arg:"name,required" doc:"only a label"`
	remoteArgs
	Highstate     bool       `arg:"highstate" doc:"apply the top file"`
	SLS           []string   `arg:"sls" doc:"SLS names, with commas or in a list"`
	Top           string     `arg:"top" doc:"apply this top file"`
	Saltenv       string     `arg:"saltenv" doc:"the environment of the SLS files"`
	Test          *bool      `arg:"test" doc:"the minions' test mode; False does not override that of the orchestration"`
	Pillar        *data.Map  `arg:"pillar" doc:"a map to lay over each minion's pillar"`
	Pillarenv     string     `arg:"pillarenv" doc:"the environment of the pillar"`
	Exclude       data.Value `arg:"exclude" doc:"SLS files or IDs to leave out"`
	ExpectMinions bool       `arg:"expect_minions" default:"true" doc:"a minion that does not return has failed; otherwise it is named in a warning"`
	AllowFail     int        `arg:"allow_fail" default:"0" doc:"how many minions may fail"`
	Concurrent    bool       `arg:"concurrent" doc:"run beside the minion's other state runs"`
	Queue         data.Value `arg:"queue" doc:"wait for the minion's other state runs; by default its state_queue"`
	JID           string     `arg:"orchestration_jid" doc:"ignored: the master gives every jid"`
}

func (a stateArgs) call() (string, fn.Args, error) {
	args := fn.Args{Keyword: &data.Map{}}
	given := data.MapOf("pillar", a.Pillar, "pillarenv", a.Pillarenv, "saltenv", a.Saltenv, "exclude", a.Exclude, "concurrent", a.Concurrent)
	for name, value := range given.All() {
		if data.Truthy(value) {
			args.Keyword.Set(name, value)
		}
	}
	if a.Queue != nil {
		args.Keyword.Set("queue", a.Queue)
	}
	if a.Test != nil {
		args.Keyword.Set("test", *a.Test)
	}
	switch sls := strings.Join(a.SLS, ","); {
	case a.Highstate:
		return "state.highstate", args, nil
	case a.Top != "":
		args.Positional = []data.Value{a.Top}
		return "state.top", args, nil
	case sls != "":
		args.Positional = []data.Value{sls}
		return "state.sls", args, nil
	}
	return "", args, errors.New("No highstate or sls specified, no execution made") //nolint:staticcheck // Salt's words.
}

func applyStates(ctx context.Context, env fn.Env, a stateArgs) (state.Plan, error) {
	s, err := a.step(ctx, env)
	if err == nil {
		_, _, err = a.call()
	}
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Apply: func(ctx context.Context, report *state.Result) error { return a.run(ctx, s, report) }}
	plan.Preview = func(ctx context.Context) (state.Plan, error) {
		tested, report := a, &state.Result{}
		tested.Test = new(true)
		err := tested.run(ctx, s, report)
		preview := state.Plan{Changes: report.Changes, Comment: report.Comment, Warnings: report.Warnings}
		if report.Pending {
			preview.Apply = plan.Apply
		}
		return preview, err
	}
	return plan, nil
}

func (a stateArgs) run(ctx context.Context, s *step, report *state.Result) error {
	function, args, _ := a.call() // It was checked.
	jid, outcomes, err := s.gather(ctx, function, args, report)
	switch {
	case err != nil:
		return err
	case !a.ExpectMinions:
		outcomes = excuse(outcomes, report)
	case len(outcomes) == 0:
		return errors.New("No minions returned") //nolint:staticcheck // Salt's words.
	}
	var failed []string
	changed, unchanged := &data.Map{}, &data.Map{}
	for _, outcome := range outcomes {
		result := outcome.Shown(jid)
		if outcome.GetKind() != wire.Outcome_RETURNED || result.Retcode != 0 {
			failed = append(failed, outcome.GetId())
		} else if !hasChanges(result.Value) {
			unchanged.Set(outcome.GetId(), nil)
			continue
		}
		changed.Set(outcome.GetId(), result.Value)
	}
	report.Comment = "States ran successfully."
	if changed.Len() > 0 {
		report.Changes, report.Pending = data.MapOf("out", "highstate", "ret", changed), a.Test != nil && *a.Test
		report.Comment += " Updating " + joinKeys(changed) + "."
	}
	if unchanged.Len() > 0 {
		report.Comment += " No changes made to " + joinKeys(unchanged) + "."
	}
	if failed = a.counted(failed); len(failed) > a.AllowFail {
		return errors.New("Run failed on minions: " + strings.Join(failed, ", "))
	}
	return nil
}

// hasChanges reports whether a state run changed anything, or would.
func hasChanges(run data.Value) bool {
	states, _ := run.(*data.Map)
	for _, each := range states.All() {
		if result, ok := each.(*data.Map); ok && (data.Truthy(result.Value("changes")) || result.Value("result") == nil) {
			return true
		}
	}
	return false
}
