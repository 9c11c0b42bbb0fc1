package service

import (
	"context"
	"strconv"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func newEnv(t *testing.T, grains string, files map[string]string) *fntest.Env {
	env := fntest.New(module{tooltest.Root(t, files)}.register)
	env.GrainsMap = fntest.Map(t, grains)
	return env
}

// expectTrio checks a host where web is enabled and running, db is neither, and ghost is missing.
func expectTrio(t *testing.T, env *fntest.Env, ghostIsDisabled bool) {
	t.Helper()
	for function, want := range map[string][3]bool{
		"available": {true, true, false},
		"missing":   {false, false, true},
		"enabled":   {true, false, false},
		"disabled":  {false, true, ghostIsDisabled},
		"status":    {true, false, false},
	} {
		for i, name := range []string{"web", "db", "ghost"} {
			env.Expect(t, "service."+function, name, strconv.FormatBool(want[i]))
		}
	}
	env.Expect(t, "service.status", "'*b'", "{db: false, web: true}")
	env.ExpectError(t, "service.status", "--all", "dash")
	env.ExpectError(t, "service.status", "../../bin/sh", "no slash")
}

func TestSystemd(t *testing.T) {
	stub := tooltest.Install(t, "systemctl", `
case "$*" in
*web.service) exit 0 ;;
*nobus.service) echo 'Failed to connect to bus: Host is down' >&2; exit 1 ;;
is-enabled*) exit 1 ;;
*db.service) exit 3 ;;
esac
exit 4`)
	env := newEnv(t, "{init: systemd, os_family: Gentoo}", map[string]string{
		"usr/lib/systemd/system/web.service": "", "lib": "-> usr/lib", "etc/systemd/system/tidy.timer": "",
		"etc/systemd/system/multi-user.target.wants/vpn@a.service": "-> /none",
		"etc/init.d/db": "#!/bin/sh", "etc/init.d/web": "#!/bin/sh", "etc/init.d/README": "",
	})
	expectTrio(t, env, true)
	env.Expect(t, "service.get_all", "", "[db, tidy.timer, web]")
	env.Expect(t, "service.enabled", "vpn@a", "true")
	env.Expect(t, "service.enabled", "vpn@b", "false")
	env.ExpectError(t, "service.available", "nobus", "Host is down")
	env.Expect(t, "service.status", "tidy.timer, ignored", "false")
	stub.ExpectLast(t, "is-active", "--", "tidy.timer")
	env.Expect(t, "service.available", strconv.Quote(tooltest.Hostile), "false")
	stub.ExpectLast(t, "status", "--lines=0", "--", tooltest.Hostile+".service")
}

func TestSysV(t *testing.T) {
	tooltest.Install(t, "runlevel", "echo N 3")
	stub := tooltest.Install(t, "service", `[ "$1" = web ] || exit 3`)
	env := newEnv(t, "{init: sysvinit}", map[string]string{
		"etc/init.d/web": "", "etc/init.d/db": "", "etc/init.d/x11-common": "", "etc/init.d/README": "",
		"etc/rc3.d/S01web": "", "etc/rc3.d/K01db": "", "etc/rc2.d/S01db": "", "etc/rcS.d/S02x11-common": "",
	})
	expectTrio(t, env, false)
	env.Expect(t, "service.get_all", "", "[db, web, x11-common]")
	env.Expect(t, "service.enabled", "x11-common", "true")
	env.Expect(t, "service.status", strconv.Quote(tooltest.Hostile), "false")
	stub.ExpectLast(t, "web", "status")

	type pidArgs struct {
		Sig string `arg:"sig"`
	}
	fn.Add(env.Registry, "status.pid", "", func(_ context.Context, _ fn.Env, a pidArgs) (data.Value, error) {
		return map[string]string{"postgres": "12"}[a.Sig], nil
	})
	env.Expect(t, "service.status", "db, postgres", "true")
	env.Expect(t, "service.status", "web, nginx", "false")
}

func TestOpenRC(t *testing.T) {
	tooltest.Install(t, "rc-update", `printf '                   db |             \n                  web | default boot\n'`)
	stub := tooltest.Install(t, "rc-service", `[ "$1" = web ] || exit 3`)
	env := newEnv(t, "{init: unknown, os_family: Alpine}", nil)
	expectTrio(t, env, false)
	env.Expect(t, "service.get_all", "", "{db: [], web: [boot, default]}")
	env.Expect(t, "service.enabled", `web, "**": {runlevels: boot}`, "true")
	env.Expect(t, "service.enabled", `web, "**": {runlevels: [boot, shutdown]}`, "false")
	env.Expect(t, "service.status", strconv.Quote(tooltest.Hostile), "false")
	stub.ExpectLast(t, tooltest.Hostile, "status")
}
