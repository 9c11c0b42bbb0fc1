package minion

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// pillarPatience is how long a job that runs on start waits for the first pillar.
const pillarPatience = 10 * time.Second

// masterFor returns owner, or if that is nil the first master that is connected, or else one that
// was. It is nil only if the minion has no master.
func (r *routines) masterFor(owner *master) *master {
	masters := r.agent.routes.inUse()
	if owner != nil || len(masters) == 0 {
		return owner
	}
	absence := func(m *master) int {
		switch {
		case m.session.Load() != nil:
			return 0
		case m.delivered.Load() != nil:
			return 1
		}
		return 2
	}
	return slices.MinFunc(masters, func(a, b *master) int { return (absence(a)-absence(b))*len(r.host.cfg.Masters) + r.rank(a) - r.rank(b) })
}

func (r *routines) newEnv(owner *master) *env {
	if m := r.masterFor(owner); m != nil {
		return m.newEnv(true)
	}
	return r.agent.newEnv(nil, func(context.Context, bool) []string { return nil })
}

func (r *routines) runScheduled(ctx context.Context, run schedule.Run) error {
	if run.OnStart {
		select {
		case <-r.hasPillar:
		case <-time.After(pillarPatience):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	label := &wire.FinishedCall{Schedule: wire.Text(run.Name)}
	if run.Metadata != nil {
		now, metadata := clock.Now(), run.Metadata.Copy()
		metadata.Update(data.MapOf("_TOS", now.Format("-0700"), "_TS", now.Format(time.ANSIC), "_TT", now.UTC().Format("2006 January 02 Mon 15 01")))
		label.Metadata, _ = data.Pack(metadata) // It came from YAML or msgpack.
	}
	return r.run(ctx, r.owner(&r.jobs, run.Key), run.Entry, label)
}

// run calls a function as a job, and queues the result for the master. Its error holds none of the output.
func (r *routines) run(ctx context.Context, owner *master, job *schedule.Entry, finished *wire.FinishedCall) (err error) {
	if finished.Call, err = wire.NewCall(job.Function, job.Args); err != nil {
		return err
	}
	about := &wire.Job{Jid: r.newJID(), Calls: []*wire.Call{finished.GetCall()}}
	work := func(ctx context.Context) *wire.Result {
		r.host.log.Info("running a scheduled job", "job", job.Name, "jid", about.GetJid(), "function", job.Function)
		e := r.newEnv(owner)
		var result fn.Result
		if result, err = e.call(ctx, about.GetJid(), job.Function, job.Args); err != nil {
			result = failure(err)
		}
		return wire.NewResult(result, e.notices)
	}
	keep := func(result *wire.Result) {
		if finished.Result = result; job.Returns && ctx.Err() == nil {
			r.sendResult(ctx, owner, finished)
		}
	}
	if !job.Listed {
		keep(work(ctx))
	} else if !r.agent.runTracked(ctx, about, data.MapOf("schedule", job.Name), work, keep) {
		return schedule.SkipError("stopping")
	}
	if retcode := finished.GetResult().GetRetcode(); retcode != 0 && !fn.IsMisuse(err) {
		return fmt.Errorf("%s ended with retcode %d", job.Function, retcode)
	}
	return err
}

// sendResult gives a connected master a moment to store a result, since the job may be about to restart the minion.
func (r *routines) sendResult(ctx context.Context, owner *master, finished *wire.FinishedCall) {
	waiting, stored := context.WithTimeout(ctx, goodbyeTimeout)
	defer stored()
	r.results.add(owner, proto.Size(finished), func(ctx context.Context, m *master) error {
		defer stored()
		_, err := ask(m.remote(), func(c *link.Conn) (*wire.Empty, error) { return c.RecordCall(ctx, finished) })
		return err
	})
	if m := r.masterFor(owner); m != nil && m.session.Load() != nil {
		<-waiting.Done()
	}
}

// startupJob returns what startup_states asks for, or nil.
func startupJob(opts *data.Map) (*schedule.Entry, error) {
	job, key := &schedule.Entry{Name: "startup_states", Function: "state.highstate", Returns: true, Listed: true}, ""
	switch kind := opts.Value("startup_states"); {
	case !data.Truthy(kind):
		return nil, nil
	case kind == "highstate", kind == true:
		return job, nil
	case kind == "sls":
		job.Function, key = "state.sls", "sls_list"
	case kind == "top":
		job.Function, key = "state.top", "top_file"
	default:
		return nil, fmt.Errorf("got %s, want highstate, sls or top", data.Repr(kind))
	}
	if job.Args.Positional = []data.Value{opts.Value(key)}; !data.Truthy(opts.Value(key)) {
		return nil, fmt.Errorf("%s is missing", key)
	}
	return job, nil
}

func (r *routines) runStartupStates() {
	a := r.agent
	job, err := startupJob(a.cfg.Opts)
	if err != nil {
		a.log.Error("startup_states is broken, and nothing is run", "error", a.cfg.Where("startup_states")+": "+err.Error())
	}
	if job == nil {
		return
	}
	a.jobs.Go(func() {
		select {
		case <-r.hasPillar:
		case <-r.life.Done():
			return
		}
		if err := r.run(r.life, nil, job, &wire.FinishedCall{Schedule: job.Name}); err != nil && r.life.Err() == nil {
			a.log.Error("the startup states have failed", "error", err)
		}
	})
}

func (r *routines) sendEvent(beacon string, event fn.Event) {
	encoded, err := wire.NewMinionEvent(event)
	if err != nil {
		r.host.log.Warn("a beacon's event cannot be sent", "beacon", beacon, "error", err)
		return
	}
	r.events.add(r.owner(&r.beacons, beacon), proto.Size(encoded), func(ctx context.Context, m *master) error { return m.remote().FireEvent(ctx, event) })
}

// newJID names a run while it is on the minion. The master gives its result a jid of its own.
func (r *routines) newJID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastJID = max(r.lastJID+1, clock.Now().UnixMicro())
	return strings.Replace(time.UnixMicro(r.lastJID).UTC().Format("20060102150405.000000"), ".", "", 1)
}
