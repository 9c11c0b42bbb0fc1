package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// markup is an id, a grain, an event and a return. It would be an element if it were not kept as text.
const markup = `<img src=x onerror=alert(1)>`

// A consoleFleet is a master with salt-api. alice may do anything, and bob may ping web*.
type consoleFleet struct {
	*sandbox.Fleet
	t   *testing.T
	web *sandbox.Console
}

func newConsoleMaster(t *testing.T, extra *data.Map) *consoleFleet {
	t.Helper()
	dependOnSources(t)
	dir := t.TempDir()
	web, err := sandbox.NewConsole(dir, data.MapOf("alice", sandbox.AllRights(), "bob", data.ListOf(data.MapOf("web*", data.ListOf("test.ping")))))
	must(t, err)
	settings := masterSettings()
	settings.Update(web.Settings)
	settings.Set("file_roots", data.MapOf("base", data.ListOf(dir)))
	settings.Update(extra)
	fleet, err := sandbox.New(dir, bin, settings)
	must(t, err)
	t.Cleanup(fleet.Close)
	must(t, fleet.StartMaster(t.Context()))
	must(t, web.Start(t.Context(), fleet))
	return &consoleFleet{Fleet: fleet, t: t, web: web}
}

// newConsoleFleet adds web1, web2, db1 and a minion whose id is markup.
func newConsoleFleet(t *testing.T) *consoleFleet {
	t.Helper()
	f := newConsoleMaster(t, data.MapOf("auto_accept", false))
	roles := map[string]string{"web1": "web", "web2": "web", "db1": "db", markup: "odd"}
	for id, role := range roles {
		f.offer(id, data.MapOf("role", role, "motto", markup, markup, data.ListOf(1, 2), "os", markup))
	}
	f.await(`(?s)img.*db1.*web1.*web2`, "salt-key", "-l", "unaccepted")
	f.run("salt-key", "-A", "-y")
	f.await(`(?s)img.*db1.*web1.*web2`, "salt-run", "manage.alived")
	return f
}

func (f *consoleFleet) offer(id string, grains *data.Map) {
	f.t.Helper()
	minion, err := f.AddMinion(strings.Replace(id, markup, "odd", 1), data.MapOf("id", id, "grains", grains))
	must(f.t, err)
	must(f.t, minion.Start())
}

func (f *consoleFleet) run(name string, args ...string) string {
	f.t.Helper()
	out, err := f.Command(f.t.Context(), name, args...).CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s %v: %v\n%s", name, args, err, out)
	}
	return string(out)
}

func (f *consoleFleet) await(pattern, name string, args ...string) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	must(f.t, f.Await(ctx, regexp.MustCompile(pattern).MatchString, name, args...))
}

func (f *consoleFleet) write(name, content string) string {
	f.t.Helper()
	path := filepath.Join(f.Dir, name)
	must(f.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// jobsOf counts the recorded jobs of a function.
func (f *consoleFleet) jobsOf(function string) int {
	f.t.Helper()
	return strings.Count(f.run("salt-run", "jobs.list_jobs", "search_function="+function, "--out=json"), `"Function"`)
}

// want makes a request, a POST if it has a body, checks the reply against a pattern, and returns the pattern's last group.
func (f *consoleFleet) want(token, path, body string, status int, pattern string) string {
	f.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(f.t.Context(), method, f.web.URL+path, strings.NewReader(body))
	must(f.t, err)
	request.Header.Set("X-Auth-Token", token)
	response, err := http.DefaultClient.Do(request)
	must(f.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	must(f.t, err)
	found := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(string(reply))
	if response.StatusCode != status || found == nil {
		f.t.Errorf("%s %s %s gave %d %.600s\nwant %d %s", method, path, body, response.StatusCode, reply, status, pattern)
		return ""
	}
	return found[len(found)-1]
}

func (f *consoleFleet) token(user string) string {
	f.t.Helper()
	return f.want("", "/login", fmt.Sprintf(`{"username": %q, "password": %q, "eauth": "file"}`, user, f.web.Password), 200, `"token": "(\w+)"`)
}
