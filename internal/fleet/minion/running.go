package minion

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// termGrace is how long the processes of a job that was asked to end have before they are killed.
const termGrace = 10 * time.Second

// A runningJob is a job under way. Jobs are goroutines, so its context carries what a process would.
type runningJob struct {
	agent  *Agent
	about  *wire.Job
	extra  *data.Map // further keys for saltutil.running
	sender *master   // nil for a job that the minion started itself

	life      context.Context // the agent's
	ctx       context.Context
	cancel    context.CancelCauseFunc
	family    process.Family
	output    backlog
	departure atomic.Pointer[fn.Departure]
	ended     chan struct{}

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
	ctx = fn.WithLive(process.WithFamily(ctx, &j.family), j.output.add)
	j.ctx, j.cancel = context.WithCancelCause(fn.WithDaemon(ctx, ownDaemon{a, j}))
	t.jobs = append(t.jobs, j)
	return j
}

func (j *runningJob) end() {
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
	j.end()
	if d := j.departure.Load(); d != nil && ctx.Err() == nil {
		_ = a.depart(ctx, *d) // It is logged.
	}
	return true
}

// A killedError is why a job's context has ended.
type killedError struct {
	signal syscall.Signal
	by     string
}

func (e *killedError) Error() string {
	return fmt.Sprintf("the job was killed by %s, with %s", e.by, unix.SignalName(e.signal))
}

// run returns the result of work. That of a job that was killed says so, and comes when its processes have gone.
func (j *runningJob) run(work func(context.Context) *wire.Result) *wire.Result {
	result := work(j.ctx)
	j.dying.Do(func() { close(j.cleared) }) // From now on it is too late to kill it.
	<-j.cleared
	killed, wasKilled := context.Cause(j.ctx).(*killedError) //nolint:errorlint // It is never wrapped.
	if !wasKilled {
		return result
	}
	j.departure.Store(nil)
	report, notices := result.Decode(), result.GetNotices()
	if _, isReport := report.Value.(*data.Map); isReport { // Such as the states that had run.
		notices = append(notices, killed.Error())
	} else {
		if text, _ := report.Value.(string); isMoreThan(text, killed) {
			notices = append(notices, text)
		}
		report = failure(killed)
	}
	report.Retcode = 128 + int(killed.signal)
	return wire.NewResult(report, notices)
}

// isMoreThan reports whether a function's error adds to its cause, as when it left a package manager running.
func isMoreThan(text string, cause error) bool {
	return len(text) <= wire.MaxNotice && text != failure(cause).Value && strings.HasSuffix(text, cause.Error())
}

// signal ends the job if the signal would end a process, and otherwise only passes it on.
func (j *runningJob) signal(ctx context.Context, signal syscall.Signal, by string) {
	if !slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT}, signal) {
		j.family.Signal(signal)
		return
	}
	first := false
	j.dying.Do(func() { first = true })
	if !first && j.ctx.Err() == nil {
		return // It has just ended by itself.
	}
	j.agent.log.Warn("killing a job", "jid", j.about.GetJid(), "signal", unix.SignalName(signal), "user", by)
	j.family.End(signal, func() { j.cancel(&killedError{signal, by}) })
	if first {
		j.agent.jobs.Go(func() {
			defer close(j.cleared)
			grace, cancel := context.WithTimeout(j.life, termGrace)
			defer cancel()
			j.family.Kill(grace)
		})
	}
	if signal == syscall.SIGKILL {
		ctx, cancel := context.WithTimeout(ctx, stopTimeout)
		defer cancel()
		select {
		case <-j.ended:
		case <-ctx.Done():
		}
	}
}

// describe returns the job as saltutil.running lists it.
func (j *runningJob) describe() *data.Map {
	functions, arguments := &data.List{}, &data.List{}
	for _, call := range j.about.GetCalls() {
		functions.Items, arguments.Items = append(functions.Items, call.GetFunction()), append(arguments.Items, call.Listed())
	}
	m := data.MapOf("fun", functions, "arg", arguments, "jid", j.about.GetJid(), "pid", os.Getpid(), "ret", "",
		"tgt", cmp.Or(j.about.GetTarget(), j.agent.cfg.ID), "tgt_type", cmp.Or(j.about.GetTargetType(), "glob"), "user", j.about.GetUser())
	if len(functions.Items) == 1 {
		m.Update(data.MapOf("fun", functions.Items[0], "arg", arguments.Items[0]))
	}
	if pids := j.family.Leaders(); len(pids) > 0 {
		m.Set("child_pids", data.ListOf(pids...))
	}
	m.Update(j.extra)
	return m
}
