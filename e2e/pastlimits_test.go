package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Each function here sends input past a limit of n. See limits().

func passFileSize(f *cappedFleet, n int) {
	f.refuses(inMiB(n), "", "call", "file.read", f.hollow("it.sls", n+1))
	f.refuses(inMiB(n), "", "call", "state.apply", "it")
}

func passConfigSize(f *cappedFleet, n int) {
	f.hollow("grains", n+1)
	f.refuses(inMiB(n), "", "call", "grains.get", "role")
}

func passConfigFiles(f *cappedFleet, n int) {
	f.put("minion.d/first.conf", "include: [../0, ../0]")
	for level := range 40 {
		f.put(strconv.Itoa(level), fmt.Sprintf("include: ['%d', '%[1]d']", level+1))
	}
	f.refuses(n, "", "call", "test.ping")
}

func passRosterSize(f *cappedFleet, n int) {
	f.refuses(inMiB(n), "", "brine", "match", "--roster", f.hollow("roster", n+1), "*")
}

func passEditSize(f *cappedFleet, n int) {
	f.refuses(inMiB(n), "", "call", "state.single", "file.replace", f.hollow("text", n+1), "pattern=a", "repl=b")
}

// passListing has each of many links lead to the same folder.
func passListing(f *cappedFleet, n int) {
	for i := range int(math.Sqrt(float64(n))) + 2 {
		f.put(fmt.Sprint("folder/", i), "")
		must(f.t, os.Symlink("folder", filepath.Join(f.local, fmt.Sprint("link", i))))
	}
	f.refuses(n, "", "call", "cp.list_master")
}

// repeatedArchive has batches of empty members of one name. Each batch is a gzip stream of its own, so one is compressed.
func (f *cappedFleet) repeatedArchive(name string, batch, batches int) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	members := tar.NewWriter(zipped)
	for range batch {
		must(f.t, members.WriteHeader(&tar.Header{Name: name}))
	}
	must(f.t, errors.Join(members.Flush(), zipped.Close()))
	return f.put("bomb.tar.gz", strings.Repeat(packed.String(), batches))
}

func passArchiveMembers(f *cappedFleet, n int) {
	f.refuses(n, "", "call", "archive.list", f.repeatedArchive("a", 1000, n/1000+1))
}

func passArchiveNames(f *cappedFleet, n int) {
	const length = 1 << 19
	f.refuses(inMiB(n), "", "call", "archive.list", f.repeatedArchive(strings.Repeat("a", length), 1, n/length+1))
}

// rendering returns the command that renders a text as an SLS file.
func (f *cappedFleet) rendering(text string) []string {
	f.put("it.sls", text)
	return []string{"call", "--out=quiet", "slsutil.renderer", "salt://it.sls"}
}

func (f *cappedFleet) refusesSLS(figure any, text string) {
	f.t.Helper()
	f.put("it.sls", text)
	f.refuses(figure, "", "call", "state.show_sls", "it")
}

func passValueDepth(f *cappedFleet, n int) {
	nested := strings.Repeat("[", n+2) + strings.Repeat("]", n+2)
	f.refusesSLS(n, nested)
	f.refusesSLS(n, "#!json\n"+nested)
	f.refusesSLS(n, strings.Repeat("[", 1_000_000))
	f.want(f.alice, "POST /", nested, 400, strconv.Itoa(n))
}

func passSeparators(f *cappedFleet, n int) { f.refusesSLS(n, "["+strings.Repeat("0,", n)+"0]") }

