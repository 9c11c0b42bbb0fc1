// Package wheel holds the functions that manage the master itself, for reactions, orchestrations and the API.
package wheel

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// New returns every wheel function.
func New() *fn.Registry {
	r := &fn.Registry{}
	registerKeys(r)
	add(r, "config.values", "Return the master's configuration, with secrets masked.", configValues)
	add(r, "minions.connected", "List the minions that have a session, as manage.alived does.", func(ctx context.Context, m *master.Master, _ struct{}) (data.Value, error) {
		return fn.Call(ctx, m.RunnerEnv(), "manage.alived")
	})
	return r
}

func add[A any](r *fn.Registry, name, summary string, run func(context.Context, *master.Master, A) (data.Value, error)) {
	fn.Add(r, name, summary, func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		on := master.EnvOf(env)
		if on == nil {
			return nil, errors.New(name + " runs only on a master")
		}
		return run(ctx, on.Master, a)
	})
}
