package stock

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// pillar is answered under a key of its own, wrapped for the minion, and is signed.
func (r *request) pillar(ctx context.Context) (data.Value, error) {
	var pillar data.Value
	packed, err := r.render(ctx)
	if err == nil {
		pillar, err = data.Unpack(packed)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		pillar = data.MapOf("_errors", data.ListOf(reason(err))) // A minion runs no states with this.
	}

	key := saltcrypt.NewKey()
	wrapped, err := r.algorithms.WrapFor(r.from.public, []byte(key.Text()))
	if err != nil {
		return nil, err
	}
	signed, err := data.Pack(data.MapOf("key", wrapped, "pillar", pillar, "nonce", r.text("nonce")))
	if err != nil {
		return nil, err
	}
	signature, err := r.server.sign(ctx, r.algorithms, signed)
	if err != nil {
		return nil, err
	}
	packed, err = data.Pack(data.MapOf("data", signed, "sig", signature))
	return data.MapOf("key", wrapped, "pillar", key.Seal("", packed)), err
}

// render compiles the pillar for the grains that come with the request. Those may be salt-call's,
// or a clone's, so they never become facts: if they are news, the daemon is asked for its own.
func (r *request) render(ctx context.Context) ([]byte, error) {
	if data.Truthy(r.Value("ext")) {
		return nil, errors.New("the master does not compile an ext_pillar that a minion names")
	}
	request := &wire.PillarRequest{Env: &wire.PillarEnv{Saltenv: r.text("saltenv"), Pillarenv: r.text("pillarenv")}}
	var err error
	if request.Grains, err = packGrains(r.nested("grains")); err != nil {
		return nil, err
	}
	if override := r.nested("pillar_override"); override.Len() > 0 {
		if request.Override, err = data.Pack(override.Map); err != nil {
			return nil, err
		}
	}
	session := r.from.currentSession()
	switch {
	case r.isResent:
	case session == nil:
		r.from.report(request.GetGrains())
		r.server.expect(ctx, r.from, r.conn.address)
	case !session.holds(request.GetGrains()):
		r.from.report(request.GetGrains())
		session.fetchGrainsSoon()
	case len(request.GetOverride()) == 0 && session.uses(request.GetEnv()):
		return r.server.Master.FreshPillar(ctx)
	}
	rendered, err := r.server.Master.RenderPillar(ctx, request)
	return rendered.GetValue(), err
}

// report keeps grains for a minion that may refuse to run grains.items, as in a blackout.
func (a *account) report(grains []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(grains) <= wire.MaxGrains {
		a.reported = grains
	}
}

func (a *account) takeReported() (grains []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	grains, a.reported = a.reported, nil
	return grains
}

// packGrains gives the same bytes for the same grains, in whatever order a minion lists them.
func packGrains(grains load) ([]byte, error) {
	switch {
	case grains.Map == nil:
		return nil, errors.New("the minion sent no grains")
	case grains.Sortable():
		return data.Pack(grains.Sorted())
	}
	return data.Pack(grains.Map)
}

// stateOptions returns the settings that a minion takes from its master for a state run. It needs all of them.
func (r *request) stateOptions(ctx context.Context) (data.Value, error) {
	cfg := r.server.Config
	options := data.MapOf("renderer", "jinja|yaml", "failhard", false, "state_top", "top.sls", "state_top_saltenv", nil,
		"state_auto_order", true, "state_events", false, "state_aggregate", cfg.Opts.Value("state_aggregate"),
		"top_file_merging_strategy", "merge", "env_order", &data.List{}, "default_top", "base",
		"jinja_env", &data.Map{}, "jinja_sls_env", &data.Map{}, "jinja_lstrip_blocks", false, "jinja_trim_blocks", false)
	options.Update(cfg.StateOptions())
	options.Set("nodegroups", r.server.Master.CurrentNodegroups())
	envs, err := r.envNames(ctx)
	roots := &data.Map{}
	for _, env := range envs {
		roots.Set(env, &data.List{})
	}
	options.Set("file_roots", roots)
	return options, err
}
