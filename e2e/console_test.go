package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/brine-fleet/brine/e2e/browser"
)

// slash is the key for a page's first box. chromedp types the character even though the page has taken the key.
const slash = "/" + kb.Backspace

// A visit is one user at the console. It uses only the keyboard.
type visit struct {
	*consoleFleet
	tab *browser.Tab
}

func TestTheConsoleInABrowser(t *testing.T) {
	t.Parallel()
	v := &visit{tab: newBrowser(t), consoleFleet: newConsoleFleet(t)}
	v.open()
	// Each step goes on from where the last one ended.
	for _, step := range []struct {
		name string
		take func()
	}{
		{"login", v.logIn}, {"fleet", v.fleet}, {"target", v.target}, {"confirmation", v.confirmation}, {"states", v.states}, {"rollout", v.rollout},
		{"history", v.history}, {"run again", v.runAgain}, {"keys", v.keys}, {"events", v.events}, {"other origin", v.otherOrigin}, {"few rights", v.fewRights}, {"lost server", v.lostServer},
	} {
		if !t.Run(step.name, func(t *testing.T) { v.t = t; step.take() }) {
			return
		}
	}
}

func (v *visit) open() {
	must(v.t, v.tab.Do(chromedp.Navigate(v.web.URL+"/console")))
	v.until(`window.faults = [], ["error", "unhandledrejection", "securitypolicyviolation"].map((kind) => addEventListener(kind, (e) => faults.push(kind + (e.message ?? e.reason))))`)
}

func (v *visit) until(expression string) {
	v.t.Helper()
	must(v.t, v.tab.Await(expression))
}

func (v *visit) press(keys ...string) {
	v.t.Helper()
	must(v.t, v.tab.Do(chromedp.KeyEvent(strings.Join(keys, ""))))
}

// see waits for an element that has each of some texts.
func (v *visit) see(selector string, texts ...string) {
	v.t.Helper()
	tests := []string{"e.checkVisibility()"}
	for _, text := range texts {
		tests = append(tests, fmt.Sprintf("e.textContent.includes(%q)", text))
	}
	v.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => %s)", selector, strings.Join(tests, " && ")))
}

// tabTo presses Tab until an element with some text has the focus.
func (v *visit) tabTo(selector, text string) {
	v.t.Helper()
	v.see(selector, text)
	for range 60 {
		there, err := browser.Eval[bool](v.tab, fmt.Sprintf("document.activeElement.matches(%q) && document.activeElement.textContent.includes(%q)", selector, text))
		if must(v.t, err); there {
			return
		}
		v.press(kb.Tab)
	}
	v.t.Fatalf("Tab never reaches %s %s", selector, text)
}

func (v *visit) push(label string) {
	v.t.Helper()
	v.tabTo("button", label)
	v.press(kb.Enter)
}

// agree answers a question with the button that follows Cancel.
func (v *visit) agree(question string) {
	v.t.Helper()
	v.see("dialog h2", question)
	v.press(kb.Tab, kb.Enter)
}

func (v *visit) goTo(key, title string) {
	v.t.Helper()
	v.press(kb.Escape, key)
	v.see("h1", title)
}

// check fails if markup has become an element, or a script has failed. With SCREENSHOTS set
// to a folder, it saves the page there: wide and light, and narrow and dark.
func (v *visit) check(name string) {
	v.t.Helper()
	faults, err := browser.Eval[string](v.tab, `[...faults, ...[...document.querySelectorAll("[onerror]")].map((e) => e.outerHTML)].join()`)
	if must(v.t, err); faults != "" {
		v.t.Fatalf("on the page %s: %s", name, faults)
	}
	dir := os.Getenv("SCREENSHOTS")
	if dir == "" {
		return
	}
	for i, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(v.tab.Context, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		must(v.t, err)
		must(v.t, v.tab.Do(chromedp.EmulateViewport([]int64{390, 1200}[i], 720)))
		must(v.t, v.tab.Screenshot(filepath.Join(dir, name+"-"+scheme+".png")))
	}
}

func (v *visit) logIn() {
	v.see("[name=username]:focus")
	v.press("alice\twrong\r")
	v.see(".problem", "The name or the password is wrong")
	v.check("login")
	v.press(v.web.Password, kb.Enter)
	v.see("header", "alice")
	v.until(`document.cookie === ""`)
}

func (v *visit) fleet() {
	v.see("[name=connected]", "4")
	v.see(".row", markup)
	v.Minion("db1").Kill()
	v.see(".row:has(.absent)", "db1")
	v.check("fleet")
	v.press(slash, "web2")
	v.see("[name=all]", "1")
	v.press(kb.ArrowDown, kb.Enter)
	v.see("h1", "web2")
	v.see(".grains div", "motto", markup)
	v.see(".grains dt", markup)
	v.check("minion")
	v.goTo("2", "Topology")
	v.see(".picture", markup, "3 of 4 connected")
	v.check("topology")
}

