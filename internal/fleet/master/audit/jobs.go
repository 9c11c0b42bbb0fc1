package audit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Jobs are entered from the job log, a moment after they are stored there. So a job waits for no
// second sync, none can be run without being entered, and a crash loses or repeats no entry.

// maxRound is how many jobs are read from the log before those that have ended are entered.
const maxRound = 1000

// Progress is how far the job log has been entered.
type Progress struct {
	Through uint64          // a position in the job log
	Open    map[string]bool // the jobs up to there whose outcomes are not entered
}

// ReadJobs enters what has been written to the job log. After a failure too, it returns how far that is stored.
func (r *Record) ReadJobs(ctx context.Context) (stored Progress, err error) {
	r.reading.Lock()
	defer r.reading.Unlock()
	for more := true; more && err == nil; {
		last, revision, failure := r.store.Audit.Progress()
		if failure != nil {
			return stored, failure
		}
		if intact, failure := r.store.Jobs.Reaches(last.GetThrough()); failure != nil {
			return stored, failure
		} else if !intact {
			last = &wire.AuditBatch{}
		}
		stored = Progress{Through: last.GetThrough(), Open: setOf(last.GetOpen())}
		one := &round{Record: r, Progress: Progress{stored.Through, maps.Clone(stored.Open)}, saved: last, revision: revision}
		if more, err = one.run(ctx); err == nil {
			stored = one.Progress
		} else if errors.Is(err, store.ErrConflict) { // Another member has done some of it.
			more = true
			_, err = r.store.Audit.End()
		}
		err = cmp.Or(err, ctx.Err())
	}
	return stored, err
}

func setOf(jids []string) map[string]bool {
	set := make(map[string]bool, len(jids))
	for _, jid := range jids {
		set[jid] = true
	}
	return set
}

// A round enters one stretch of the job log.
type round struct {
	*Record
	Progress
	saved    *wire.AuditBatch
	revision uint64

	entries []*wire.AuditEntry
	size    int
}

func (r *round) run(ctx context.Context) (more bool, err error) {
	limit := len(r.Open) + maxRound
	failure := r.store.Jobs.Changes(r.Through, func(change store.JobChange) bool {
		step := func() { r.Through, r.Open[change.JID] = change.Position, true }
		if job := change.Job; job.JobRecord != nil {
			start, _ := jobs.StartTime(change.JID)
			err = r.enter(entryFor(job.JobRecord, start), step)
		} else {
			step()
		}
		more = len(r.Open) >= limit
		return err == nil && !more
	})
	if err = cmp.Or(err, failure); err != nil || len(r.Open) == 0 {
		return false, err
	}
	// In this order: a job that was recorded, and then is not under way, has stored all its outcomes.
	jids, err := r.active(ctx)
	if err = cmp.Or(err, r.store.Jobs.CatchUp()); err != nil {
		return false, err
	}
	active := setOf(jids)
	for _, jid := range slices.Sorted(maps.Keys(r.Open)) {
		if !active[jid] {
			if err := cmp.Or(r.enterOutcomes(jid), ctx.Err()); err != nil {
				return false, err
			}
		}
	}
	if r.Through == r.saved.GetThrough() && len(r.Open) == len(r.saved.GetOpen()) {
		return false, nil
	}
	return more, r.save()
}

func entryFor(job *wire.JobRecord, at time.Time) *wire.AuditEntry {
	entry := &wire.AuditEntry{
		TimeUs: at.UnixMicro(), Kind: Job, User: job.GetUser(), Jid: job.GetJid(), Calls: job.GetCalls(), Target: job.GetTarget(),
		Minions: job.GetMinions(), Rollout: job.GetRollout(), RetryOf: job.GetRetryOf(),
	}
	switch {
	case job.GetRunner():
		entry.Kind = Runner
	case job.GetOrigin() != "":
		entry.Verified, entry.Rollout = "master:"+job.GetOrigin(), nil
	case job.GetUser() == jobs.SaltCall && len(job.GetMinions()) == 1:
		entry.Verified = "minion:" + job.GetMinions()[0]
	}
	if job.GetSchedule() != "" {
		entry.Detail = "scheduled as " + job.GetSchedule()
	}
	return entry
}

func (r *round) enterOutcomes(jid string) error {
	step := func() { delete(r.Open, jid) }
	end, err := r.tracker.Ending(jid)
	switch {
	case err != nil:
		return err
	case end.Record == nil:
		step()
		return nil
	case end.Position > r.Through: // It would be entered again when the log is read that far.
		return nil
	}
	entry := entryFor(end.Record, end.Time)
	entry.Kind, entry.Minions, entry.Rollout = Outcomes, nil, nil
	for _, outcome := range end.Outcomes {
		entry.Minions, entry.Outcomes = append(entry.Minions, outcome.GetId()), append(entry.Outcomes, Verdict(outcome))
		if outcome.GetKind() == wire.Outcome_NOT_STARTED {
			entry.Detail = outcome.GetReason()
		}
	}
	return r.enter(entry, step)
}

// Verdict returns the record's word for an outcome.
func Verdict(outcome *wire.Outcome) string {
	switch {
	case outcome.GetKind() != wire.Outcome_RETURNED:
		return outcome.GetKind().Label()
	case outcome.Failed():
		return "failed"
	}
	return "succeeded"
}

// enter adds an entry, and takes the step of progress that is to be stored with it.
func (r *round) enter(entry *wire.AuditEntry, step func()) error {
	if r.store.Audit.Keeps(time.UnixMicro(entry.GetTimeUs())) { // Once its progress has expired, the log is read from the start.
		for _, part := range r.fit(entry) {
			if r.size >= maxBatchBytes {
				if err := r.save(); err != nil {
					return err
				}
			}
			r.entries, r.size = append(r.entries, part), r.size+proto.Size(part)
		}
	}
	step()
	return nil
}

func (r *round) save() (err error) {
	batch := &wire.AuditBatch{Entries: r.entries, Through: r.Through, Open: slices.Sorted(maps.Keys(r.Open))}
	r.entries, r.size = nil, 0
	r.revision, err = r.store.Audit.Advance(batch, r.revision)
	return err
}

// RestoreArguments gives an entry that was stored without arguments those of its job, if that is still kept.
func (r *Record) RestoreArguments(entry *wire.AuditEntry) {
	if kind := entry.GetKind(); !entry.GetHasArguments() && (kind == Job || kind == Runner) {
		if job, _ := r.store.Jobs.Peek(entry.GetJid()); job != nil {
			entry.Calls, entry.HasArguments = job.GetCalls(), true
		}
	}
}
