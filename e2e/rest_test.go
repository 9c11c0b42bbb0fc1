package e2e

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const pingAll = `"tgt": "*", "fun": "test.ping"`

func TestRESTServesSaltsRoutes(t *testing.T) {
	t.Parallel()
	f := newRESTFleet(t, nil, nil)
	for _, part := range []func(*restFleet){restClientKinds, restResources, restKeys, restPepper, restCurl, restNodegroups, restAbsentMinions} {
		part(f)
	}
	// S17
	if log := f.api.Daemon.Log() + f.Master.Log(); strings.Contains(log, f.alice) || strings.Contains(log, f.api.Password) {
		t.Errorf("a secret is in a log:\n%s", log)
	}
}

func restClientKinds(f *restFleet) {
	f.t.Helper()
	const jid, form = `"<\d{20}>"`, "application/x-www-form-urlencoded"
	for _, c := range [][2]string{
		{`"client": "local", "batch": null, ` + pingAll, `{"return": [{"web1": true, "web2": true}]}`},
		{`"client": "local", "tgt": "role:*web2", "expr_form": "grain", "fun": "test.ping"`, `[{"web2": true}]`},
		{`"client": "local", "tgt": ["web1"], "tgt_type": "list", "fun": "test.ping", "full_return": true`, `[{"web1": {"ret": true, "retcode": 0, "jid": ` + jid + `}}]`},
		{`"client": "local", "tgt": "web1", "fun": "cmd.run", "arg": "echo x; exit 3", "full_return": true`, `{"ret": "x", "retcode": <[13]>,`},
		{`"client": "local", "tgt": "web1", "fun": "test.arg", "arg": ["1", "[1,2]", "a=2"], "kwarg": {"b": "3"}`, `"args": ["1", "[1,2]"], "kwargs": {"a": 2, "b": "3"`},
		{`"client": "local", "tgt": "web1", "fun": ["test.echo", "test.ping"], "arg": [["hi"], []]`, `{"web1": {"test.echo": "hi", "test.ping": true}}`},
		{`"client": "local", "tgt": "db*", "fun": "test.ping"`, `{"return": [{}]}`},
		{`"client": "local", "ret": "mysql", ` + pingAll, `"notices": ["the field \"ret\" is ignored"]`},
		{`"client": "local_async", ` + pingAll, `[{"jid": ` + jid + `, "minions": ["web1", "web2"]}]`},
		{`"client": "local_batch", "batch": "1", ` + pingAll, `[{"web1": true}, {"web2": true}]`},
		{`"client": "local_batch", "batch": 1, "failhard": true, "tgt": "*", "fun": "cmd.run", "arg": ["exit 1"]`, `{"web2": "Minion did not return. [Not started]`},
		{`"client": "local_subset", "subset": 1, ` + pingAll, `[{"web<[12]>": true}]`},
		{`"client": "runner", "fun": "manage.up", "tgt": "web1"`, `{"return": [["web1"]]}`},
		{`"client": "runner", "fun": "manage.up", "full_return": true`, `"salt/run/<\d{20}>/ret", "data": {"fun": "runner.manage.up", "jid": ` + jid + `, "user": "alice"<.*>"return": ["web1", "web2"], "success": true}`},
		{`"client": "runner_async", "fun": "manage.up"`, `[{"tag": "salt/run/<\d{20}>", "jid": ` + jid + `}]`},
		{`"client": "wheel", "fun": "key.list_all", "match": ""`, `"salt/wheel/<\d{20}>", "data": {"fun": "wheel.key.list_all"<.*>"return": {"minions": ["web1", "web2"]<.*>"success": true`},
		{`"client": "wheel", "fun": "key.finger", "match": "*", "hash_type": "md5"`, `always sha256", "success": false`},
		{`"client": "wheel_async", "fun": "key.list_all"`, `[{"tag": "salt/wheel/<\d{20}>", "jid": ` + jid + `}]`},
	} {
		f.run(c[0], c[1])
	}
	f.want(f.alice, "POST /", "client=local&tgt=web1&fun=test.arg&arg=1&arg=a%3Db", 200, `"args": [1], "kwargs": {"a": "b"`, "Content-Type", form)
	f.want(f.alice, "POST /", "- {client: local, tgt: web1, fun: test.ping}\n- {client: runner, fun: manage.up}", 200, "return:\n- web1: true\n- - web1",
		"Content-Type", "application/x-yaml", "Accept", "application/x-yaml")
	f.want(f.alice, "POST /", `{"client": "local", "tgt": "web1 and", "tgt_type": "compound", "fun": "test.ping"}`, 400, "column")
	f.want(f.alice, "POST /", `{"client": "local", "tgt": "web1", "fun": "state.apply", "test": true}`, 400, "put it in kwarg")
	f.want(f.alice, "POST /", `{"client": "local", "expect": 5, `+pingAll+`}`, 422, "5")
	f.want(f.alice, "POST /", `[{"client": "local", `+pingAll+`}, {"client": "runner", "fun": "no.such"}]`, 400, `no.such<.*>"completed": [{"web1": true, "web2": true}]`)

	token := f.want("", "POST /token", "{"+f.credentials("alice")+"}", 200, `"name": "alice", "eauth": "file", "token": "<(\w+)>"}]`)
	f.want("", "POST /run", `[{"client": "runner", "fun": "manage.up", "token": "`+token+`"}, {"client": "local", `+pingAll+", "+f.credentials("alice")+"}]",
		200, `{"return": [["web1", "web2"], {"web1": true, "web2": true}]}`)
}

