package minion

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A job that ends within this time is acknowledged by its return alone.
const acknowledgeAfter = 25 * time.Millisecond

// takeJob runs a job, at most once. now is the master's clock.
func (s *session) takeJob(ctx context.Context, job *wire.Job, now int64) {
	a, jid := s.agent, job.GetJid()
	switch {
	case job.GetRecipient() != a.cfg.ID:
		s.log.Warn("refused a job that is for another minion", "jid", jid)
		return
	case job.GetExpiresMs() <= now:
		s.log.Warn("refused a job that has expired", "jid", jid)
		return
	case len(job.GetGrainsHash()) > 0 && !a.holdsGrains(job.GetGrainsHash()):
		s.sendUpdate(true, nil)
		s.send(&wire.FromMinion{Message: &wire.FromMinion_Stale{Stale: jid}})
		return
	}

	running := a.admit(ctx, job, nil, s.master)
	if running == nil {
		s.postpone(jid)
		return
	}
	ret := s.runOnce(ctx, running, now)
	departure := running.takeDeparture()
	if ret == nil || departure == nil {
		s.deliver(ret)
		running.end()
		return
	}
	// The next process delivers a restart's return, so it shows that the minion is back.
	s.acknowledge(jid)
	if a.closeDoor(departure.Restart); !departure.Restart {
		s.deliver(ret)
	}
	running.end()
	if err := a.depart(ctx, *departure); err != nil && departure.Restart {
		result := ret.GetResult().Clipped()
		result.Retcode, result.Notices = 1, append(result.Notices, wire.Text("the minion was not restarted: "+err.Error()))
		s.deliver(s.hold(jid, result))
	}
}

// postpone answers for a job that comes when the minion is about to stop.
func (s *session) postpone(jid string) {
	if running, _ := s.agent.journal.Held(s.name); slices.Contains(running, jid) {
		s.acknowledge(jid)
	} else if ret := s.agent.journal.Return(s.name, jid); ret != nil {
		s.sendReturn(ret)
	} else {
		s.send(&wire.FromMinion{Message: &wire.FromMinion_Postponed{Postponed: jid}})
		if !s.agent.running.isClosed() {
			s.announce() // It has just gone back to work, and that word may have overtaken this.
		}
	}
}

func (s *session) acknowledge(jid string) {
	s.send(&wire.FromMinion{Message: &wire.FromMinion_Started{Started: jid}})
}

// runOnce returns what the master is to be told, or nil.
func (s *session) runOnce(ctx context.Context, running *runningJob, now int64) *wire.Return {
	a, job, jid := s.agent, running.about, running.about.GetJid()
	isNew, err := a.journal.Begin(s.name, jid, job.GetExpiresMs(), now)
	if err != nil {
		s.log.Error("cannot run a job", "jid", jid, "error", err)
		return &wire.Return{Jid: jid, Result: wire.NewResult(fn.Result{Value: "ERROR: The job did not run: " + err.Error(), Retcode: 1}, nil)}
	}
	if !isNew {
		s.log.Warn("refused a job that has run before", "jid", jid)
		return a.journal.Return(s.name, jid)
	}
	if job.GetFollow() {
		running.followOn(s, true)
	}

	slow := time.AfterFunc(acknowledgeAfter, func() { s.acknowledge(jid) })
	result := running.run(func(ctx context.Context) *wire.Result { return s.execute(ctx, job) })
	slow.Stop()
	if ctx.Err() != nil {
		return nil // The minion is stopping, and cut it short. The next one says so from the journal.
	}
	ret := s.hold(jid, result)
	running.output.finish()
	return ret
}

// hold keeps a job's return in the journal.
func (s *session) hold(jid string, result *wire.Result) *wire.Return {
	ret := &wire.Return{Jid: jid, Result: result}
	if err := s.agent.journal.Finish(s.name, ret); err != nil {
		s.log.Error("a return is held only in memory", "jid", jid, "error", err)
	}
	return ret
}

// deliver sends a return, which may be nil, on whichever session its master has now.
func (s *session) deliver(ret *wire.Return) {
	if current := s.session.Load(); current != nil {
		current.sendReturn(ret)
	} else {
		s.agent.routes.reconsider()
	}
}

// holdsGrains looks at the grains file first, so that an edit made a moment ago counts.
func (a *Agent) holdsGrains(hash []byte) bool {
	a.noticeEdits()
	return bytes.Equal(a.grains.current().hash, hash)
}

// execute runs a job's calls. Several give a map by function, as in Salt.
func (s *session) execute(ctx context.Context, job *wire.Job) *wire.Result {
	e := s.newEnv(true)
	values := &data.Map{}
	combined := fn.Result{Value: values}
	for _, call := range job.GetCalls() {
		s.log.Info("running a job", "jid", job.GetJid(), "function", call.GetFunction())
		var result fn.Result
		args, err := call.Args()
		err = cmp.Or(context.Cause(ctx), err)
		if err == nil {
			result, err = e.call(ctx, job.GetJid(), call.GetFunction(), args)
		}
		if err != nil {
			result = failure(err)
		}
		if len(job.GetCalls()) == 1 {
			return wire.NewResult(result, e.notices)
		}
		values.Set(call.GetFunction(), result.Value)
		if result.Retcode != 0 {
			combined.Retcode = result.Retcode
		}
	}
	return wire.NewResult(combined, e.notices)
}
