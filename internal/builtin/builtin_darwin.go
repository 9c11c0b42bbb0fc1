package builtin

import (
	"github.com/brine-fleet/brine/internal/builtin/modules/cron"
	"github.com/brine-fleet/brine/internal/builtin/modules/dns"
	"github.com/brine-fleet/brine/internal/builtin/modules/gem"
	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/builtin/modules/hosts"
	"github.com/brine-fleet/brine/internal/builtin/modules/npm"
	"github.com/brine-fleet/brine/internal/builtin/modules/pip"
	"github.com/brine-fleet/brine/internal/builtin/modules/ssh"
	"github.com/brine-fleet/brine/internal/builtin/modules/virtualenv"
	"github.com/brine-fleet/brine/internal/builtin/states/cronstate"
	"github.com/brine-fleet/brine/internal/builtin/states/gemstate"
	"github.com/brine-fleet/brine/internal/builtin/states/gitstate"
	"github.com/brine-fleet/brine/internal/builtin/states/hoststate"
	"github.com/brine-fleet/brine/internal/builtin/states/npmstate"
	"github.com/brine-fleet/brine/internal/builtin/states/pipstate"
	"github.com/brine-fleet/brine/internal/builtin/states/sshstate"
	"github.com/brine-fleet/brine/internal/builtin/states/virtualenvstate"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
)

func registerSystemModules(r *fn.Registry) {
	cron.Register(r)
	dns.Register(r)
	gem.Register(r)
	git.Register(r)
	hosts.Register(r)
	npm.Register(r)
	pip.Register(r)
	ssh.Register(r)
	virtualenv.Register(r)
	r.Lack(needLinux()...)
}

func registerSystemStates(r *state.Registry) {
	cronstate.Register(r)
	gemstate.Register(r)
	gitstate.Register(r)
	hoststate.Register(r)
	npmstate.Register(r)
	pipstate.Register(r)
	sshstate.Register(r)
	virtualenvstate.Register(r)
	r.Functions().Lack(needLinux()...)
}
