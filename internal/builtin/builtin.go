// Package builtin is the one list of what Brine can do.
package builtin

import (
	"github.com/brine-fleet/brine/internal/builtin/grains"
	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/builtin/modules/configmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/disk"
	"github.com/brine-fleet/brine/internal/builtin/modules/environmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/grainsmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/matchmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/network"
	"github.com/brine-fleet/brine/internal/builtin/modules/saltutil"
	"github.com/brine-fleet/brine/internal/builtin/modules/status"
	"github.com/brine-fleet/brine/internal/builtin/modules/sysmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/testmod"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/minion"
)

// Modules returns the execution functions.
func Modules() *fn.Registry {
	r := &fn.Registry{}
	for _, register := range []func(*fn.Registry){
		cmd.Register,
		configmod.Register,
		disk.Register,
		environmod.Register,
		grainsmod.Register,
		matchmod.Register,
		network.Register,
		saltutil.Register,
		status.Register,
		sysmod.Register,
		testmod.Register,
	} {
		register(r)
	}
	return r
}

// Minion returns the parts of a minion on this machine.
func Minion(cfg *config.Minion) minion.Parts {
	return minion.Parts{Config: cfg, Functions: Modules(), Core: grains.NewCollector(cfg.Opts)}
}