func (v *visit) target() {
	v.run("salt-run", "cache.clear_grains", "db1")
	v.goTo("3", "Run a job")
	v.press(slash, "G@role:web and")
	v.see(".remarks .problem", "column")
	v.press(" *")
	v.see("[name=match]", "2")
	v.push("Unknown1")
	v.tabTo(".list", "db1")
	v.press(kb.Enter)
	v.see(".explanation", "db1", "unknown", "G@role:web")
	v.check("target")
	v.push("Others")
	v.tabTo(".list", markup)
	v.press(kb.Enter)
	v.see(".explanation", markup, "odd")
}

func (v *visit) confirmation() {
	v.tabTo("[name=fun]", "")
	v.press("test.echo\t'", markup, "'", kb.Enter)
	v.see("dialog", "Run on 2 minions?", "web1", "web2")
	v.run("salt", "<img*", "grains.setval", "role", "web")
	v.agree("Run on 2 minions?")
	v.see("dialog", "Nothing was sent", "Run on 3 minions?", markup)
	if sent := v.jobsOf("test.echo"); sent != 0 {
		v.t.Fatalf("%d jobs were sent to a minion that was not confirmed", sent)
	}
	v.check("confirmation")
	v.agree("Run on 3 minions?")
	v.see(".tally", "Finished", "3 succeeded")
	v.see(".group:only-child pre", markup)
	v.check("results")
}

func (v *visit) states() {
	motd := v.write("motd", "hello\nold\n")
	v.write("motd.sls", fmt.Sprintf("motd:\n  file.managed:\n    - name: %s\n    - contents: [hello, '%s']\nfine: test.succeed_without_changes\n"+
		"{%% if grains.id == 'web2' %%}broken: test.fail_without_changes{%% endif %%}\n", motd, markup))
	v.goTo("3", "Run a job")
	v.press(slash, "*\t\tstate.apply\tmotd test=True", kb.Enter)
	v.agree("Run on 4 minions?")
	v.see(".tally", "Finished", "2 succeeded", "1 not connected", "1 failed")
	v.see(".group", "2 minions", "would change")
	v.see(".removed", "-old")
	v.see(".added", "+"+markup)
	v.check("states")
	v.push("Run again where it failed")
	v.until(`document.querySelector("[name=tgt]")?.value === "web2,db1" && document.querySelector("[name=args]").value === "motd test=true"`)
}

func (v *visit) rollout() {
	script := v.write("wait", "echo begun; until [ -e $0.go ]; do sleep 0.05; done")
	v.goTo("3", "Run a job")
	v.until(`document.querySelector("[name=tgt]").value === ""`)
	v.press(slash, "web*\t\tcmd.run\t'sh ", script, "'\t\r\t1", kb.Enter)
	v.agree("Run on 2 minions?")
	v.see(".tally", "1 running", "1 waiting")
	v.see(".output", "begun")
	v.check("rollout")
	v.push("Stop the rollout")
	v.agree("Stop the rollout?")
	v.see(".tally", "1 not started")
	v.write("wait.go", "")
	v.see(".tally", "Finished", "1 succeeded", "1 not started")
}

func (v *visit) history() {
	v.goTo("4", "Jobs")
	v.see(".row", "test.echo", markup, "alice")
	v.check("jobs")
	v.press(slash, "test.echo")
	v.until(`document.querySelectorAll(".rows .row").length === 1`)
	v.press(kb.ArrowDown, kb.Enter)
	v.see(".facts", "G@role:web and *", "alice")
	v.see(".group", "3 minions", markup)
}

// runAgain writes a job's arguments out as a line, which must be read back as the same values.
func (v *visit) runAgain() {
	const arguments = `["007", "1", 1, 9007199254740993, "yes", true, null, "", "a: b", "it's #1", "two\nlines", "[x", "\\ \"", {"k": [1, "2"]}]`
	token := v.token("alice")
	job := `{"client": "local", "full_return": true, "tgt": "web1", "fun": "test.arg_clean", "kwarg": {"k": "12"}, "arg": ` + arguments + `}`
	first := v.want(token, "/", job, 200, `"jid": "(\d+)"`)
	v.until(`location.hash = "#/job?jid=` + first + `"`)
	v.see("h1", "test.arg_clean")
	v.push("Run again")
	v.push("Review and run")
	v.agree("Run on 1 minion?")
	v.see(".tally", "Finished")
	listed := v.want(token, "/brine/jobs?fun=test.arg_clean", "", 200, ".*")
	if both := regexp.MustCompile(`"arg": (.*?), "tgt"`).FindAllStringSubmatch(listed, -1); len(both) != 2 || both[0][1] != both[1][1] {
		v.t.Errorf("the two jobs differ: %s", listed)
	}
}

