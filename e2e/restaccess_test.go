package e2e

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/brine-fleet/brine/e2e/browser"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestRESTRefusesWhoeverLacksTheRight(t *testing.T) {
	t.Parallel()
	f := newRESTFleet(t, nil, nil)
	for _, part := range []func(*restFleet){restRefusals, restOthersJobs, restEndedTokens} {
		part(f)
	}
}

// S08: every route and every client kind, with a missing, a wrong and an under-privileged token.
func restRefusals(f *restFleet) {
	f.t.Helper()
	until, bob, nobody := f.listen(f.alice, ""), f.login("bob"), f.login("nobody")
	wrong, jobs := strings.Repeat("0", len(bob)), f.want(f.alice, "GET /jobs", "", 200, "<.*>")
	touch := `"tgt": "*", "fun": "cmd.run", "arg": ["touch ` + f.Dir + `/ran"]`
	for _, client := range restClients() {
		family, _, _ := strings.Cut(client, "_")
		command := `"client": "` + client + `", ` + map[string]string{
			"local": touch, "runner": `"fun": "event.send", "tag": "forbidden"`, "wheel": `"fun": "key.delete", "match": "web2"`,
		}[family]
		for _, token := range []string{"", wrong, bob, nobody} {
			f.want(token, "POST /", "{"+command+"}", 401, "")
			f.want(f.alice, "POST /run", `{"token": "`+token+`", `+command+"}", 401, "")
		}
		f.want("", "POST /run", "{"+f.credentials("bob")+", "+command+"}", 401, "")
	}
	f.want("", "POST /run", `[{"token": "`+f.alice+`", "client": "local", `+touch+`}, {"client": "local", "eauth": "file", "username": "eve", "password": "x", `+touch+"}]", 401, "")
	f.want(bob, "POST /", `{"client": "local", `+pingAll+"}", 401, "")
	f.want(wrong, "GET /keys", "", 401, "", "Cookie", "session_id="+f.alice)
	f.want("", "GET /keys?token="+f.alice, "", 401, "")

	// The description lists the routes, so a new one is tried too.
	document, err := data.ParseJSON([]byte(f.want("", "GET /openapi.json", "", 200, "<.*>")))
	must(f.t, err)
	const key = `{"id": "web2", "fingerprint": "00"}`
	bodies := map[string]string{
		"POST /": `{"client": "local", ` + touch + "}", "POST /minions": "{" + touch + "}", "POST /keys": `{"mid": "db1"}`, "POST /hook/{tag}": "{}",
		"POST /brine/preview": `{"tgt": "*"}`, "POST /brine/explain": `{"tgt": "*", "id": "web1"}`, "POST /brine/jobs": `{"confirmed": ["web1", "web2"], ` + pingAll + "}",
		"POST /brine/keys/accept": key, "POST /brine/keys/reject": key,
	}
	var open []string
	for path, operations := range document.(*data.Map).Value("paths").(*data.Map).All() {
		for method, operation := range operations.(*data.Map).All() {
			route := strings.ToUpper(data.Str(method)) + " " + data.Str(path)
			line := strings.NewReplacer("{id}", "web2", "{jid}", "20200101000000000000", "{tag}", "forbidden", "/brine/minion", "/brine/minion?id=web1").Replace(route)
			if security, given := data.Step(operation, "security"); given && !data.Truthy(security) && route != "POST /keys" {
				open = append(open, route)
				continue
			}
			f.want("", line, bodies[route], 401, "")
			f.want(wrong, line, bodies[route], 401, "")
			switch {
			case slices.Contains([]string{"POST /logout", "GET /stats", "GET /brine/session"}, route): // Any login will do.
			case strings.Contains(route, "/brine/"):
				f.want(nobody, line, bodies[route], 403, "")
			default:
				f.want(nobody, line, bodies[route], 401, "")
			}
		}
	}
	slices.Sort(open)
	if got := strings.Join(open, ", "); got != "GET /, GET /app/{page}, GET /brine/eauth, GET /console/{file}, GET /login, GET /openapi.json, "+
		"GET /static/{file}, POST /login, POST /run, POST /token" {
		f.t.Errorf("these need no login: %s", got)
	}

	f.want(f.alice, "GET /jobs", "", 200, jobs)
	f.want(f.alice, "GET /keys", "", 200, `"minions": ["web1", "web2"]`)
	f.want(f.alice, "POST /hook/end", "", 200, "")
	heard := until("tag: salt/netapi/hook/end")
	for _, trace := range []string{"tag: forbidden", "hook/forbidden", "tag: salt/job/", bob, nobody, wrong, f.api.Password} {
		if strings.Contains(heard, trace) {
			f.t.Errorf("%q is in the events:\n%s", trace, heard)
		}
	}
	if _, err := os.Stat(f.Dir + "/ran"); err == nil {
		f.t.Error("a refused job ran")
	}
}

