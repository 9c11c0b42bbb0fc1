package builtin

import (
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
)

func registerSystemModules(r *fn.Registry) {
	r.Lack(needUnix()...)
}

func registerSystemStates(r *state.Registry) {
	r.Functions().Lack(needUnix()...)
}
