package minion

import (
	"bytes"
	"context"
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

	isNew, err := a.journal.Begin(s.name, jid, job.GetExpiresMs(), now)
	if err != nil {
		s.log.Error("cannot run a job", "jid", jid, "error", err)
		s.sendReturn(&wire.Return{Jid: jid, Result: wire.NewResult(fn.Result{Value: "ERROR: The job did not run: " + err.Error(), Retcode: 1}, nil)})
		return
	}
	if !isNew {
		s.log.Warn("refused a job that has run before", "jid", jid)
		s.sendReturn(a.journal.Return(s.name, jid))
		return
	}

	slow := time.AfterFunc(acknowledgeAfter, func() { s.send(&wire.FromMinion{Message: &wire.FromMinion_Started{Started: jid}}) })
	ret := &wire.Return{Jid: jid, Result: s.execute(ctx, job)}
	slow.Stop()
	if ctx.Err() != nil {
		return // The minion is stopping, and cut it short. The next one says so from the journal.
	}
	if err := a.journal.Finish(s.name, ret); err != nil {
		s.log.Error("a return is held only in memory", "jid", jid, "error", err)
	}
	if current := s.session.Load(); current != nil {
		current.sendReturn(ret)
	} else {
		a.routes.reconsider()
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
