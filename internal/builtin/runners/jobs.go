package runners

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerJobs(r *fn.Registry) {
	add(r, "jobs.lookup_jid", "Show what each minion returned for a job.", lookupJID)
	add(r, "jobs.list_job", "Show a job, each minion's outcome, and the returns.", listJob)
	add(r, "jobs.list_jobs", "List the jobs that the master has kept.", listJobs)
}

type jidArgs struct {
	JID string `arg:"jid,required" doc:"the job's id"`
}

type lookupArgs struct {
	jidArgs
	Returned bool `arg:"returned,keyword" default:"true" doc:"show the minions that returned"`
	Missing  bool `arg:"missing,keyword" doc:"show the minions that did not"`
}

func lookupJID(ctx context.Context, e *Env, a lookupArgs) (data.Value, error) {
	record, outcomes, err := e.Master.Lookup(ctx, a.JID)
	if err != nil {
		return nil, err
	}
	result := fn.Result{Value: &data.Map{}}
	if record == nil {
		e.Notify(noSuchJob(a.JID))
		result.Retcode = 1
		return result, nil
	}
	shown := &data.Map{}
	for _, outcome := range outcomes {
		if returned := outcome.GetKind() == wire.Outcome_RETURNED; (returned && a.Returned) || (!returned && a.Missing) {
			each := outcome.Shown(a.JID)
			shown.Set(outcome.GetId(), each.Value)
			result.Outputter = cmp.Or(result.Outputter, each.Outputter)
		}
	}
	if !a.Missing {
		e.noteAbsent(outcomes)
	}
	result.Value = shown
	return result, nil
}

func noSuchJob(jid string) string { return fmt.Sprintf("no job has the jid %q", jid) }

func listJob(ctx context.Context, e *Env, a jidArgs) (data.Value, error) {
	record, outcomes, err := e.Master.Lookup(ctx, a.JID)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return fn.Result{Retcode: 1, Value: data.MapOf(
			"jid", a.JID, "Error", "Cannot contact returner or no job with this jid", "StartTime", startTime(a.JID), "Result", &data.Map{})}, nil
	}
	minions, labels, results := &data.List{}, &data.Map{}, &data.Map{}
	for _, outcome := range outcomes {
		kind := outcome.GetKind()
		labels.Set(outcome.GetId(), kind.Label())
		if kind != wire.Outcome_LEFT && kind != wire.Outcome_NO_SUCH_MINION {
			minions.Items = append(minions.Items, outcome.GetId())
		}
		if kind == wire.Outcome_RETURNED {
			result := outcome.GetResult().Decode()
			results.Set(outcome.GetId(), data.MapOf("return", result.Value, "retcode", result.Retcode, "success", result.Retcode == 0))
		}
	}
	job := data.MapOf("jid", a.JID)
	job.Update(describeJob(record))
	job.Update(data.MapOf("Minions", minions, "Outcomes", labels, "Result", results))
	return job, nil
}

func listJobs(_ context.Context, e *Env, _ struct{}) (data.Value, error) {
	all := &data.Map{}
	return all, e.Master.Jobs.Each(func(record *wire.JobRecord) { all.Set(record.GetJid(), describeJob(record)) })
}

func describeJob(record *wire.JobRecord) *data.Map {
	functions, arguments := &data.List{}, &data.List{}
	for _, call := range record.GetCalls() {
		functions.Items = append(functions.Items, call.GetFunction())
		arguments.Items = append(arguments.Items, describeArgs(call))
	}
	job := data.MapOf("Function", functions, "Arguments", arguments)
	if len(functions.Items) == 1 {
		job = data.MapOf("Function", functions.Items[0], "Arguments", arguments.Items[0])
	}
	job.Update(data.MapOf(
		"Target", record.GetTarget().GetExpr(), "Target-type", cmp.Or(record.GetTarget().GetType(), "glob"),
		"User", record.GetUser(), "StartTime", startTime(record.GetJid())))
	return job
}

// describeArgs returns arguments as Salt stores them: the keywords last, in a marked map.
func describeArgs(call *wire.Call) *data.List {
	args, err := call.Args()
	if err != nil {
		return data.ListOf(err.Error())
	}
	list := &data.List{Items: slices.Clip(args.Positional)}
	if args.Keyword.Len() > 0 {
		args.Keyword.Set("__kwarg__", true)
		list.Items = append(list.Items, args.Keyword)
	}
	return list
}

func startTime(jid string) string {
	start, ok := jobs.StartTime(jid)
	if !ok {
		return ""
	}
	return start.Format("2006, Jan 02 15:04:05.000000")
}