func restResources(f *restFleet) {
	f.t.Helper()
	f.want("", "POST /login", "{"+f.credentials("nobody")+"}", 200, `"perms": {}`)
	f.want(f.alice, "GET /minions", "", 200, `{"return": [{"web1": {<.*>"role-of-web1"<.*>"role-of-web2"`)
	f.want(f.alice, "GET /minions/web9", "", 200, `{"return": [{}]}`)
	f.want(f.alice, "GET /stats", "", 200, `{"CherryPy Applications": {<.*>"Total Requests": <[1-9]>`)

	until := f.listen("", "?token="+f.alice)
	jid := f.want(f.alice, "POST /minions", `[{"tgt": "web1", "fun": "test.ping"}]`, 202, `"minions": ["web1"]}], "_links": {"jobs": [{"href": "/jobs/<(\d+)>"}]}}`)
	until("tag: salt/job/" + jid + "/ret/web1")
	f.want(f.alice, "GET /jobs/"+jid, "", 200, `{"info": [{"jid": "`+jid+`", "Function": "test.ping"<.*>"User": "alice"<.*>"return": [{"web1": true}]}`)
	f.want(f.alice, "GET /jobs/", "", 200, `"`+jid+`": {"Function": "test.ping"`)
	f.want(f.alice, "GET /jobs?count=1", "", 200, `{"return": [{"`+jid+`": {<[^}]*>}}]`)
	f.want(f.alice, "GET /jobs/20200101000000000000", "", 200, `no job with this jid<.*>"return": [{}]`)

	f.want(f.alice, "POST /hook/ci/done", `{"a": 1}`, 200, `{"success": true}`, "X-Build", "7", "Cookie", "session_id="+f.alice, "Authorization", "Basic hidden")
	heard := until(`data: {"tag": "salt/netapi/hook/ci/done", "data": {"body": "{\"a\": 1}", "post": {"a": 1}, "headers": {<.*>"X-Build": "7"`)
	if strings.Contains(heard, f.alice) || strings.Contains(heard, "hidden") {
		f.t.Errorf("a secret is in an event: %s", heard)
	}
	f.want(f.alice, "POST /hook/a%0Adata:", `{}`, 400, "control characters")
	f.want(f.alice, "POST /hook", `"`+strings.Repeat("x", 600<<10)+`"`, 413, "limit")
	f.want(f.alice, "GET /events?after=soon", "", 400, "after: got")
	f.listen(f.alice, "?after=oldest&tagmatch=salt/netapi/*")(`id: <\d+>`)
}

