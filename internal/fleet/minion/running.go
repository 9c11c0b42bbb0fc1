package minion

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A runningJob is a job under way. Jobs are goroutines, so its context carries what a process would.
type runningJob struct {
	agent  *Agent
	about  *wire.Job
	extra  *data.Map // further keys for saltutil.running
	sender *master   // nil for a job that the minion started itself

	life   context.Context // the agent's
	ctx    context.Context
	cancel context.CancelCauseFunc
	family process.Family
	output backlog
	ended  chan struct{}

	mu        sync.Mutex
	departure *fn.Departure // to be carried out after the job
	settled   bool          // it is too late to ask for one

	dying   sync.Once
	cleared chan struct{} // closed when a killed job has no processes left
}

// A jobTable holds the jobs under way, oldest first.
type jobTable struct {
	mu     sync.Mutex
	jobs   []*runningJob
	closed bool // the minion is about to stop, and takes no more
}

func (t *jobTable) all() []*runningJob {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.jobs)
}

func (t *jobTable) isClosed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.closed
}

// setClosed reports whether that is a change.
func (t *jobTable) setClosed(closed bool) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed, t.closed = t.closed != closed, closed
	return changed
}

// controlsJobs reports whether a job only looks at or ends others, which a minion that waits for those must allow.
func controlsJobs(job *wire.Job) bool {
	return !slices.ContainsFunc(job.GetCalls(), func(call *wire.Call) bool {
		return !slices.Contains([]string{
			"saltutil.running", "saltutil.is_running", "saltutil.find_job", "saltutil.signal_job",
			"saltutil.term_job", "saltutil.kill_job", "saltutil.term_all_jobs", "saltutil.kill_all_jobs",
		}, call.GetFunction())
	})
}

// admit lists a job as running until its end is called. It returns nil if the minion is about to stop.
func (a *Agent) admit(ctx context.Context, about *wire.Job, extra *data.Map, sender *master) *runningJob {
	t := &a.running
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed && !controlsJobs(about) {
		return nil
	}
	j := &runningJob{agent: a, about: about, extra: extra, sender: sender, life: ctx, ended: make(chan struct{}), cleared: make(chan struct{})}
	j.family.Job = about.GetJid()
	ctx = fn.WithLive(process.WithFamily(ctx, &j.family), j.output.add)
	j.ctx, j.cancel = context.WithCancelCause(fn.WithDaemon(ctx, ownDaemon{a, j}))
	t.jobs = append(t.jobs, j)
	a.pacer.jobBegan()
	return j
}

func (j *runningJob) end() {
	j.agent.pacer.jobEnded()
	t := &j.agent.running
	t.mu.Lock()
	defer t.mu.Unlock()
	t.jobs = slices.DeleteFunc(t.jobs, func(other *runningJob) bool { return other == j })
	j.cancel(nil)
	close(j.ended)
}

// runTracked runs work as a job that the minion has started itself, such as a scheduled one: it shows
// in saltutil.running, with the keys of extra, and can be killed. about needs a Jid and Calls. keep gets the
// result before the minion may stop. It reports false, and runs nothing, if the minion is about to stop.
func (a *Agent) runTracked(ctx context.Context, about *wire.Job, extra *data.Map, work func(context.Context) *wire.Result, keep func(*wire.Result)) bool {
	j := a.admit(ctx, about, extra, nil)
	if j == nil {
		return false
	}
	keep(j.run(work))
	d := j.takeDeparture()
	if j.end(); d != nil {
		_ = a.depart(ctx, *d) // It is logged.
	}
	return true
}

// describe returns the job as saltutil.running lists it.
func (j *runningJob) describe() *data.Map {
	function, arguments := wire.DescribeCalls(j.about.GetCalls())
	m := data.MapOf("fun", function, "arg", arguments, "jid", j.about.GetJid(), "pid", os.Getpid(), "ret", "",
		"tgt", cmp.Or(j.about.GetTarget(), j.agent.cfg.ID), "tgt_type", cmp.Or(j.about.GetTargetType(), "glob"), "user", j.about.GetUser())
	if pids := j.family.Leaders(); len(pids) > 0 {
		m.Set("child_pids", data.ListOf(pids...))
	}
	m.Update(j.extra)
	return m
}

// putOff notes a departure for the end of the job, and reports false if that has come.
func (j *runningJob) putOff(d fn.Departure) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.settled {
		j.departure = &d
	}
	return !j.settled
}

func (j *runningJob) isLeaving() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.departure != nil
}

// takeDeparture returns what a job that has run asks for, or nil. One that was killed gets nothing,
// and a minion that is being stopped must not be brought back.
func (j *runningJob) takeDeparture() *fn.Departure {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.settled = true; j.departure == nil || j.ctx.Err() != nil || j.agent.isSignalled() {
		return nil
	}
	return j.departure
}
