package master

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/reactor"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

func (m *Master) openReactor() {
	m.Reactor = reactor.New(&m.Config.Reactor, reactorHost{rolloutFleet{m}}, m.Events, m.Jobs, m.store, m.log)
}

// reactorHost is the master as a reactor.Host.
type reactorHost struct{ rolloutFleet }

func (h reactorHost) Env(ctx context.Context, onJob func(string)) (context.Context, fn.Env) {
	env := h.RunnerEnv().Own()
	env.withPillar = false
	return WithAsker(ctx, Asker{User: reactor.User, onJob: onJob}), env
}

func (h reactorHost) Send(ctx context.Context, a reactor.Attempt) error {
	ctx = WithAsker(ctx, Asker{User: reactor.User})
	call, err := wire.NewCall(a.Function, a.Args)
	if err != nil {
		return &reactor.Refusal{Brief: "its arguments cannot be sent", Cause: err}
	}
	a.Request.Calls = []*wire.Call{call}
	job, err := h.Prepare(ctx, a.Request)
	if err != nil && h.member != nil { // It may have been the cluster's fault, and not the reaction's.
		if err = h.catchUp(ctx); err != nil {
			return err
		}
		job, err = h.Prepare(ctx, a.Request)
	}
	if _, malformed := errors.AsType[*target.SyntaxError](err); malformed {
		return &reactor.Refusal{Brief: "its target is malformed", Cause: err}
	} else if err != nil {
		return &reactor.Refusal{Brief: err.Error()}
	}
	if len(job.Unknown) > 0 {
		h.log.Warn("a reaction leaves out minions", "file", a.File, "cause", wire.Clip(target.UnknownNotice(job.Unknown), wire.MaxNotice))
	}
	if job.IsEmpty() {
		return &reactor.Refusal{Brief: "no minions matched its target"}
	}
	job.JID = a.JID
	watch, err := h.Master.Send(job, reactor.User)
	if err == nil {
		watch.Close()
	}
	return err
}

func (h reactorHost) Resend(ctx context.Context, record *wire.JobRecord) error {
	if record.GetRollout() != nil { // It goes on by itself.
		return nil
	}
	r, err := h.resolve(ctx, record.GetTarget().Spec(), query{presence: true})
	if err != nil {
		if failure := h.catchUp(ctx); failure != nil {
			return failure
		}
		return &reactor.Refusal{Brief: "job " + record.GetJid() + " may not have reached its minions, and its target no longer resolves", Cause: err}
	}
	return h.Jobs.Resend(jobs.Wave{JID: record.GetJid(), Target: r.Target, Nodegroups: r.packedGroups(), Timeout: h.Config.Timeout, Locate: h.locator()})
}

func (h reactorHost) Begin(ctx context.Context, a reactor.Attempt) (func(context.Context) error, error) {
	call, err := wire.NewCall(a.Function, a.Args)
	if err == nil {
		_, err = h.Find(ctx, Client(a.Kind), a.Function)
	}
	if err != nil {
		return nil, &reactor.Refusal{Brief: err.Error()}
	}
	j, err := h.begin(WithAsker(ctx, Asker{User: reactor.User, onJob: a.OnJob}), Client(a.Kind), a.JID, call, true)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		result, err := j.Run(ctx)
		if _, misused := errors.AsType[*fn.ArgumentError](err); misused {
			return &reactor.Refusal{Brief: err.Error()}
		} else if err == nil && result.Retcode != 0 {
			return fmt.Errorf("%s.%s failed; see salt-run jobs.lookup_jid %s", a.Kind, a.Function, a.JID)
		}
		return err
	}, nil
}
