package saltstate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/orchestration"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// remoteArgs say where and how a step's job runs.
type remoteArgs struct {
	rollout.Options
	FailMinions []string `arg:"fail_minions" doc:"minions whose failure does not count, with commas or in a list"`
	SSH         bool     `arg:"ssh" doc:"must be False: there is no salt-ssh"`
	Ret         string   `arg:"ret" doc:"must be empty: there are no returners"`
}

// A step is a job that is checked, and ready to be sent.
type step struct {
	remoteArgs
	env     fn.Env
	master  *master.Master
	request *wire.JobRequest
}

func (a remoteArgs) step(ctx context.Context, env fn.Env) (*step, error) {
	run, err := orchestration.Of(ctx)
	switch {
	case err != nil:
		return nil, err
	case a.SSH:
		return nil, errors.New("ssh: Brine has no salt-ssh")
	case a.Ret != "":
		return nil, errors.New("ret: Brine has no returners")
	}
	if a.Failhard == nil {
		a.Failhard = new(data.Truthy(env.Opts().Value("failhard")))
	}
	request, err := a.Request()
	return &step{a, env, run.Master, request}, err
}

// gather runs a call, and returns an outcome for each minion that still matched, sorted by id.
func (s *step) gather(ctx context.Context, function string, args fn.Args, report *state.Result) (jid string, all []*wire.Outcome, err error) {
	call, err := wire.NewCall(function, args)
	if err != nil {
		return "", nil, err
	}
	s.request.Calls = []*wire.Call{call}
	job, err := s.master.Prepare(ctx, s.request)
	if err != nil {
		return "", nil, err
	}
	if report.Warnings = job.Notices; job.IsEmpty() {
		return "", nil, nil
	}
	watch, err := s.master.Send(job, master.AskerOf(ctx).User)
	if err != nil {
		return "", nil, err
	}
	defer watch.Close()
	report.Extra = data.MapOf("__jid__", watch.JID)
	err = watch.Each(ctx, func(outcomes []*wire.Outcome) error {
		for _, outcome := range outcomes {
			for _, notice := range outcome.GetResult().GetNotices() {
				s.env.Notify(outcome.GetId() + ": " + notice)
			}
			if outcome.GetKind() == wire.Outcome_LEFT {
				report.Warnings = append(report.Warnings, outcome.GetId()+" no longer matches, and ran nothing")
			} else if outcome.GetKind().Final() {
				all = append(all, outcome)
			}
		}
		return nil
	})
	if !errors.Is(err, io.EOF) {
		return "", nil, fmt.Errorf("stopped waiting for job %s, which goes on: %w", watch.JID, err)
	}
	slices.SortFunc(all, func(a, b *wire.Outcome) int { return strings.Compare(a.GetId(), b.GetId()) })
	return watch.JID, all, nil
}

// excuse leaves out the minions that did not return, and names them in a warning. Those that a
// rollout stopped short of stay, since they were there to be reached.
func excuse(outcomes []*wire.Outcome, report *state.Result) []*wire.Outcome {
	var absent []string
	outcomes = slices.DeleteFunc(outcomes, func(o *wire.Outcome) bool {
		excused := o.GetKind() != wire.Outcome_RETURNED && o.GetKind() != wire.Outcome_NOT_STARTED
		if excused {
			absent = append(absent, fmt.Sprintf("%s (%s)", o.GetId(), o.GetKind().Label()))
		}
		return excused
	})
	if len(absent) > 0 {
		report.Warnings = append(report.Warnings, "no return from "+strings.Join(absent, ", "))
	}
	return outcomes
}

// counted returns the failures that fail_minions does not allow.
func (a remoteArgs) counted(failed []string) []string {
	allowed := map[string]bool{}
	for _, id := range data.SplitCommas(a.FailMinions...) {
		allowed[id] = true
	}
	return slices.DeleteFunc(failed, func(id string) bool { return allowed[id] })
}

func joinKeys(m *data.Map) string {
	ids := make([]string, m.Len())
	for i, id := range m.Keys() {
		ids[i] = data.Str(id)
	}
	return strings.Join(ids, ", ")
}