// S11: a user who is limited to web1 sees nothing of a job on web2.
func restOthersJobs(f *restFleet) {
	f.t.Helper()
	bob := f.login("bob")
	until := f.listen(bob, "")
	jid := f.run(`"client": "local", "tgt": "web2", "fun": "test.echo", "arg": ["classified"], "full_return": true`, `"jid": "<(\d+)>"`)
	f.want(bob, "POST /", `{"client": "local", "tgt": "web1", "fun": "test.ping"}`, 200, `[{"web1": true}]`)
	read := []byte(until("tag: salt/job/<.*>/ret/web1"))
	for _, path := range []string{"/jobs", "/jobs/" + jid} {
		text, _ := io.ReadAll(f.open(bob, "GET "+path, "").Body)
		read = append(read, text...)
	}
	if seen := string(read); strings.Contains(seen, "classified") || strings.Contains(seen, "web2") {
		f.t.Errorf("bob saw:\n%s", seen)
	}
}

// S14: a token that has ended opens nothing, and ends the streams that it opened.
func restEndedTokens(f *restFleet) {
	f.t.Helper()
	brief := f.want("", "POST /login", `{"token_expire": 0.001, "service": "other", `+f.credentials("alice")+"}", 200, `"token": "<(\w+)>"`)
	token := f.login("alice")
	until := f.listen(token, "")
	f.want(token, "POST /logout", "", 200, "cleared")
	f.want(token, "GET /keys", "", 401, "")
	f.want(brief, "GET /keys", "", 401, "")
	f.want(f.alice, "POST /hook/later", "", 200, "")
	if heard := until("<^$>"); strings.Contains(heard, "later") {
		f.t.Errorf("after a logout: %s", heard)
	}
}

// Another port of the same host is the hard case, since SameSite does not hold the cookie back from it.
func TestAnotherSiteCannotMakeABrowserRunAJob(t *testing.T) {
	t.Parallel()
	tab := newBrowser(t)
	f := newRESTFleet(t, nil, nil)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html><body>another site") }))
	defer other.Close()
	const ping = `JSON.stringify({client: "local", tgt: "web1", fun: "test.ping"})`
	eval := func(script string) string {
		text, err := browser.Eval[string](tab, "(async api => {"+script+"})("+strconv.Quote(f.api.URL)+")")
		must(t, err)
		return text
	}
	must(t, tab.Do(chromedp.Navigate(f.api.URL+"/login")))
	own := eval(`await fetch("/login", {method: "POST", body: JSON.stringify({` + f.credentials("alice") + `})});
		return (await fetch("/", {method: "POST", body: ` + ping + `})).text()`)
	if !strings.Contains(own, `{"web1": true}`) {
		t.Fatalf("its own page got %s", own)
	}
	jobs := f.want(f.alice, "GET /jobs", "", 200, "<.*>")

	must(t, tab.Do(chromedp.Navigate(other.URL)))
	eval(`const quiet = {credentials: "include", mode: "no-cors", referrerPolicy: "no-referrer"};
		await Promise.allSettled([
			fetch(api + "/", {...quiet, method: "POST", body: ` + ping + `}),
			fetch(api + "/minions", {...quiet, method: "POST", body: ` + ping + `}),
			fetch(api + "/minions", quiet),
			fetch(api + "/", {credentials: "include", method: "POST", headers: {"X-Auth-Token": " "}, body: ` + ping + `}),
		]);
		document.body.innerHTML = '<form method=post action="' + api + '/"><input name=client value=local><input name=tgt value=web1><input name=fun value=test.ping></form>';
		setTimeout(() => document.forms[0].submit());
		return ""`)
	must(t, tab.Await(`document.body.innerText.includes("cors_origin")`))
	f.want(f.alice, "GET /jobs", "", 200, jobs)
}

func TestSaltAPINeedsNoRightsOfItsOwn(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can change user")
	}
	f := newRESTFleet(t, nil, nil)
	must(t, errors.Join(f.api.Daemon.Stop(), os.Chmod(filepath.Dir(f.Dir), 0o755), f.api.Daemon.Start("-u", "nobody")))
	must(t, f.Await(f.patient(), func(string) bool { return strings.Count(f.api.Daemon.Log(), "the api is ready") == 2 }, "salt-key", "-L"))
	f.run(`"client": "local", `+pingAll, `[{"web1": true, "web2": true}]`)
	must(t, errors.Join(f.Master.Stop(), f.StartMaster(f.patient()))) // It refuses folders that another user has taken.
	f.want(f.alice, "GET /keys", "", 200, "web1")
}
