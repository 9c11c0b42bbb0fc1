// Package builtin is the one list of what Brine can do.
package builtin

import (
	"context"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/grains"
	"github.com/brine-fleet/brine/internal/builtin/modules/accounts"
	"github.com/brine-fleet/brine/internal/builtin/modules/acl"
	"github.com/brine-fleet/brine/internal/builtin/modules/aliases"
	"github.com/brine-fleet/brine/internal/builtin/modules/alternatives"
	"github.com/brine-fleet/brine/internal/builtin/modules/archive"
	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/builtin/modules/configmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/builtin/modules/cron"
	"github.com/brine-fleet/brine/internal/builtin/modules/debconf"
	"github.com/brine-fleet/brine/internal/builtin/modules/defaults"
	"github.com/brine-fleet/brine/internal/builtin/modules/disk"
	"github.com/brine-fleet/brine/internal/builtin/modules/dns"
	"github.com/brine-fleet/brine/internal/builtin/modules/environmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/eventmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/modules/fileedit"
	"github.com/brine-fleet/brine/internal/builtin/modules/gem"
	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/builtin/modules/grainsmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/hashutil"
	"github.com/brine-fleet/brine/internal/builtin/modules/hosts"
	"github.com/brine-fleet/brine/internal/builtin/modules/httpmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/ini"
	"github.com/brine-fleet/brine/internal/builtin/modules/keymod"
	"github.com/brine-fleet/brine/internal/builtin/modules/kmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/locale"
	"github.com/brine-fleet/brine/internal/builtin/modules/logmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/matchmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/mine"
	"github.com/brine-fleet/brine/internal/builtin/modules/mount"
	"github.com/brine-fleet/brine/internal/builtin/modules/network"
	"github.com/brine-fleet/brine/internal/builtin/modules/npm"
	"github.com/brine-fleet/brine/internal/builtin/modules/pillarmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/pip"
	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/builtin/modules/pkgrepo"
	"github.com/brine-fleet/brine/internal/builtin/modules/ps"
	"github.com/brine-fleet/brine/internal/builtin/modules/publish"
	"github.com/brine-fleet/brine/internal/builtin/modules/random"
	"github.com/brine-fleet/brine/internal/builtin/modules/routine"
	"github.com/brine-fleet/brine/internal/builtin/modules/saltutil"
	"github.com/brine-fleet/brine/internal/builtin/modules/sdb"
	"github.com/brine-fleet/brine/internal/builtin/modules/service"
	"github.com/brine-fleet/brine/internal/builtin/modules/slsutil"
	"github.com/brine-fleet/brine/internal/builtin/modules/ssh"
	"github.com/brine-fleet/brine/internal/builtin/modules/statemod"
	"github.com/brine-fleet/brine/internal/builtin/modules/status"
	"github.com/brine-fleet/brine/internal/builtin/modules/sysctl"
	"github.com/brine-fleet/brine/internal/builtin/modules/sysmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/temp"
	"github.com/brine-fleet/brine/internal/builtin/modules/testmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/timezone"
	"github.com/brine-fleet/brine/internal/builtin/modules/virtualenv"
	"github.com/brine-fleet/brine/internal/builtin/orchestration"
	"github.com/brine-fleet/brine/internal/builtin/runners"
	"github.com/brine-fleet/brine/internal/builtin/states/accountstate"
	"github.com/brine-fleet/brine/internal/builtin/states/aclstate"
	"github.com/brine-fleet/brine/internal/builtin/states/aliasstate"
	"github.com/brine-fleet/brine/internal/builtin/states/alternativesstate"
	"github.com/brine-fleet/brine/internal/builtin/states/archivestate"
	"github.com/brine-fleet/brine/internal/builtin/states/cmdstate"
	"github.com/brine-fleet/brine/internal/builtin/states/cronstate"
	"github.com/brine-fleet/brine/internal/builtin/states/debconfstate"
	"github.com/brine-fleet/brine/internal/builtin/states/editstate"
	"github.com/brine-fleet/brine/internal/builtin/states/environstate"
	"github.com/brine-fleet/brine/internal/builtin/states/eventstate"
	"github.com/brine-fleet/brine/internal/builtin/states/filestate"
	"github.com/brine-fleet/brine/internal/builtin/states/gemstate"
	"github.com/brine-fleet/brine/internal/builtin/states/gitstate"
	"github.com/brine-fleet/brine/internal/builtin/states/grainsstate"
	"github.com/brine-fleet/brine/internal/builtin/states/hoststate"
	"github.com/brine-fleet/brine/internal/builtin/states/httpstate"
	"github.com/brine-fleet/brine/internal/builtin/states/inistate"
	"github.com/brine-fleet/brine/internal/builtin/states/kmodstate"
	"github.com/brine-fleet/brine/internal/builtin/states/localestate"
	"github.com/brine-fleet/brine/internal/builtin/states/modulestate"
	"github.com/brine-fleet/brine/internal/builtin/states/mountstate"
	"github.com/brine-fleet/brine/internal/builtin/states/npmstate"
	"github.com/brine-fleet/brine/internal/builtin/states/pipstate"
	"github.com/brine-fleet/brine/internal/builtin/states/pkgstate"
	"github.com/brine-fleet/brine/internal/builtin/states/routinestate"
	"github.com/brine-fleet/brine/internal/builtin/states/saltstate"
	"github.com/brine-fleet/brine/internal/builtin/states/saltutilstate"
	"github.com/brine-fleet/brine/internal/builtin/states/servicestate"
	"github.com/brine-fleet/brine/internal/builtin/states/sshstate"
	"github.com/brine-fleet/brine/internal/builtin/states/sysctlstate"
	"github.com/brine-fleet/brine/internal/builtin/states/teststate"
	"github.com/brine-fleet/brine/internal/builtin/states/timezonestate"
	"github.com/brine-fleet/brine/internal/builtin/states/virtualenvstate"
	"github.com/brine-fleet/brine/internal/builtin/wheel"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/stock"
	"github.com/brine-fleet/brine/internal/lang/data"
)

