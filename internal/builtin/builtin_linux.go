package builtin

import (
	"context"

	"github.com/brine-fleet/brine/internal/builtin/grains"
	"github.com/brine-fleet/brine/internal/builtin/modules/accounts"
	"github.com/brine-fleet/brine/internal/builtin/modules/acl"
	"github.com/brine-fleet/brine/internal/builtin/modules/aliases"
	"github.com/brine-fleet/brine/internal/builtin/modules/alternatives"
	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/builtin/modules/cron"
	"github.com/brine-fleet/brine/internal/builtin/modules/debconf"
	"github.com/brine-fleet/brine/internal/builtin/modules/disk"
	"github.com/brine-fleet/brine/internal/builtin/modules/dns"
	"github.com/brine-fleet/brine/internal/builtin/modules/gem"
	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/builtin/modules/hosts"
	"github.com/brine-fleet/brine/internal/builtin/modules/kmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/locale"
	"github.com/brine-fleet/brine/internal/builtin/modules/mount"
	"github.com/brine-fleet/brine/internal/builtin/modules/npm"
	"github.com/brine-fleet/brine/internal/builtin/modules/pip"
	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/builtin/modules/pkgrepo"
	"github.com/brine-fleet/brine/internal/builtin/modules/ps"
	"github.com/brine-fleet/brine/internal/builtin/modules/saltutil"
	"github.com/brine-fleet/brine/internal/builtin/modules/ssh"
	"github.com/brine-fleet/brine/internal/builtin/modules/sysctl"
	"github.com/brine-fleet/brine/internal/builtin/modules/timezone"
	"github.com/brine-fleet/brine/internal/builtin/modules/virtualenv"
	"github.com/brine-fleet/brine/internal/builtin/orchestration"
	"github.com/brine-fleet/brine/internal/builtin/runners"
	"github.com/brine-fleet/brine/internal/builtin/states/accountstate"
	"github.com/brine-fleet/brine/internal/builtin/states/aclstate"
	"github.com/brine-fleet/brine/internal/builtin/states/aliasstate"
	"github.com/brine-fleet/brine/internal/builtin/states/alternativesstate"
	"github.com/brine-fleet/brine/internal/builtin/states/cronstate"
	"github.com/brine-fleet/brine/internal/builtin/states/debconfstate"
	"github.com/brine-fleet/brine/internal/builtin/states/gemstate"
	"github.com/brine-fleet/brine/internal/builtin/states/gitstate"
	"github.com/brine-fleet/brine/internal/builtin/states/hoststate"
	"github.com/brine-fleet/brine/internal/builtin/states/kmodstate"
	"github.com/brine-fleet/brine/internal/builtin/states/localestate"
	"github.com/brine-fleet/brine/internal/builtin/states/mountstate"
	"github.com/brine-fleet/brine/internal/builtin/states/npmstate"
	"github.com/brine-fleet/brine/internal/builtin/states/pipstate"
	"github.com/brine-fleet/brine/internal/builtin/states/pkgstate"
	"github.com/brine-fleet/brine/internal/builtin/states/saltstate"
	"github.com/brine-fleet/brine/internal/builtin/states/sshstate"
	"github.com/brine-fleet/brine/internal/builtin/states/sysctlstate"
	"github.com/brine-fleet/brine/internal/builtin/states/timezonestate"
	"github.com/brine-fleet/brine/internal/builtin/states/virtualenvstate"
	"github.com/brine-fleet/brine/internal/builtin/wheel"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/stock"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerSystemModules(r *fn.Registry) {
	accounts.Register(r)
	acl.Register(r)
	aliases.Register(r)
	alternatives.Register(r)
	cron.Register(r)
	debconf.Register(r)
	disk.Register(r)
	dns.Register(r)
	gem.Register(r)
	git.Register(r)
	hosts.Register(r)
	kmod.Register(r)
	locale.Register(r)
	mount.Register(r)
	npm.Register(r)
	orchestration.RegisterModules(r)
	pip.Register(r)
	pkg.Register(r)
	pkgrepo.Register(r)
	ps.Register(r)
	ssh.Register(r)
	sysctl.Register(r)
	timezone.Register(r)
	virtualenv.Register(r)
}

func registerSystemStates(r *state.Registry) {
	accountstate.Register(r)
	aclstate.Register(r)
	aliasstate.Register(r)
	alternativesstate.Register(r)
	cronstate.Register(r)
	debconfstate.Register(r)
	gemstate.Register(r)
	gitstate.Register(r)
	hoststate.Register(r)
	kmodstate.Register(r)
	localestate.Register(r)
	mountstate.Register(r)
	npmstate.Register(r)
	pipstate.Register(r)
	pkgstate.Register(r)
	saltstate.Register(r)
	sshstate.Register(r)
	sysctlstate.Register(r)
	timezonestate.Register(r)
	virtualenvstate.Register(r)
}

// Runners returns the functions that salt-run calls.
func Runners() *fn.Registry {
	r := runners.New()
	saltutil.RegisterSync(r)
	orchestration.RegisterRunners(r)
	return r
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