func passAliases(f *cappedFleet, n int) {
	text := []byte("a0: &a0 [x, x]\n")
	for level := range 60 {
		text = fmt.Appendf(text, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", level+1, level)
	}
	f.refusesSLS(n, string(text))
}

func passRepairs(f *cappedFleet, n int) {
	const slip = "- 'a'#comment\n"
	f.takes(f.rendering(strings.Repeat(slip, n))...)
	f.refusesSLS(fmt.Sprint("it.sls, line ", n+1), strings.Repeat(slip, n+1))
}

func passValueCount(f *cappedFleet, n int) {
	f.refuses(n, "", "salt", "web1", "slsutil.renderer", "default_renderer=json", f.put("zeros", "["+strings.Repeat("0,", n)+"0]"))
}

func passIDLength(f *cappedFleet, n int) {
	f.takes("call", "--id", strings.Repeat("a", n), "test.ping")
	f.refuses(n, "", "call", "--id", strings.Repeat("a", n+1), "test.ping")
}

// largeArgument calls a function with a last argument that is too large.
func largeArgument(call ...string) func(*cappedFleet, int) {
	return func(f *cappedFleet, n int) {
		figure := fmt.Sprint(n>>10, " KiB")
		if n%(1<<20) == 0 {
			figure = inMiB(n)
		}
		f.refuses(figure, strings.Repeat("x", n), append([]string{"salt", "web1", "--args-stdin"}, call...)...)
	}
}

func passPillarSize(f *cappedFleet, n int) {
	f.write("pillar/top.sls", "base: {web1: [big]}")
	defer f.write("pillar/top.sls", "")
	f.write("pillar/big.sls", "text: &text "+strings.Repeat("x", 1<<20)+"\nagain: ["+strings.Repeat("*text, ", n>>20)+"]")
	f.refuses(inMiB(n), "", "salt", "web1", "pillar.items")
}

func passPillarDepth(f *cappedFleet, n int) {
	f.write("pillar/top.sls", "base: {web1: [again]}")
	defer f.write("pillar/top.sls", "")
	f.write("pillar/again.sls", "again: {{ salt.saltutil.runner('pillar.show_pillar', minion='web1') }}")
	if f.refuses("again.sls:1", "", "salt-run", "pillar.show_pillar", "web1"); !strings.Contains(f.Master.Log(), fmt.Sprint("pillar, more than ", n)) {
		f.t.Error("the master's log does not name the limit")
	}
}

func passMineNames(f *cappedFleet, n int) {
	names := []byte("f")
	for i := range n {
		names = fmt.Append(names, ",f", i)
	}
	f.refuses(n, "", "salt", "web1", "mine.get", "*", string(names))
}

func passPeerAnswer(f *cappedFleet, n int) {
	f.refuses(inMiB(n), "", "salt", "web1", "publish.publish", "*", "file.read", "timeout=60", f.put("half", strings.Repeat("x", n/2+1)))
}

func passReturnSize(f *cappedFleet, n int) {
	f.refuses(inMiB(n), "", "salt", "web1", "slsutil.renderer", "default_renderer=yaml",
		f.put("copies", "text: &text "+strings.Repeat("x", 1<<20)+"\nagain: ["+strings.Repeat("*text, ", n>>20)+"]"))
}

func passOutput(f *cappedFleet, n int) {
	f.refuses(inMiB(n), "", "salt", "web1", "cmd.run", "cat /dev/zero")
}

func passHTTPBody(f *cappedFleet, n int) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 2*n)) // The client hangs up.
	}))
	defer server.Close()
	if output, _ := f.attempt("", "call", "http.query", server.URL); !strings.Contains(output, fmt.Sprint("larger than ", n)) { // As in Salt, its error is a value.
		f.t.Errorf("got %.300s", output)
	}
}

func passNetwork(f *cappedFleet, n int) {
	network := fmt.Sprint("10.0.0.0/", 32-bits.Len(uint(n)))
	f.refuses(n, "", "call", "netaddress.list_cidr_ips", network)
	f.refusesSLS(n, "{{ '"+network+"'|network_hosts }}")
}

func passRunnerDepth(f *cappedFleet, n int) {
	f.write("salt/again.sls", "again: {salt.runner: [{name: state.orchestrate}, {mods: again}]}")
	f.refuses(fmt.Sprint(n, " deep"), "", "salt-run", "state.orchestrate", "again", "--out=json", "--out-indent=-1")
}

func passBackground(f *cappedFleet, n int) {
	const waiter = `{"client": "runner_async", "fun": "salt.cmd", "arg": ["test.sleep", 600]}`
	f.want(f.alice, "POST /", "["+strings.Repeat(waiter+",", n-1)+waiter+"]", 200, "jid")
	f.refuses(n, "", "salt-run", "--async", "manage.up")
}

// longTarget repeats a unit once too often. It goes by REST, since a command's words are limited by the kernel.
func longTarget(kind, start, unit, end string, figure func(int) string) func(*cappedFleet, int) {
	return func(f *cappedFleet, n int) {
		body := `{"client": "local", "fun": "test.ping", "tgt_type": "` + kind + `", "tgt": "` + start + strings.Repeat(unit, n+1) + end + `"}`
		f.want(f.alice, "POST /", body, 400, "than "+figure(n))
	}
}

// template renders a text in which PAST stands for one more than the limit.
func template(text string, figure func(int) string) func(*cappedFleet, int) {
	return func(f *cappedFleet, n int) {
		f.refusesSLS(" "+figure(n), strings.ReplaceAll(text, "PAST", strconv.Itoa(n+1)))
	}
}

func passRegexTime(f *cappedFleet, n int) {
	f.refusesSLS(fmt.Sprint(n, "s"), "{{ ('a' * 99 ~ '!')|regex_search('^(a|aa)+$') }}")
}

