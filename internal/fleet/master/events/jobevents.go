package events

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// goneTag stands in for the events of a job that the job log no longer has.
const goneTag = "brine/events/job_expired"

// openingTags returns the tags of the events that a new job makes.
func openingTags(job *wire.JobRecord) []string {
	switch {
	case job.GetRunner():
		return []string{callTag(job.GetCalls()[0].GetFunction(), job.GetJid(), "new")}
	case job.GetUser() == jobs.SaltCall: // It was never sent.
		return nil
	}
	return []string{job.GetJid(), "salt/job/" + job.GetJid() + "/new"}
}

// A readJob is a job as its events show it.
type readJob struct {
	*wire.JobRecord
	function, arguments data.Value
}

// job returns a job, or nil if it has gone. It does not return before the replica has caught up.
func (r *reader) job(jid string) (*readJob, error) {
	if job := r.jobs[jid]; job != nil {
		return job, nil
	}
	record, err := r.bus.jobs.log.Find(jid)
	if record == nil {
		return nil, err
	}
	job := &readJob{JobRecord: record}
	job.function, job.arguments = wire.DescribeCalls(record.GetCalls())
	if r.jobs == nil || len(r.jobs) == maxTallies {
		r.jobs = map[string]*readJob{}
	}
	r.jobs[jid] = job
	return job, nil
}

// expandJob gives the events that an entry stands for.
func (r *reader) expandJob(entry *wire.JobEvents) error {
	job, err := r.job(entry.GetJid())
	if err != nil {
		return err
	}
	if job != nil && entry.GetOutcomes() == 0 {
		for _, tag := range openingTags(job.JobRecord) {
			r.add(tag, "", func() *data.Map { return job.opening(tag) })
		}
		return nil
	}
	var outcomes []*wire.Outcome
	if job != nil {
		if outcomes, err = r.outcomes(entry); err != nil {
			return err
		}
	}
	if outcomes == nil {
		r.index += int(entry.GetCount()) - 1
		r.add(goneTag, "", func() *data.Map { return data.MapOf("jid", entry.GetJid(), "count", int(entry.GetCount())) })
	}
	for place, outcome := range outcomes {
		if outcome.GetKind() != wire.Outcome_RETURNED || slices.Contains(entry.GetRepeats(), uint32(place)) {
			continue
		}
		if job.GetRunner() {
			r.add(callTag(data.Str(job.function), job.GetJid(), "ret"), "", func() *data.Map { return callEnded(job.opening(""), outcome.GetResult().Decode()) })
		} else {
			r.add("salt/job/"+job.GetJid()+"/ret/"+outcome.GetId(), outcome.GetId(), func() *data.Map { return job.returned(outcome) })
		}
	}
	return nil
}

// outcomes returns those that an entry points to, or nil if they have gone.
func (r *reader) outcomes(entry *wire.JobEvents) (outcomes []*wire.Outcome, err error) {
	log := r.bus.jobs.log
	read := func() error {
		return log.Writes(entry.GetJid(), entry.GetOutcomes(), func(write store.JobWrite) bool {
			if write.First == entry.GetOutcomes() {
				outcomes = write.Outcomes
			}
			return false
		})
	}
	if err = read(); outcomes == nil { // This replica may not have them yet.
		if err = log.CatchUp(); err == nil {
			err = read()
		}
	}
	return outcomes, err
}

func (j *readJob) opening(tag string) *data.Map {
	switch {
	case j.GetRunner():
		return callBegan(j.function, j.GetJid(), j.GetUser(), j.arguments)
	case tag == j.GetJid():
		return data.MapOf("minions", data.ListOf(j.GetMinions()...))
	}
	kind, target := DescribeTarget(j.GetTarget())
	return data.MapOf("jid", j.GetJid(), "tgt_type", kind, "tgt", target, "user", j.GetUser(),
		"fun", j.function, "arg", j.arguments, "minions", data.ListOf(j.GetMinions()...), "missing", data.ListOf(j.GetNoSuch()...))
}

// DescribeTarget returns the tgt_type and the tgt of a job's event.
func DescribeTarget(target *wire.Target) (kind string, expr data.Value) {
	if target.GetType() == "list" {
		return "list", data.ListOf(strings.Split(target.GetExpr(), ",")...)
	}
	return cmp.Or(target.GetType(), "glob"), target.GetExpr()
}

func (j *readJob) returned(outcome *wire.Outcome) *data.Map {
	result := outcome.GetResult().Decode()
	payload := data.MapOf("cmd", "_return", "id", outcome.GetId(), "success", result.Retcode == 0, "return", result.Value,
		"retcode", result.Retcode, "jid", j.GetJid(), "fun", j.function, "fun_args", j.arguments, "user", j.GetUser())
	if j.GetSchedule() != "" {
		payload.Set("schedule", j.GetSchedule())
	}
	if metadata, err := data.UnpackMap(j.GetMetadata()); err == nil { // Most have none.
		payload.Set("metadata", metadata)
	}
	if result.Outputter != "" {
		payload.Set("out", result.Outputter)
	}
	return payload
}
