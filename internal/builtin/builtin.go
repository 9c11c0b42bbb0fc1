// Package builtin is the one list of what Brine can do.
package builtin

import (
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/grains"
	"github.com/brine-fleet/brine/internal/builtin/modules/archive"
	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/builtin/modules/configmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/builtin/modules/defaults"
	"github.com/brine-fleet/brine/internal/builtin/modules/environmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/eventmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/modules/fileedit"
	"github.com/brine-fleet/brine/internal/builtin/modules/grainsmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/hashutil"
	"github.com/brine-fleet/brine/internal/builtin/modules/httpmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/ini"
	"github.com/brine-fleet/brine/internal/builtin/modules/keymod"
	"github.com/brine-fleet/brine/internal/builtin/modules/logmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/matchmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/mine"
	"github.com/brine-fleet/brine/internal/builtin/modules/network"
	"github.com/brine-fleet/brine/internal/builtin/modules/pillarmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/publish"
	"github.com/brine-fleet/brine/internal/builtin/modules/random"
	"github.com/brine-fleet/brine/internal/builtin/modules/routine"
	"github.com/brine-fleet/brine/internal/builtin/modules/saltutil"
	"github.com/brine-fleet/brine/internal/builtin/modules/sdb"
	"github.com/brine-fleet/brine/internal/builtin/modules/service"
	"github.com/brine-fleet/brine/internal/builtin/modules/slsutil"
	"github.com/brine-fleet/brine/internal/builtin/modules/statemod"
	"github.com/brine-fleet/brine/internal/builtin/modules/status"
	"github.com/brine-fleet/brine/internal/builtin/modules/sysmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/temp"
	"github.com/brine-fleet/brine/internal/builtin/modules/testmod"
	"github.com/brine-fleet/brine/internal/builtin/states/archivestate"
	"github.com/brine-fleet/brine/internal/builtin/states/cmdstate"
	"github.com/brine-fleet/brine/internal/builtin/states/editstate"
	"github.com/brine-fleet/brine/internal/builtin/states/environstate"
	"github.com/brine-fleet/brine/internal/builtin/states/eventstate"
	"github.com/brine-fleet/brine/internal/builtin/states/filestate"
	"github.com/brine-fleet/brine/internal/builtin/states/grainsstate"
	"github.com/brine-fleet/brine/internal/builtin/states/httpstate"
	"github.com/brine-fleet/brine/internal/builtin/states/inistate"
	"github.com/brine-fleet/brine/internal/builtin/states/modulestate"
	"github.com/brine-fleet/brine/internal/builtin/states/routinestate"
	"github.com/brine-fleet/brine/internal/builtin/states/saltutilstate"
	"github.com/brine-fleet/brine/internal/builtin/states/servicestate"
	"github.com/brine-fleet/brine/internal/builtin/states/teststate"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/minion"
)

//go:generate go test -run TestReferenceIsCurrent -update

// Modules returns the execution functions.
func Modules() *fn.Registry {
	r := &fn.Registry{}
	for _, register := range []func(*fn.Registry){
		archive.Register,
		cmd.Register,
		configmod.Register,
		cp.Register,
		defaults.Register,
		environmod.Register,
		eventmod.Register,
		file.Register,
		fileedit.Register,
		grainsmod.Register,
		hashutil.Register,
		httpmod.Register,
		ini.Register,
		keymod.Register,
		logmod.Register,
		matchmod.Register,
		mine.Register,
		network.Register,
		pillarmod.Register,
		publish.Register,
		random.Register,
		routine.RegisterBeacons,
		routine.RegisterSchedule,
		saltutil.Register,
		saltutil.RegisterSync,
		sdb.Register,
		service.Register,
		slsutil.Register,
		statemod.Register(sync.OnceValue(States)),
		status.Register,
		sysmod.Register,
		temp.Register,
		testmod.Register,
		registerSystemModules,
	} {
		register(r)
	}
	sysmod.RegisterStates(r, States)
	return r
}

// States returns the state functions.
func States() *state.Registry {
	r := &state.Registry{}
	for _, register := range []func(*state.Registry){
		archivestate.Register,
		cmdstate.Register,
		editstate.Register,
		environstate.Register,
		eventstate.Register,
		filestate.Register,
		grainsstate.Register,
		httpstate.Register,
		inistate.Register,
		modulestate.Register,
		routinestate.Register,
		saltutilstate.Register,
		servicestate.Register,
		teststate.Register,
		registerSystemStates,
	} {
		register(r)
	}
	return r
}

// Minion returns the parts of a minion on this machine.
func Minion(cfg *config.Minion) minion.Parts {
	return minion.Parts{Config: cfg, Functions: Modules(), Core: grains.NewCollector(cfg.Opts), StateRunning: statemod.Busy}
}