func restKeys(f *restFleet) {
	f.t.Helper()
	until := f.listen(f.alice, "")
	archive := tar.NewReader(f.open("", "POST /keys", `{"mid": "db1", `+f.credentials("alice")+"}").Body)
	files := map[string][]byte{}
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		files[header.Name], _ = io.ReadAll(archive)
	}
	minion := f.addMinion("db1")
	state := filepath.Join(minion.Dir, "var/lib/brine/minion")
	must(f.t, errors.Join(os.MkdirAll(state, 0o700), os.WriteFile(filepath.Join(state, "minion.pem"), files["minion.pem"], 0o600)))
	f.want(f.alice, "GET /keys", "", 200, `{"return": {"minions": ["db1", "web1", "web2"], "minions_pre": []`)
	f.run(`"client": "local", "tgt": "role:*web1", "tgt_type": "grain", "fun": "test.ping"`, `[{"web1": true}], "notices": ["<.*>db1`)
	f.want(f.alice, "POST /keys", `{"mid": "db1"}`, 409, "force")
	f.want(f.alice, "POST /keys", `{"mid": "../x"}`, 422, "id_")
	must(f.t, errors.Join(minion.Start(), f.AwaitConnected(f.patient(), "db1"), minion.Stop()))

	finger := f.want(f.alice, "GET /keys/db1", "", 200, `{"return": {"minions": {"db1": "<([0-9a-f:]{95})>"}}}`)
	jid := f.run(`"client": "wheel", "fun": "key.gen_accept", "id_": "db1", "force": true`, `"jid": "<(\d+)>"<.*>"priv": "-----BEGIN PRIVATE`)
	if f.want(f.alice, "GET /keys/db1", "", 200, `"db1": "<([0-9a-f:]{95})>"`) == finger {
		f.t.Error("force left the old key")
	}
	if kept := until(`"tag": "salt/wheel/`+jid+`/ret"`) + f.want(f.alice, "GET /jobs/"+jid, "", 200, "<.*>"); strings.Contains(kept, "PRIVATE") {
		f.t.Errorf("the master has a private key: %s", kept)
	}
	f.run(`"client": "wheel", "fun": "key.delete", "match": "db1"`, `"return": {}, "success": true`)
	f.want(f.alice, "GET /keys/db1", "", 200, `{"return": {}}`)
}

// client runs a program that users have, and checks what it prints against a restPattern, with white space squeezed.
func (f *restFleet) client(pattern, program string, args ...string) {
	f.t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		f.t.Log("skipped:", err)
		return
	}
	command := exec.CommandContext(f.patient(), program, args...)
	command.Dir, command.Env = f.Dir, []string{"HOME=" + f.Dir, "SALTAPI_URL=" + f.api.URL, "SALTAPI_USER=alice", "SALTAPI_PASS=" + f.api.Password, "SALTAPI_EAUTH=file"}
	out, err := command.CombinedOutput()
	if err != nil || !restPattern(pattern).MatchString(strings.Join(strings.Fields(string(out)), " ")) {
		f.t.Errorf("%s %q: %v\ngot  %s\nwant %s", program, args, err, out, pattern)
	}
}

func restPepper(f *restFleet) {
	f.t.Helper()
	for words, pattern := range map[string]string{
		"* test.ping":                    `[ { "web1": true, "web2": true } ]`,
		"-G role:*web2 test.echo hello":  `[ { "web2": "hello" } ]`,
		"--batch 1 * test.ping":          `[ { "web1": true }, { "web2": true } ]`,
		"--client runner manage.up web1": `[ [ "web1" ] ]`,
		"--client wheel key.list_all":    `"minions": [ "web1", "web2" ]`,
		"--run-uri -L web1 test.ping":    `[ { "web1": true } ]`,
	} {
		f.client(pattern, "salt-pepper", strings.Fields(words)...)
	}
}

func restCurl(f *restFleet) {
	f.t.Helper()
	curl := func(pattern, path string, args ...string) {
		f.client(pattern, "curl", append([]string{"-sS", "-b", "jar", "-c", "jar", f.api.URL + path}, args...)...)
	}
	curl(`HttpOnly; SameSite=Strict<.*>"perms": [".*"`, "/login", "-i", "-d", "username=alice", "-d", "password="+f.api.Password, "-d", "eauth=file")
	curl(`[{"web1": true}]`, "/", "-d", "client=local", "-d", "tgt=web1", "-d", "fun=test.ping")
	curl("role-of-web1", "/minions/web1")
	curl("Your token has been cleared", "/logout", "-X", "POST")
	curl("No permission", "/minions")
}

