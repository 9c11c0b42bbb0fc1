package runners

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerJobs(r *fn.Registry) {
	add(r, "jobs.lookup_jid", "Show what each minion returned for a job.", lookupJID)
	add(r, "jobs.list_job", "Show a job, each minion's outcome, and the returns.", listJob)
	add(r, "jobs.print_job", "Show the same as jobs.list_job, under the jid.", printJob)
	add(r, "jobs.exit_success", "Show for each minion of a job whether it returned and succeeded.", exitSuccess)
}

type jidArgs struct {
	JID string `arg:"jid,required" doc:"the job's id"`
}

type sourceArg struct {
	Source string `arg:"ext_source" doc:"only local_cache, the master's own store"`
}

func (a sourceArg) check() error {
	if a.Source != "" && a.Source != "local_cache" {
		return fmt.Errorf("ext_source: got %q, but jobs are kept only in the master's own store", a.Source)
	}
	return nil
}

type progressArg struct {
	Progress bool `arg:"display_progress" doc:"ignored"`
}

type jobArgs struct {
	jidArgs
	sourceArg
}

type lookupArgs struct {
	jobArgs
	Returned bool `arg:"returned" default:"true" doc:"show the minions that returned"`
	Missing  bool `arg:"missing" doc:"show the minions that did not"`
	progressArg
}

// showJob returns what show makes of a job's outcomes. If there is no such job, it says so and fails with an empty map.
func (e *Env) showJob(ctx context.Context, a jobArgs, show func(*wire.JobRecord, []*wire.Outcome) fn.Result) (data.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	record, outcomes, err := e.Master.Lookup(ctx, a.JID)
	if err != nil {
		return nil, err
	} else if record == nil {
		e.Notify(fmt.Sprintf("no job has the jid %q", a.JID))
		return fn.Result{Value: &data.Map{}, Retcode: 1}, nil
	}
	return show(record, outcomes), nil
}

func lookupJID(ctx context.Context, e *Env, a lookupArgs) (data.Value, error) {
	return e.showJob(ctx, a.jobArgs, func(record *wire.JobRecord, outcomes []*wire.Outcome) fn.Result {
		shown, outputter := &data.Map{}, ""
		for _, outcome := range outcomes {
			if returned := outcome.GetKind() == wire.Outcome_RETURNED; (returned && a.Returned) || (!returned && a.Missing) {
				each := resultOf(record, outcome)
				shown.Set(outcome.GetId(), each.Value)
				outputter = cmp.Or(outputter, each.Outputter)
			}
		}
		if !a.Missing {
			e.noteAbsent(outcomes)
		}
		return fn.Result{Value: shown, Outputter: outputter}
	})
}

// resultOf returns what is shown for an outcome. As in Salt, a runner's value comes inside a description of its call.
func resultOf(record *wire.JobRecord, outcome *wire.Outcome) fn.Result {
	result := outcome.Shown(record.GetJid())
	if record.GetRunner() && outcome.GetKind() == wire.Outcome_RETURNED {
		function, arguments := wire.DescribeCalls(record.GetCalls())
		result.Value = data.MapOf("fun", function, "jid", record.GetJid(), "user", record.GetUser(), "fun_args", arguments,
			"return", result.Value, "success", result.Retcode == 0)
		if result.Outputter != "highstate" { // Only that one looks inside.
			result.Outputter = ""
		}
	}
	return result
}

func exitSuccess(ctx context.Context, e *Env, a jobArgs) (data.Value, error) {
	return e.showJob(ctx, a, func(_ *wire.JobRecord, outcomes []*wire.Outcome) fn.Result {
		verdicts := &data.Map{}
		for _, outcome := range outcomes {
			if outcome.GetKind() != wire.Outcome_LEFT {
				verdicts.Set(outcome.GetId(), outcome.GetKind() == wire.Outcome_RETURNED && !outcome.Failed())
			}
		}
		e.noteAbsent(outcomes)
		return fn.Result{Value: verdicts}
	})
}

