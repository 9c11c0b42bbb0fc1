package runners

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerListings(r *fn.Registry) {
	add(r, "jobs.list_jobs", "List the jobs that the master has kept: all, those that fit some filters, or a page of the latest.", listJobs)
	add(r, "jobs.list_jobs_filter", "List the latest jobs, oldest first.", listLatest)
	add(r, "jobs.last_run", "Show the latest job that fits some filters, with its returns.", lastRun)
	add(r, "jobs.active", "List the jobs that minions are running or waiting for. It sends no job.", func(ctx context.Context, e *Env, _ progressArg) (data.Value, error) {
		return e.active(ctx, false)
	})
	add(r, "jobs.master", "List the runners that are running on the master, such as orchestrations.", listRunners)
}

// clockSkew is how far the clock of a higher master, which is in its jids, may be ahead of this one's.
const clockSkew = time.Hour

// latest returns the last count jobs that fit a filter, or with 0 all, oldest first, and whether there are more.
func (e *Env) latest(ctx context.Context, f jobFilter, before string, count int, also func(*wire.JobRecord) bool) (found []*wire.JobRecord, more bool, err error) {
	sight := e.Master.Sight(master.AskerOf(ctx).Limited)
	err = e.Master.Jobs.Latest(before, func(job store.StoredJob) bool {
		job.JobRecord = sight.Job(job.JobRecord) // Before the filter, which would tell of what is hidden.
		if start, _ := jobs.StartTime(job.GetJid()); job.JobRecord != nil && f.takes(job, start) && also(job.JobRecord) {
			if more = count > 0 && len(found) == count; !more {
				job.Minions, job.KeyTags = nil, nil // They are most of a record, and no listing shows them.
				found = append(found, job.JobRecord)
			}
		}
		return !more && ctx.Err() == nil && !job.Stored.Add(clockSkew).Before(f.start)
	})
	slices.Reverse(found)
	return found, more, errors.Join(err, ctx.Err())
}

type outputterArg struct {
	Outputter string `arg:"outputter" doc:"the format to print in, unless --out is given"`
}

type listArgs struct {
	sourceArg
	outputterArg
	Metadata *data.Map `arg:"search_metadata" doc:"pairs of which a scheduled job's metadata must have one"`
	saltFilters
	progressArg
	ownFilters
	Count  int    `arg:"count,keyword" doc:"list only the latest so many"`
	Before string `arg:"before,keyword" doc:"a jid: list the jobs before that one, for the next page"`
}

var errCount = errors.New("count cannot be negative")

// withMetadata takes the jobs that have any of some pairs, or with none every job.
func withMetadata(wanted *data.Map) func(*wire.JobRecord) bool {
	return func(job *wire.JobRecord) bool {
		if wanted.Len() == 0 {
			return true
		}
		has := metadataOf(job)
		for key, value := range wanted.All() {
			if found, ok := has.Get(key); ok && data.Equal(found, value) {
				return true
			}
		}
		return false
	}
}

func listJobs(ctx context.Context, e *Env, a listArgs) (data.Value, error) {
	filter, err := newJobFilter(a.saltFilters, a.ownFilters, clock.Now())
	_, isJID := jobs.StartTime(a.Before)
	listed := &data.Map{}
	switch err = errors.Join(err, a.check()); {
	case err != nil:
		return nil, err
	case a.Count < 0:
		return nil, errCount
	case a.Before != "" && !isJID:
		return nil, errors.New("before: want a jid, such as the first of the last page")
	}
	found, more, err := e.latest(ctx, filter, a.Before, a.Count, withMetadata(a.Metadata))
	for _, record := range found {
		listed.Set(record.GetJid(), describeJob(record))
	}
	if more {
		e.Notify("for earlier jobs, use before=" + found[0].GetJid())
	}
	return fn.Result{Value: listed, Outputter: a.Outputter}, err
}