func passTagDepth(f *cappedFleet, n int) { f.refusesSLS(n, strings.Repeat("{% if 1 %}", 100*n)) }

func passIncludeDepth(f *cappedFleet, n int) {
	for _, tree := range []string{"", "pillar/"} {
		for i := range n + 1 {
			f.put(fmt.Sprintf("%ss%d.sls", tree, i), fmt.Sprintf("include: [s%d]", i+1))
		}
		f.put(fmt.Sprintf("%ss%d.sls", tree, n+1), "")
	}
	f.takes("call", "state.show_sls", "s1")
	f.refuses(fmt.Sprint(n, " deep"), "", "call", "state.show_sls", "s0")
	f.put("pillar/top.sls", "base: {'*': [s1]}")
	f.takes("call", "pillar.items")
	f.put("pillar/top.sls", "base: {'*': [s0]}")
	f.refuses(fmt.Sprint(n, " deep"), "", "call", "pillar.items")
}

func passTies(f *cappedFleet, n int) {
	f.put("later.sls", "{% for i in range(20000) %}\nlater{{ i }}: test.nop{% endfor %}")
	f.put("it.sls", "include: [later]{% for i in range(20000) %}\nfirst{{ i }}: {test.nop: [require_in: [sls: later]]}{% endfor %}")
	f.refuses(n, "", "call", "state.apply", "it")
}

// python calls a custom module that returns an expression, in which PAST stands for one more than the limit.
func python(expression string, figure func(int) string) func(*cappedFleet, int) {
	return func(f *cappedFleet, n int) {
		if _, err := exec.LookPath("python3"); err != nil {
			f.t.Skip("it needs python3")
		}
		f.put("modules/it.py", "def run():\n    return "+strings.ReplaceAll(expression, "PAST", strconv.Itoa(n+1)))
		f.refuses("than "+figure(n), "", "call", "it.run")
	}
}

func passTagLength(f *cappedFleet, n int) {
	f.takes("salt", "web1", "event.send", strings.Repeat("t", n))
	f.refuses(n, "", "salt", "web1", "event.send", strings.Repeat("t", n+1))
}

func passEventSize(f *cappedFleet, n int) {
	f.refuses(fmt.Sprint(n>>10, " KiB"), "text="+strings.Repeat("x", n), "salt", "web1", "--args-stdin", "event.send", "large")
}

func passReactions(f *cappedFleet, n int) {
	f.write("salt/many.sls", fmt.Sprintf("{%% for i in range(%d) %%}\nr{{ i }}: {runner.manage.up: []}{%% endfor %%}", n+1))
	f.takes("salt", "web1", "event.send", "many")
	f.listen(f.alice, "?after=oldest&tagmatch=*react*")(fmt.Sprint("more than ", n, " reactions"))
}

func passHeaders(f *cappedFleet, n int) {
	const slack = 8 << 10 // Go's server reads ahead.
	f.want("", "GET /", "", 200, "Welcome", "X-Long", strings.Repeat("x", n-slack))
	if status := f.open("", "GET /", "", "X-Long", strings.Repeat("x", n+slack)).StatusCode; status != http.StatusRequestHeaderFieldsTooLarge {
		f.t.Errorf("got %d", status)
	}
}

func passFormFields(f *cappedFleet, n int) {
	f.want("", "POST /login", strings.Repeat("a=b&", n+1), 400, strconv.Itoa(n), "Content-Type", "application/x-www-form-urlencoded")
}

func passCommands(f *cappedFleet, n int) {
	f.want(f.alice, "POST /", "["+strings.Repeat("{},", n)+"{}]", 400, fmt.Sprint("to ", n))
}

func passPassword(f *cappedFleet, n int) {
	longest := strings.Repeat("p", n)
	f.write("../passwords", "alice:"+f.api.Password+"\nlong:"+longest+"\nlonger:p"+longest)
	f.want("", "POST /login", `{"eauth": "file", "username": "long", "password": "`+longest+`"}`, 200, "token")
	f.want("", "POST /login", `{"eauth": "file", "username": "longer", "password": "p`+longest+`"}`, 401, "")
}

func passFailedLogins(f *cappedFleet, n int) {
	failures := 0
	for failures < 2*n && f.open("", "POST /login", `{"eauth": "file", "username": "bob", "password": "wrong"}`).StatusCode == http.StatusUnauthorized {
		failures++
	}
	if failures < n || failures == 2*n { // On a slow host, some are forgiven meanwhile.
		f.t.Errorf("%d logins failed before one was refused", failures)
	}
	f.want("", "POST /login", "{"+f.credentials("bob")+"}", 429, "too many logins have failed")
}
