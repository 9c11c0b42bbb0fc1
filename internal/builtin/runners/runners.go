// Package runners holds the functions that salt-run calls on the master.
package runners

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// New returns every runner.
func New() *fn.Registry {
	r := &fn.Registry{}
	registerManage(r)
	registerCache(r)
	registerCluster(r)
	registerDoc(r)
	registerEvents(r)
	registerJobs(r)
	registerKey(r)
	registerListings(r)
	registerAudit(r)
	registerTokens(r)
	registerRollouts(r)
	registerReactor(r)
	registerRoster(r)
	registerSchedule(r)
	registerPillar(r)
	registerExecute(r)
	registerFileserver(r)
	return r
}

// readers are the runners that change nothing. manage.down can delete keys, which is audited as such.
var readers = []string{
	"audit.*", "auth.list_tokens", "cache.grains", "cache.mine", "cache.pillar", "cluster.status", "doc.*", "fileserver.envs", "fileserver.*_list",
	"jobs.active", "jobs.exit_success", "jobs.last_run", "jobs.list_*", "jobs.lookup_jid", "jobs.master", "jobs.print_job",
	"manage.*", "mine.get", "mine.valid", "pillar.show_*", "reactor.*", "roster.export", "saltutil.list_extmods",
	"schedule.list", "state.event", "state.orch*_show_sls",
}

// OnlyReads reports whether a runner changes nothing.
func OnlyReads(name string) bool { return matchesAny(readers, name) }

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, text) })
}

// An Env is what a runner sees: the master, and the caller's notices.
type Env struct{ *master.Env }

// add registers a runner.
func add[A any](r *fn.Registry, name, summary string, run func(context.Context, *Env, A) (data.Value, error)) {
	fn.Add(r, name, summary, func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		onMaster, ok := env.(*master.Env)
		if !ok {
			return nil, errors.New(name + " runs only on a master")
		}
		return run(ctx, &Env{onMaster}, a)
	})
}

// timeout returns a runner's own timeout argument, or else that of salt-run -t, or else the master's.
func (e *Env) timeout(ctx context.Context, given time.Duration) time.Duration {
	return cmp.Or(given, max(0, master.AskerOf(ctx).Timeout), e.Master.Config.Timeout)
}

// anyTarget is a target that defaults to every minion.
type anyTarget struct {
	Tgt     data.Value `arg:"tgt" default:"'*'" doc:"the minions to look at"`
	TgtType string     `arg:"tgt_type" alias:"expr_form" default:"glob" doc:"the kind of target"`
}

// givenTarget is a target that must be given.
type givenTarget struct {
	Tgt     data.Value `arg:"tgt,required" doc:"the minions to act on"`
	TgtType string     `arg:"tgt_type" alias:"expr_form" default:"glob" doc:"the kind of target"`
}

func (e *Env) resolve(ctx context.Context, t anyTarget) (*master.Resolution, error) {
	return e.resolveWith(t, func(spec target.Spec) (*master.Resolution, error) { return e.Master.Resolve(ctx, spec) })
}

// resolvePresence also waits, for up to timeout, for minions that are expected back.
func (e *Env) resolvePresence(ctx context.Context, t anyTarget, timeout time.Duration) (*master.Resolution, error) {
	return e.resolveWith(t, func(spec target.Spec) (*master.Resolution, error) {
		return e.Master.ResolvePresence(ctx, spec, e.timeout(ctx, timeout))
	})
}

// resolveSettled is for a runner that reads facts. It also waits for the renders that are under way.
func (e *Env) resolveSettled(ctx context.Context, t anyTarget) (*master.Resolution, error) {
	r, err := e.resolvePresence(ctx, t, 0)
	if err == nil {
		err = e.Master.AwaitPillars(ctx, r)
	}
	return r, err
}

func (e *Env) resolveWith(t anyTarget, resolve func(target.Spec) (*master.Resolution, error)) (*master.Resolution, error) {
	spec, err := target.SpecOf(t.Tgt, t.TgtType, "")
	if err != nil {
		return nil, err
	}
	r, err := resolve(spec)
	if err != nil {
		return nil, err
	}
	for _, notice := range r.Notices {
		e.Notify(notice)
	}
	isSyndic := func(id string) bool {
		return slices.ContainsFunc(r.Syndics, func(syndic *wire.Member) bool { return syndic.GetId() == id })
	}
	if ids := slices.DeleteFunc(slices.Clone(r.NoSuch), isSyndic); len(ids) > 0 {
		e.Notify(master.NoSuchNotice(ids))
	}
	return r, nil
}
