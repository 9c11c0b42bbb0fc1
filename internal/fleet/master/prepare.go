package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// A Job is a request whose minions are settled, and authorized, and that has yet to be sent.
type Job struct {
	*Resolution
	Calls   []*wire.Call
	Rollout *wire.Rollout // nil if it goes to all at once
	JID     string        // empty for a new one

	timeout  time.Duration
	retryOf  string
	followed bool
}

// IsEmpty reports whether there is no one to send the job to, or to account for.
func (j *Job) IsEmpty() bool { return len(j.Match)+len(j.NoSuch) == 0 }

// A StrictError refuses a target because it is unknown whether some minions match.
type StrictError struct{ Unknown []string }

func (e *StrictError) Error() string {
	return "refused by --strict: " + target.NoFactsNotice(e.Unknown) + ", so it is unknown whether the target matches"
}

// Hint returns what to do about it.
func (*StrictError) Hint() string {
	return "connect those minions, delete their keys, or rule them out by id in the target"
}

// CheckKnown fails if it is unknown whether some minions match.
func (r *Resolution) CheckKnown() error {
	if len(r.Unknown) > 0 {
		return &StrictError{Unknown: r.Unknown}
	}
	return nil
}

// Selected returns the resolution as a command sees it.
func (r *Resolution) Selected() *wire.Selection {
	return &wire.Selection{Match: r.Match, Unknown: r.Unknown, NoSuch: r.NoSuch, Notices: r.Notices}
}

// keep narrows a resolution to some of its minions.
func (r *Resolution) keep(wanted func(*roster.Minion) bool) {
	r.Minions = slices.DeleteFunc(slices.Clone(r.Minions), func(m *roster.Minion) bool { return !wanted(m) })
	r.Match, r.NoSuch = make([]string, len(r.Minions)), nil
	for i, m := range r.Minions {
		r.Match[i] = m.ID
	}
}

// Prepare resolves a request, authorizes it, and applies its safeguards. It sends nothing.
func (m *Master) Prepare(ctx context.Context, request *wire.JobRequest) (*Job, error) {
	if request.GetBatchSafeLimit() == 0 {
		request.BatchSafeLimit = int64(m.Config.BatchSafeLimit)
	}
	request.BatchSafeSize = cmp.Or(request.GetBatchSafeSize(), m.Config.BatchSafeSize)
	asked, err := rollout.Parse(request)
	if err != nil {
		return nil, &RequestError{err}
	}
	j := &Job{Calls: request.GetCalls(), timeout: time.Duration(request.GetTimeoutMs()) * time.Millisecond, retryOf: request.GetRetry(), followed: request.GetFollow()}
	switch {
	case j.retryOf != "":
		err = m.resolveRetry(ctx, j, request.GetRetryLost())
	case len(j.Calls) == 0:
		err = &RequestError{errors.New("a job needs a function")}
	default:
		if j.Resolution, err = m.Resolve(ctx, request.GetTarget().Spec()); err == nil {
			err = m.authorize(j.Resolution, j.Calls) // Before the safeguards, whose errors count and name minions.
		}
	}
	if _, denied := errors.AsType[*DeniedError](err); denied {
		return nil, err // It is in the audit record.
	}
	if err == nil && request.GetStrict() {
		err = j.CheckKnown()
	}
	if err == nil {
		err = cmp.Or(asked.CheckCount(len(j.Match)), checkConfirmed(j.Match, request.GetConfirmed()))
	}
	if err != nil && j.Resolution != nil {
		return nil, m.auditRefusal(ctx, &wire.JobRequest{Calls: j.Calls, Target: wire.NewTarget(j.Spec), Retry: j.retryOf}, j.Match, err)
	} else if err != nil {
		return nil, err
	}
	if size := int(request.GetSubset()); size > 0 {
		j.pickSubset(size)
	}
	var notice string
	if j.Rollout, notice = asked.Plan(len(j.Match), clock.Now()); notice != "" {
		j.Notices = append(j.Notices, notice)
	}
	return j, nil
}

// pickSubset keeps so many minions, at random. Absent ones are taken only to make up the number.
func (j *Job) pickSubset(size int) {
	drawn := slices.Clone(j.Minions)
	rand.Shuffle(len(drawn), func(a, b int) { drawn[a], drawn[b] = drawn[b], drawn[a] })
	chosen := map[*roster.Minion]bool{}
	for _, connected := range []bool{true, false} {
		for _, m := range drawn {
			if len(chosen) < size && m.Connected() == connected {
				chosen[m] = true
			}
		}
	}
	noSuch := j.NoSuch
	j.keep(func(m *roster.Minion) bool { return chosen[m] })
	j.NoSuch = noSuch
}