func listJob(ctx context.Context, e *Env, a struct {
	jobArgs
	progressArg
}) (data.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	job, retcode, err := e.detail(ctx, a.JID)
	shown := data.MapOf("jid", a.JID)
	shown.Update(job)
	return fn.Result{Value: shown, Retcode: retcode}, err
}

func printJob(ctx context.Context, e *Env, a jobArgs) (data.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	return e.printJob(ctx, a.JID)
}

func (e *Env) printJob(ctx context.Context, jid string) (fn.Result, error) {
	job, retcode, err := e.detail(ctx, jid)
	return fn.Result{Value: data.MapOf(jid, job), Retcode: retcode}, err
}

// detail returns all that is known of a job. The retcode is 1 if there is none.
func (e *Env) detail(ctx context.Context, jid string) (job *data.Map, retcode int, err error) {
	record, outcomes, err := e.Master.Lookup(ctx, jid)
	if err != nil || record == nil {
		return data.MapOf("Error", "Cannot contact returner or no job with this jid", "StartTime", startTime(jid), "Result", &data.Map{}), 1, err
	}
	minions, labels, results := &data.List{}, &data.Map{}, &data.Map{}
	for _, outcome := range outcomes {
		kind := outcome.GetKind()
		labels.Set(outcome.GetId(), kind.Label())
		if kind != wire.Outcome_LEFT && kind != wire.Outcome_NO_SUCH_MINION {
			minions.Items = append(minions.Items, outcome.GetId())
		}
		if kind == wire.Outcome_RETURNED {
			result := resultOf(record, outcome)
			results.Set(outcome.GetId(), data.MapOf("return", result.Value, "retcode", result.Retcode, "success", result.Retcode == 0))
		}
	}
	job = describeJob(record)
	job.Update(data.MapOf("Minions", minions, "Outcomes", labels, "Result", results))
	if record.GetRetryOf() != "" {
		job.Set("retry_of", record.GetRetryOf())
	}
	if record.GetOrigin() != "" {
		job.Set("Origin", record.GetOrigin())
	} else if record.GetRollout() != nil {
		plan := describeRollout(record.GetRollout())
		if i := slices.IndexFunc(outcomes, func(o *wire.Outcome) bool { return o.GetKind() == wire.Outcome_NOT_STARTED }); i >= 0 {
			plan.Set("stopped", outcomes[i].GetReason())
		}
		job.Set("Rollout", plan)
	}
	return job, 0, nil
}

func describeRollout(plan *wire.Rollout) *data.Map {
	stages := &data.List{}
	for _, size := range plan.GetStages() {
		stages.Items = append(stages.Items, int(size))
	}
	described := data.MapOf("stages", stages)
	if plan.GetWaitMs() > 0 {
		described.Set("batch_wait", float64(plan.GetWaitMs())/1000)
	}
	if plan.GetMaxFailures() > 0 {
		described.Set("max_failures", int(plan.GetMaxFailures()))
	}
	if plan.GetHoldUntilMs() > 0 {
		described.Set("wait_for_offline_until", time.UnixMilli(plan.GetHoldUntilMs()).UTC().Format(time.RFC3339))
	}
	return described
}

func describeJob(record *wire.JobRecord) *data.Map {
	function, arguments := wire.DescribeCalls(record.GetCalls())
	job := data.MapOf("Function", function, "Arguments", arguments,
		"Target", record.GetTarget().GetExpr(), "Target-type", cmp.Or(record.GetTarget().GetType(), "glob"),
		"User", record.GetUser(), "StartTime", startTime(record.GetJid()))
	if record.GetSchedule() != "" {
		job.Set("Schedule", record.GetSchedule())
	}
	if metadata := metadataOf(record); metadata != nil {
		job.Set("Metadata", metadata)
	}
	return job
}

// metadataOf returns nil if a job has none, or if what its minion sent is no map.
func metadataOf(record *wire.JobRecord) *data.Map {
	if len(record.GetMetadata()) == 0 {
		return nil
	}
	metadata, _ := data.UnpackMap(record.GetMetadata())
	return metadata
}

func startTime(jid string) string {
	start, ok := jobs.StartTime(jid)
	if !ok {
		return ""
	}
	return start.Format("2006, Jan 02 15:04:05.000000")
}
