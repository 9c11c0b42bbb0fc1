package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// initScript waits for nothing between stopping and starting, as some do.
const initScript = `#!/bin/sh
case $1 in
start) exec /opt/brine/salt-minion -d --pid-file /run/fleet/agent.pid;;
stop) kill "$(cat /run/fleet/agent.pid)";;
restart) "$0" stop; exec "$0" start;;
status) kill -0 "$(cat /run/fleet/agent.pid)";;
esac
`

// F31, under a real init script whose name says nothing about the minion.
func TestAnInitScriptRestartsTheMinionFromAStateRun(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	w := newThrowaway(t, "/", bin+":/opt/brine")
	w.path = "/opt/brine:" + w.path
	w.write("/etc/init.d/agent", initScript)
	w.write("/etc/salt/master", "interface: 127.0.0.1\nauto_accept: True\ntimeout: 120\n")
	w.write("/etc/salt/minion", "id: web1\nmaster: 127.0.0.1\ngrains: {init: sysvinit, os_family: Debian}\n")
	w.write("/srv/salt/upgrade.sls", `
/etc/salt/minion.d/edition.conf: {file.managed: [contents: 'edition: second', makedirs: True]}
agent: {service.running: [watch: [file: /etc/salt/minion.d/edition.conf]]}
/after: file.touch
`)
	got := w.sh("restarting", `
		(sleep 240; kill $$) >/dev/null 2>&1 &
		chmod +x /etc/init.d/agent
		salt-master -d
		/etc/init.d/agent start
		until salt web1 test.ping; do sleep 0.05; done >&2
		salt web1 state.apply upgrade | grep Succeeded
		ls /after
		salt --out=txt web1 config.get edition
		old=$(cat /run/fleet/agent.pid)
		salt web1 cmd.run_bg 'salt-call --local service.restart agent' >&2
		minions() { grep -las 'salt-minio[n].-d.--pid' /proc/[0-9]*/cmdline | cut -d/ -f3; }
		until [ "$(minions)" = "$(cat /run/fleet/agent.pid)" ] && [ "$(minions)" != "$old" ] && [ -n "$(minions)" ]; do sleep 0.05; done
		salt --out=txt web1 test.ping`)
	if want := "Succeeded: 3 (changed=3)\n/after\nweb1: second\nweb1: True\n"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAClusterFollowsJobsAndAwaitsRestarts(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("auto_accept", true, "timeout", 120))
	c.start()
	minion, err := c.AddMinion("a", 0, 1)
	must(t, err)
	// The stub only stops the minion. The test starts the next.
	c.write("stubs/systemctl", "#!/bin/sh\n[ $1 != restart ] || kill $PPID\n")
	must(t, os.Chmod(filepath.Join(c.dir, "stubs/systemctl"), 0o755))
	must(t, os.WriteFile(filepath.Join(minion.Dir, "grains"), []byte("init: systemd\n"), 0o644))
	minion.Prefix = []string{"env", "PATH=" + filepath.Join(c.dir, "stubs") + ":" + os.Getenv("PATH")}
	must(t, minion.Start())
	c.await(2, `True`, "salt", "a", "test.ping")

	c.want(2, 0, `^a \| now\na:\n    now\n$`, "salt", "--follow", "a", "cmd.run", "echo now")
	jid := c.send(0, "a", "cmd.run", fmt.Sprintf("cd %s; echo early; until [ -e go ] || [ ! -e stubs ]; do sleep 0.02; done", c.dir))
	seen, err := os.Create(filepath.Join(c.dir, "seen"))
	must(t, err)
	defer seen.Close()
	follower := c.Members[2].Command(t.Context(), "salt", "--follow", jid)
	follower.Stderr = seen
	must(t, follower.Start())
	c.until("the follower has the output so far", func() (string, bool) {
		text, _ := os.ReadFile(seen.Name())
		return string(text), strings.Contains(string(text), "a | early\n")
	})
	c.write("go", "")
	must(t, follower.Wait())

	restart := c.send(2, "a", "service.restart", "salt-minion")
	must(t, minion.Wait())
	next := c.send(2, "a", "test.echo", "back")
	c.want(2, 0, `"a": "running"`, "salt-run", "jobs.list_job", restart, "--out=json")
	must(t, minion.Start())
	c.want(2, 0, `a:\n    True\n`, "salt", "--follow", restart)
	c.want(2, 0, `a:\n    back\n`, "salt", "--follow", next)
}
