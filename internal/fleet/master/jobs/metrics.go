package jobs

import (
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/metrics"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A tally is what a tracker has done since it started. The tracker's lock guards it.
type tally struct {
	jobs, late uint64
	failed     uint64 // of those that returned
	outcomes   [wire.Outcome_WAITING]uint64

	jobTime, returnTime metrics.Histogram
}

// recorded counts a job on the member that it was given to.
func (c *tally) recorded(o Order) {
	c.jobs++
	c.outcomes[wire.Outcome_NO_SUCH_MINION] += uint64(len(o.NoSuch))
}

// concluded counts an outcome on the member that stores it, and times it on the one that began its job.
func (c *tally) concluded(j *job, kind wire.Outcome_Kind, r report, now time.Time) {
	switch {
	case r.logged:
	case kind == wire.Outcome_RETURNED && r.result.GetRetcode() != 0:
		c.failed++
	default:
		c.outcomes[kind]++
	}
	if j.began.IsZero() {
		return
	}
	if kind == wire.Outcome_RETURNED {
		c.returnTime.Observe(now.Sub(j.began))
	}
	if j.open == 0 {
		c.jobTime.Observe(now.Sub(j.began))
		j.began = time.Time{}
	}
}

// Measure adds the figures of jobs.
func (t *Tracker) Measure(p *metrics.Page) {
	active := len(slices.Compact(slices.Sorted(slices.Values(t.Out()))))
	t.mu.Lock()
	defer t.mu.Unlock()
	awaited, c := 0, &t.tally
	for _, j := range t.jobs {
		awaited += j.open
	}
	p.Counter("brine_jobs_total", "Jobs for minions that were given to this master.", c.jobs)
	p.Gauge("brine_jobs_active", "Jobs that this master has a part in and that have not ended.", active)
	p.Gauge("brine_outcomes_awaited", "Outcomes that this master is waiting for.", awaited)
	outcome := func(kind string, count uint64) {
		p.Counter("brine_outcomes_total", "What became of jobs, counted once for each minion.", count, "kind", kind)
	}
	outcome("succeeded", c.outcomes[wire.Outcome_RETURNED])
	outcome("failed", c.failed)
	outcome("not_connected", c.outcomes[wire.Outcome_NOT_CONNECTED])
	outcome("lost", c.outcomes[wire.Outcome_LOST])
	outcome("no_such_minion", c.outcomes[wire.Outcome_NO_SUCH_MINION])
	outcome("left", c.outcomes[wire.Outcome_LEFT])
	outcome("not_started", c.outcomes[wire.Outcome_NOT_STARTED])
	p.Counter("brine_late_returns_total", "Returns that came when they were no longer awaited.", c.late)
	p.Histogram("brine_job_seconds", "Time from the recording of a job to its last outcome.", &c.jobTime)
	p.Histogram("brine_return_seconds", "Time from the recording of a job to each of its returns.", &c.returnTime)
}