func (v *visit) keys() {
	v.goTo("5", "Keys")
	v.offer("new"+markup, nil)
	v.offer("stranger", nil)
	v.await(`(?s)new.*stranger`, "salt-key", "-l", "unaccepted")
	fields := strings.Fields(v.run("salt-key", "-f", "stranger"))
	v.see(".key", "stranger", fields[len(fields)-1])
	v.check("keys")
	v.push("Accept")
	v.agree("Accept new" + markup)
	v.see("[name=pending]", "1")
	v.tabTo(".key button", "Reject")
	v.press(kb.Enter)
	v.agree("Reject stranger")
	v.see("[name=rejected]", "1")
	v.await("new<img", "salt-key", "-l", "accepted")
	v.await("stranger", "salt-key", "-l", "rejected")
}

func (v *visit) events() {
	v.goTo("6", "Events")
	v.press(slash, "myco/")
	v.see(".list", "Listening")
	v.run("salt", "web1", "event.send", "myco/"+markup, "said="+markup)
	v.see(".row", "myco/"+markup)
	v.press(kb.ArrowDown, kb.Enter)
	v.see(".detail pre", "said: "+markup)
	v.check("events")
}

// otherOrigin is on the same host, so the browser sends it the cookie whatever SameSite says.
func (v *visit) otherOrigin() {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><body>other") }))
	defer other.Close()
	const job = `{"tgt": "web1", "fun": "test.true", "confirmed": ["web1"]}`
	must(v.t, v.tab.Do(chromedp.Navigate(other.URL)))
	_, err := browser.Eval[bool](v.tab, fmt.Sprintf(`Promise.allSettled([["/brine/jobs", %q], ["/", '{"client": "local", "tgt": "web1", "fun": "test.true"}']].flatMap(([path, body]) => [
		fetch(%q + path, {method: "POST", body, credentials: "include", mode: "no-cors"}).then((reply) => reply.text()),
		fetch(%[2]q + path, {method: "POST", body, credentials: "include", headers: {"Content-Type": "application/json", "X-Auth-Token": ""}}),
	])).then(() => true)`, job, v.web.URL))
	must(v.t, err)
	v.until(fmt.Sprintf(`document.body.innerHTML = '<form method=post action=%s/brine/jobs><input name=tgt value=web1><input name=fun value=test.true>'+
		'<input name=confirmed value=web1><input name=confirmed value=web2></form>', setTimeout(() => document.forms[0].submit())`, v.web.URL))
	v.see("body", "not for one of this server's own pages")

	// A link may fill the form in, and no more. The same request from the console's own page does run.
	v.open()
	v.until(`location.hash = "#/run?tgt=web1&fun=test.true"`)
	v.see("[name=match]", "1")
	if sent := v.jobsOf("test.true"); sent != 0 {
		v.t.Fatalf("another origin ran %d jobs", sent)
	}
	v.until(fmt.Sprintf(`fetch("/brine/jobs", {method: "POST", body: %q})`, job))
	v.await("test.true", "salt-run", "jobs.list_jobs")
}

func (v *visit) fewRights() {
	v.push("Log out")
	v.see("[name=username]:focus")
	v.press("bob\t", v.web.Password, kb.Enter)
	v.see("header", "bob")
	v.goTo("1", "Fleet")
	v.see("[name=all]", "2")
	v.goTo("5", "Keys")
	v.see(".problem", "You lack the right")
	v.goTo("3", "Run a job")
	v.press(slash, "web1\t\ttest.true", kb.Enter)
	v.agree("Run on 1 minion?")
	v.see("form .problem", "You lack the right")
	v.check("refusal")
}

func (v *visit) lostServer() {
	v.goTo("1", "Fleet")
	v.web.Daemon.Kill()
	v.see(".banner", "Lost the server")
	v.see(".row:has(.unsure)", "web1")
	v.check("lost")
	must(v.t, v.web.Start(v.t.Context(), v.Fleet))
	v.see(".row:has(.good)", "web1")
	v.Master.Kill()
	v.see(".banner", "Lost the master")
	must(v.t, v.StartMaster(v.t.Context()))
	v.until(`!document.querySelector(".banner").textContent`)
	v.until(`fetch("/logout", {method: "POST"})`)
	v.see(".login", "Your login has ended")
}
