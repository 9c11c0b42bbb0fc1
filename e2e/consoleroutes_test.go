package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// S08, S11: each of the console's routes needs a login, and shows a user only the minions that they have rights on.
func TestTheConsolesRoutesKeepToTheUsersRights(t *testing.T) {
	t.Parallel()
	f := newConsoleFleet(t)
	f.offer("new1", nil)
	f.await("new1", "salt-key", "-l", "unaccepted")
	alice, bob := f.token("alice"), f.token("bob")
	const pingDB = `{"tgt": "db1", "fun": "test.ping", "confirmed": ["db1"]}`
	jid := f.want(alice, "/brine/jobs", pingDB, 200, `"jid": "(\d+)".*"return": true.*\{"done": true\}\n$`)
	fingerprint := f.want(alice, "/brine/keys", "", 200, `"id": "new1", "state": "pending", "fingerprint": "([0-9a-f:]+)"`)
	key := fmt.Sprintf(`{"id": "new1", "fingerprint": %q}`, fingerprint)

	for _, c := range []struct {
		path, body string
		status     int
		forBob     string
	}{
		{"/brine/session", "", 200, `"user": "bob"`},
		{"/brine/fleet", "", 200, `"minions": \[\["web1", true[^]]*\], \["web2", true[^]]*\]\]`},
		{"/brine/minion?id=web1", "", 403, ``},
		{"/brine/minion?id=db1", "", 404, ``},
		{"/brine/minion?id=db9", "", 404, ``},
		{"/brine/topology", "", 200, `"minions": 2, .*"web1".*"web2"`},
		{"/brine/preview", `{"tgt": "web*"}`, 200, `"match": \["web1", "web2"\]`},
		{"/brine/preview", `{"tgt": "*"}`, 200, `"match": \["web1", "web2"\]`},
		{"/brine/explain", `{"tgt": "*", "id": "web1"}`, 200, `"text": "yes`},
		{"/brine/explain", `{"tgt": "*", "id": "db1"}`, 404, ``},
		{"/brine/jobs", "", 403, ``},
		{"/brine/jobs", pingDB, 403, ``},
		{"/brine/jobs", `{"tgt": "web1", "fun": "test.echo", "words": ["x"], "confirmed": ["web1"]}`, 403, ``},
		{"/brine/jobs/" + jid, "", 404, ``},
		{"/brine/jobs/" + jid + "/cancel", `{}`, 403, ``},
		{"/brine/keys", "", 403, ``},
		{"/brine/keys/accept", key, 403, ``},
		{"/brine/keys/reject", key, 403, ``},
	} {
		f.want("", c.path, c.body, 401, "")
		f.want("wrong", c.path, c.body, 401, "")
		if reply := f.want(bob, c.path, c.body, c.status, "^(.*"+c.forBob+".*)$"); c.status == 200 && strings.Contains(reply, "db1") {
			t.Errorf("%s shows db1 to bob: %s", c.path, reply)
		}
	}

	for body, want := range map[string]string{
		`{"tgt": "*", "fun": "test.echo"}`:                                      "confirmed",
		`{"tgt": "*", "confirmed": []}`:                                         "fun",
		`{"tgt": "*", "fun": "test.echo", "confirmed": [], "bacth": 1}`:         "bacth",
		`{"tgt": "*", "fun": "test.echo", "confirmed": [], "batch": "x"}`:       "batch",
		`{"tgt": "*", "fun": "test.echo", "confirmed": [], "max_failures": 1}`:  "batches",
		`{"tgt": "(", "tgt_type": "pcre", "fun": "test.echo", "confirmed": []}`: "column",
	} {
		f.want(alice, "/brine/jobs", body, 400, want)
	}
	f.want(alice, "/brine/jobs", `{"tgt": "web*", "fun": "test.echo", "confirmed": ["web1"]}`, 409, "not confirmed")
	f.want(alice, "/brine/jobs", `{"tgt": "web*", "fun": "test.echo", "confirmed": []}`, 409, "not confirmed")
	f.want(alice, "/brine/keys/accept", `{"id": "new1", "fingerprint": "00"}`, 409, "nothing was changed")
	f.want(alice, "/brine/keys/accept", strings.Replace(key, "new1", "new*", 1), 409, "nothing was changed")
	f.want(alice, "/brine/keys", "", 200, `"id": "new1", "state": "pending"`)
	if pings, echoes := f.jobsOf("test.ping"), f.jobsOf("test.echo"); pings != 1 || echoes != 0 {
		t.Errorf("refused requests ran jobs: there are %d pings and %d echoes", pings, echoes)
	}
}

// newConsoleTree returns a master with db1, and below it the syndic eu with web1 and db2.
func newConsoleTree(t *testing.T) *consoleFleet {
	t.Helper()
	f := newConsoleMaster(t, data.MapOf("order_masters", true))
	settings := masterSettings()
	settings.Update(data.MapOf("syndic_master", "127.0.0.1", "syndic_master_port", f.Port))
	lower, err := sandbox.New(t.TempDir(), bin, settings)
	must(t, err)
	t.Cleanup(lower.Close)
	must(t, lower.StartMaster(t.Context()))
	syndic, err := lower.Beside("syndic", "eu")
	must(t, err)
	must(t, syndic.Start())
	f.offer("db1", nil)
	for _, id := range []string{"web1", "db2"} {
		(&consoleFleet{Fleet: lower, t: t}).offer(id, nil)
	}
	f.await(`(?s)db1.*db2.*web1`, "salt-run", "manage.alived")
	return f
}

func TestTheConsolesRoutesReachBelowSyndics(t *testing.T) {
	t.Parallel()
	f := newConsoleTree(t)
	alice, bob := f.token("alice"), f.token("bob")
	f.want(alice, "/brine/fleet", "", 200, `\[\["db1", true, true[^]]*\], \["db2", true, false[^]]*"eu", null\], \["web1"[^]]*\]\]`)
	f.want(alice, "/brine/minion?id=db2", "", 200, `"via": "eu".*"grains": null`)
	f.want(alice, "/brine/topology", "", 200, `"db1".*"eu", "role": "syndic".*"db2".*"web1"`)
	f.want(bob, "/brine/topology", "", 200, `"minions": 0, [^[]*\[\{"id": "eu"[^[]*\[\{"id": "web1"[^{]*\}\]\}\]`)
	f.want(alice, "/brine/jobs", `{"tgt": "db*", "fun": "test.ping", "confirmed": ["db1"]}`, 409, "not confirmed")
	f.want(alice, "/brine/jobs", `{"tgt": "db*", "fun": "test.ping", "confirmed": ["db1", "db2"]}`, 200, `"return": true.*"retcode": 0, "group": 1\}.*"done"`)
}