// addRetries lays over a job's outcomes those of its retries, and of theirs, where they may have run.
func (m *Master) addRetries(ctx context.Context, record *wire.JobRecord, outcomes []*wire.Outcome) error {
	var later []*wire.JobRecord
	err := m.Jobs.Latest("", func(job store.StoredJob) bool {
		if job.GetRetryOf() != "" {
			later = append(later, &wire.JobRecord{Jid: job.GetJid(), RetryOf: job.GetRetryOf()})
		}
		return job.GetJid() != record.GetJid()
	})
	family := map[string]bool{record.GetJid(): true}
	for _, retry := range slices.Backward(later) {
		if err != nil || family[retry.GetJid()] || !family[retry.GetRetryOf()] {
			continue
		}
		family[retry.GetJid()] = true
		var newer []*wire.Outcome
		_, newer, err = m.Lookup(ctx, retry.GetJid())
		for _, outcome := range newer {
			i, found := slices.BinarySearch(record.GetMinions(), outcome.GetId())
			if kind := outcome.GetKind(); found && (!kind.Final() || kind == wire.Outcome_RETURNED || kind == wire.Outcome_LOST) {
				outcomes[i] = outcome
			}
		}
	}
	return err
}

// resolveRetry narrows an earlier job's target to where it failed or never ran.
func (m *Master) resolveRetry(ctx context.Context, j *Job, evenLost bool) error {
	if err := m.AuthorizeWhole(ctx, j.retryOf, "retry"); err != nil {
		return err
	}
	// The target is the earlier job's, so only the minions that are left of it are held to the asker's rules.
	asker := AskerOf(ctx)
	unlimited := asker
	unlimited.Limited = nil
	ctx = WithAsker(ctx, unlimited)
	record, outcomes, err := m.Lookup(ctx, j.retryOf)
	switch {
	case err != nil:
		return err
	case record == nil:
		return &NoSuchJobError{JID: j.retryOf}
	case record.GetRunner():
		return fmt.Errorf("job %s is a runner's call; run it again with salt-run", j.retryOf)
	case record.GetOrigin() != "":
		return fmt.Errorf("job %s came from %s; retry it there", j.retryOf, record.GetOrigin())
	}
	if err := m.addRetries(ctx, record, outcomes); err != nil {
		return err
	}
	due := map[string]uint64{}
	var lost, busy, gone []string
	for i, id := range record.GetMinions() {
		switch kind := outcomes[i].GetKind(); {
		case kind == wire.Outcome_WAITING:
			return fmt.Errorf("job %s, or a retry of it, is still rolling out; wait for it, or end it with salt-run jobs.cancel", j.retryOf)
		case kind == wire.Outcome_RUNNING:
			busy = append(busy, id)
		case kind == wire.Outcome_LOST && !evenLost:
			lost = append(lost, id)
		case outcomes[i].Failed() || kind == wire.Outcome_NOT_CONNECTED || kind == wire.Outcome_NOT_STARTED:
			due[id] = record.GetKeyTags()[i]
		}
	}
	if j.Resolution, err = m.Resolve(ctx, record.GetTarget().Spec()); err != nil {
		return err
	}
	j.Calls = record.GetCalls()
	j.keep(func(minion *roster.Minion) bool {
		tag, isDue := due[minion.ID]
		return isDue && tag == jobs.KeyTag(minion.Key)
	})
	if asker.Limited != nil {
		j.limited, j.Unknown, j.Notices = &limitation{asker: asker}, slices.DeleteFunc(j.Unknown, func(id string) bool { return due[id] == 0 }), nil
		if !j.IsEmpty() {
			if err := m.authorize(j.Resolution, j.Calls); err != nil {
				return err
			}
		}
	}
	for _, id := range record.GetMinions() {
		if _, kept := slices.BinarySearch(j.Match, id); !kept && due[id] != 0 {
			gone = append(gone, id)
		}
	}
	j.noteNotRetried(lost, "it may have run there (add --retry-lost)")
	j.noteNotRetried(busy, "it is still running there")
	j.noteNotRetried(gone, "they no longer match, or are other machines")
	return nil
}

func (j *Job) noteNotRetried(ids []string, cause string) {
	if len(ids) > 0 {
		j.Notices = append(j.Notices, "not retried, since "+cause+": "+strings.Join(ids, ", "))
	}
}

// Send starts a prepared job. The caller must Close the watch; the job goes on regardless.
func (m *Master) Send(j *Job, user string) (*jobs.Watch, error) {
	order := j.order(j.Calls, user, j.timeout)
	order.Followed = j.followed
	order.Rollout, order.RetryOf, order.JID = j.Rollout, j.retryOf, cmp.Or(j.JID, order.JID)
	return m.start(order)
}