// F03: an edit counts for the very next call.
func restNodegroups(f *restFleet) {
	f.t.Helper()
	const ping = `"client": "local", "tgt": "front", "tgt_type": "nodegroup", "fun": "test.ping"`
	f.write("master.d/groups.conf", "nodegroups: {front: web1}")
	f.run(ping, `[{"web1": true}]`)
	f.write("master.d/groups.conf", "nodegroups: {front: 'L@web1,web2'}")
	f.run(ping, `[{"web1": true, "web2": true}]`)
	f.write("master.d/secret.conf", "sharedsecret: hunter2")
	for _, shown := range []string{`"nodegroups": {"front": "L@web1,web2"}`, `"sharedsecret": "**********"`} {
		f.run(`"client": "wheel", "fun": "config.values"`, shown)
	}
	if regexp.MustCompile(`minion disconnected.*web`).MatchString(f.Master.Log()) {
		f.t.Errorf("a minion was disconnected:\n%s", f.Master.Log())
	}
}

func restAbsentMinions(f *restFleet) {
	f.t.Helper()
	const absent = `"Minion did not return. `
	must(f.t, f.Minion("web2").Stop())
	must(f.t, f.Await(f.patient(), func(out string) bool { return strings.Contains(out, "web2") }, "salt-run", "manage.not_alived"))
	f.run(`"client": "local", "tgt": "web1,web2,web9", "tgt_type": "list", "fun": "test.ping"`, `{"web1": true, "web2": `+absent+`[Not connected]", "web9": `+absent+`[No such minion`)
	f.run(`"client": "local", "tgt": "web2", "fun": "test.ping", "full_return": true`, `"retcode": 1<.*>"out": "no_return", "outcome": "not connected"`)
	f.want(f.alice, "POST /", `{"client": "local", `+pingAll+"}", 200, `[{"web1": true, "web2": false}], "notices": ["web2: not connected"]`, "Origin", f.api.URL)
	f.run(`"client": "local", "tgt": "web1", "fun": "test.sleep", "arg": [600], "deadline": 0.05`, `{"web1": `+absent+`[Still running]`)
}

func TestRESTOutlastsItsMasterAndItsListeners(t *testing.T) {
	t.Parallel()
	f := newRESTFleet(t, data.MapOf("webhook_disable_auth", true), nil)
	until := f.listen(f.alice, "?tagmatch=salt/(job|netapi)/.*")
	stalled := f.open(f.alice, "GET /events", "") // It is never read.
	for range 12 {                                // More than the buffers between the master and that client hold.
		f.want("", "POST /hook/large", `"`+strings.Repeat("x", 400<<10)+`"`, 200, "success")
		until("tag: salt/netapi/hook/large")
	}

	var calls sync.WaitGroup
	for client, pattern := range map[string]string{
		"local":       `"web1": "Minion did not return. [No response]\nThe master stopped<.*>"web2": "Minion did not return. [No response]`,
		"local_batch": `{"web1": "Minion did not return. [Still running]<.*>{"web2": "Minion did not return. [Waiting]`,
	} {
		began := filepath.Join(f.Dir, client)
		calls.Go(func() {
			f.run(`"client": "`+client+`", "tgt": "*", "fun": "cmd.run", "arg": ["touch `+began+`; sleep 600"]`, pattern)
		})
		must(t, f.Await(f.patient(), func(string) bool { _, err := os.Stat(began); return err == nil }, "salt-key", "-L"))
	}
	f.run(`"client": "local", `+pingAll, `[{"web1": true, "web2": true}]`) // By its end, the master has answered those two.
	f.Master.Kill()
	calls.Wait()
	f.want(f.alice, "GET /keys", "", 503, "")
	must(t, f.StartMaster(f.patient()))
	f.want(f.alice, "GET /keys", "", 200, "web1")
	f.want("", "POST /hook/again", "", 200, "success")
	until("tag: salt/netapi/hook/again")
	must(t, errors.Join(stalled.Body.Close(), f.api.Daemon.Stop()))
	until("<^$>")
}
