package e2e

import (
	"fmt"
	"strings"
	"testing"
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
		`{"tgt": "*", "confirmed": []}`:                                         "needs a function",
		`{"tgt": "*", "fun": "test.echo", "confirmed": [], "bacth": 1}`:         "unknown field",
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
