package service

import (
	"context"
	"fmt"
	"strconv"
	"strings"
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
*nobus.service) echo 'Failed to connect to bus: Host is down' >&2; exit 1 ;;
show*web.service) printf 'LoadState=loaded\nActiveState=reloading\nNeedDaemonReload=no\n' ;;
show*db.service) printf 'LoadState=loaded\nActiveState=failed\nNeedDaemonReload=yes\n' ;;
show*) printf 'LoadState=not-found\nActiveState=inactive\nNeedDaemonReload=no\n' ;;
is-enabled*web.service) ;;
is-enabled*) exit 1 ;;
list-units*) printf 'web.service loaded active running Web\ninit.scope loaded active running Init\ndb.service loaded failed failed Db\n' ;;
list-unit-files*) printf 'web.service enabled enabled\ntidy.timer disabled enabled\n' ;;
esac`)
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
	env.Expect(t, "service.available", "tidy.timer", "true") // though systemd has not read it yet
	env.Expect(t, "service.get_running", "", "[web]")
	env.Expect(t, "service.get_disabled", "", "[tidy.timer]")
	env.Expect(t, "service.available", strconv.Quote(tooltest.Hostile), "false")
	stub.ExpectLast(t, "show", "--property=LoadState,ActiveState,NeedDaemonReload", "--", tooltest.Hostile+".service")

	reloads := func() int { return strings.Count(fmt.Sprint(stub.Calls(t)), "daemon-reload") }
	env.Expect(t, "service.force_reload", "web", "true")
	stub.ExpectLast(t, "force-reload", "--no-block", "--", "web.service")
	if n := reloads(); n != 0 {
		t.Errorf("%d reloads before any stale unit was changed", n)
	}
	env.Expect(t, "service.restart", "db", "true")
	stub.ExpectLast(t, "restart", "--", "db.service")
	if n := reloads(); n != 1 {
		t.Errorf("%d reloads for a stale unit", n)
	}
}

func TestProperties(t *testing.T) {
	got := parseProperties("After=a.target b.target\nExecStart={ path=/bin/x ; argv[]=/bin/x --a=${B} ; pid=0 }\nEnvironment=A=1")
	want := fntest.Map(t, `{After: [a.target, b.target], ExecStart: {path: /bin/x, "argv[]": "/bin/x --a=${B}", pid: '0'}, Environment: A=1}`)
	if !data.Equal(got, want) {
		t.Errorf("got %s", data.Repr(got))
	}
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