//go:generate go test -run TestReferenceIsCurrent -update

// Modules returns the execution functions.
func Modules() *fn.Registry {
	r := &fn.Registry{}
	for _, register := range []func(*fn.Registry){
		accounts.Register,
		acl.Register,
		aliases.Register,
		alternatives.Register,
		archive.Register,
		cmd.Register,
		configmod.Register,
		cp.Register,
		cron.Register,
		debconf.Register,
		defaults.Register,
		disk.Register,
		dns.Register,
		environmod.Register,
		eventmod.Register,
		file.Register,
		fileedit.Register,
		gem.Register,
		git.Register,
		grainsmod.Register,
		hashutil.Register,
		hosts.Register,
		httpmod.Register,
		ini.Register,
		keymod.Register,
		kmod.Register,
		locale.Register,
		logmod.Register,
		matchmod.Register,
		mine.Register,
		mount.Register,
		network.Register,
		npm.Register,
		orchestration.RegisterModules,
		pillarmod.Register,
		pip.Register,
		pkg.Register,
		pkgrepo.Register,
		ps.Register,
		publish.Register,
		random.Register,
		routine.RegisterBeacons,
		routine.RegisterSchedule,
		saltutil.Register,
		saltutil.RegisterSync,
		sdb.Register,
		service.Register,
		slsutil.Register,
		ssh.Register,
		statemod.Register(sync.OnceValue(States)),
		status.Register,
		sysctl.Register,
		sysmod.Register,
		temp.Register,
		testmod.Register,
		timezone.Register,
		virtualenv.Register,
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
		accountstate.Register,
		aclstate.Register,
		aliasstate.Register,
		alternativesstate.Register,
		archivestate.Register,
		cmdstate.Register,
		cronstate.Register,
		debconfstate.Register,
		editstate.Register,
		environstate.Register,
		eventstate.Register,
		filestate.Register,
		gemstate.Register,
		gitstate.Register,
		grainsstate.Register,
		hoststate.Register,
		httpstate.Register,
		inistate.Register,
		kmodstate.Register,
		localestate.Register,
		modulestate.Register,
		mountstate.Register,
		npmstate.Register,
		pipstate.Register,
		pkgstate.Register,
		routinestate.Register,
		saltstate.Register,
		saltutilstate.Register,
		servicestate.Register,
		sshstate.Register,
		sysctlstate.Register,
		teststate.Register,
		timezonestate.Register,
		virtualenvstate.Register,
	} {
		register(r)
	}
	return r
}

// Runners returns the functions that salt-run calls.
func Runners() *fn.Registry {
	r := runners.New()
	saltutil.RegisterSync(r)
	orchestration.RegisterRunners(r)
	return r
}

// Minion returns the parts of a minion on this machine.
func Minion(cfg *config.Minion) minion.Parts {
	return minion.Parts{Config: cfg, Functions: Modules(), Core: grains.NewCollector(cfg.Opts), StateRunning: statemod.Busy}
}

// Master returns the parts of a master.
func Master() master.Parts {
	return master.Parts{
		Modules: Modules(), Runners: Runners(), Wheel: wheel.New(), Grains: hostGrains, OnlyReads: runners.OnlyReads,
		StandIns: map[string]stock.StandIn{cp.Receiver: cp.ReceiveOnStock},
	}
}

func hostGrains(ctx context.Context, opts *data.Map) *data.Map {
	return grains.NewCollector(opts).Collect(ctx)
}
