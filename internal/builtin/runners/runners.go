// Package runners holds the functions that salt-run calls on the master.
package runners

import (
	"context"
	"errors"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// New returns every runner. They must be called with an *Env.
func New() *fn.Registry {
	r := &fn.Registry{}
	registerManage(r)
	registerCache(r)
	registerJobs(r)
	registerRoster(r)
	return r
}

// add registers a runner: a function that also sees the master.
func add[A any](r *fn.Registry, name, summary string, run func(context.Context, *Env, A) (data.Value, error)) {
	fn.Add(r, name, summary, func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		return run(ctx, env.(*Env), a)
	})
}

// An Env is the fn.Env of one call of a runner.
type Env struct {
	Master   *master.Master
	Registry *fn.Registry
	User     string
	Timeout  time.Duration // from salt-run -t, or the master's default

	Notices []string
	SaveAs  string // the file that the caller is asked to write the value to
}

var errNoGrains = errors.New("a master has no grains")

// Opts implements fn.Env.
func (e *Env) Opts() *data.Map { return e.Master.Config.Opts }

// Grains implements fn.Env.
func (e *Env) Grains() *data.Map { return &data.Map{} }

// Pillar implements fn.Env.
func (e *Env) Pillar(context.Context) (*data.Map, error) { return &data.Map{}, nil }
func (e *Env) Files() files.Source                       { return nil }
func (e *Env) Fleet() fn.Fleet                           { return nil }

// Functions implements fn.Env.
func (e *Env) Functions() *fn.Registry { return e.Registry }

// Nodegroups implements fn.Env.
func (e *Env) Nodegroups(context.Context) (*data.Map, error) { return e.Master.Nodegroups(), nil }

// EditGrains implements fn.Env.
func (e *Env) EditGrains(context.Context, func(*data.Map) error) error { return errNoGrains }

// RefreshGrains implements fn.Env.
func (e *Env) RefreshGrains(context.Context) error { return errNoGrains }

// Notify implements fn.Env.
func (e *Env) Notify(notice string) { e.Notices = append(e.Notices, notice) }

// timeout returns a runner's own timeout argument if it was given.
func (e *Env) timeout(given time.Duration) time.Duration {
	if given > 0 {
		return given
	}
	return e.Timeout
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
		return e.Master.ResolvePresence(ctx, spec, e.timeout(timeout))
	})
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
	e.Notices = append(e.Notices, r.Notices...)
	if len(r.NoSuch) > 0 {
		e.Notify(master.NoSuchNotice(r.NoSuch))
	}
	return r, nil
}