type latestArgs struct {
	Count       int  `arg:"count,required" doc:"how many"`
	HideFindJob bool `arg:"filter_find_job" default:"true" doc:"leave out saltutil.find_job"`
	sourceArg
	outputterArg
	progressArg
}

func listLatest(ctx context.Context, e *Env, a latestArgs) (data.Value, error) {
	listed := &data.List{}
	if a.Count < 0 {
		return nil, errCount
	} else if err := a.check(); err != nil || a.Count == 0 {
		return listed, err
	}
	found, _, err := e.latest(ctx, jobFilter{}, "", a.Count, func(job *wire.JobRecord) bool {
		return !a.HideFindJob || !slices.Equal(functionsOf(job), []string{"saltutil.find_job"})
	})
	for _, record := range found {
		job := describeJob(record)
		job.Set("JID", record.GetJid())
		listed.Items = append(listed.Items, job)
	}
	return fn.Result{Value: listed, Outputter: a.Outputter}, err
}

type lastRunArgs struct {
	sourceArg
	outputterArg
	Metadata *data.Map `arg:"metadata" doc:"pairs of which a scheduled job's metadata must have one"`
	Function []string  `arg:"function" doc:"globs for the function, as a list or with commas"`
	Target   []string  `arg:"target" doc:"globs for the target as it was typed"`
	progressArg
	User   []string `arg:"user,keyword" doc:"globs for the user"`
	Minion []string `arg:"minion,keyword" doc:"globs for the id of a minion that was selected"`
}

func lastRun(ctx context.Context, e *Env, a lastRunArgs) (data.Value, error) {
	filter, err := newJobFilter(saltFilters{Function: a.Function, Target: a.Target}, ownFilters{User: a.User, Minion: a.Minion}, clock.Now())
	if err = errors.Join(err, a.check()); err != nil {
		return nil, err
	}
	found, _, err := e.latest(ctx, filter, "", 1, withMetadata(a.Metadata))
	if err != nil || len(found) == 0 {
		return false, err
	}
	result, err := e.printJob(ctx, found[0].GetJid())
	result.Outputter = a.Outputter
	return result, err
}

// active describes, by jid, the jobs that are under way on minions, or else the runners.
func (e *Env) active(ctx context.Context, runners bool) (*data.Map, error) {
	jids, err := e.Master.ActiveJobs(ctx)
	if err != nil {
		return nil, err
	}
	listed := &data.Map{}
	for _, jid := range jids {
		record, outcomes, err := e.Master.Lookup(ctx, jid)
		if err != nil {
			return nil, err
		}
		ids := idsByKind(outcomes)
		if record.GetRunner() != runners || len(ids[wire.Outcome_RUNNING])+len(ids[wire.Outcome_WAITING]) == 0 {
			continue
		}
		job, running := describeJob(record), &data.List{}
		for _, id := range ids[wire.Outcome_RUNNING] {
			running.Items = append(running.Items, data.MapOf(id, nil)) // Salt has a pid here.
		}
		job.Update(data.MapOf("Running", running, "Returned", data.ListOf(ids[wire.Outcome_RETURNED]...)))
		if record.GetRollout() != nil {
			job.Set("Waiting", data.ListOf(ids[wire.Outcome_WAITING]...))
		}
		listed.Set(jid, job)
	}
	return listed, nil
}

func idsByKind(outcomes []*wire.Outcome) map[wire.Outcome_Kind][]string {
	ids := map[wire.Outcome_Kind][]string{}
	for _, outcome := range outcomes {
		ids[outcome.GetKind()] = append(ids[outcome.GetKind()], outcome.GetId())
	}
	return ids
}

func listRunners(ctx context.Context, e *Env, _ struct{}) (data.Value, error) {
	active, err := e.active(ctx, true)
	listed := &data.List{}
	for jid, value := range active.All() {
		job := value.(*data.Map)
		listed.Items = append(listed.Items, data.MapOf("fun", job.Value("Function"), "jid", jid, "user", job.Value("User"), "fun_args", job.Value("Arguments")))
	}
	return listed, err
}
