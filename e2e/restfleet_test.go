package e2e

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A restFleet is a master, salt-api, and the minions web1 and web2. The user alice may do
// everything, bob may only ping web1, and nobody has only a password.
type restFleet struct {
	*sandbox.Fleet
	api   *sandbox.Console
	t     *testing.T
	alice string // her token
}

func restClients() []string {
	return []string{"local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"}
}

// newRESTFleet takes more settings for rest_cherrypy, and files for the master's folder, by name.
func newRESTFleet(t *testing.T, section *data.Map, files map[string]string) *restFleet {
	t.Helper()
	return newRESTFleetOf(t, bin, section, files)
}

// newRESTFleetOf is newRESTFleet with another folder of programs.
func newRESTFleetOf(t *testing.T, programs string, section *data.Map, files map[string]string) *restFleet {
	t.Helper()
	dependOnSources(t)
	dir := t.TempDir()
	api, err := sandbox.NewConsole(dir, data.MapOf("alice", sandbox.AllRights(), "bob", data.ListOf(data.MapOf("web1", data.ListOf("test.ping"))), "nobody", &data.List{}))
	must(t, err)
	api.Settings.Value("rest_cherrypy").(*data.Map).Update(section)
	logins, _ := data.Lookup(api.Settings, "external_auth:file", ":")
	logins.(*data.Map).Delete("nobody")
	settings := masterSettings()
	settings.Update(api.Settings)
	settings.Update(data.MapOf("netapi_enable_clients", data.ListOf(restClients()...), "log_level", "debug",
		"pillar_roots", data.MapOf("base", data.ListOf(filepath.Join(dir, "master", "pillar")))))
	fleet, err := sandbox.New(dir, programs, settings)
	must(t, err)
	t.Cleanup(fleet.Close)
	f := &restFleet{Fleet: fleet, api: api, t: t}
	for name, text := range files {
		f.write(name, text)
	}
	must(t, errors.Join(api.Start(f.patient(), fleet), fleet.StartMaster(f.patient())))
	for _, id := range []string{"web1", "web2"} {
		must(t, f.addMinion(id).Start())
	}
	must(t, fleet.AwaitConnected(f.patient(), "web1", "web2"))
	f.alice = f.login("alice")
	return f
}

func (f *restFleet) patient() context.Context {
	ctx, cancel := context.WithTimeout(f.t.Context(), 2*patience)
	f.t.Cleanup(cancel)
	return ctx
}

func (f *restFleet) write(name, text string) {
	must(f.t, writeFile(filepath.Join(f.Master.Dir, name), text))
}

func (f *restFleet) addMinion(id string) *sandbox.Daemon {
	minion, err := f.AddMinion(id, data.MapOf("stop_grace", 0, "acceptance_wait_time", 0.2, "grains", data.MapOf("role", "role-of-"+id)))
	must(f.t, err)
	return minion
}

func (f *restFleet) credentials(user string) string {
	return `"eauth": "file", "username": "` + user + `", "password": "` + f.api.Password + `"`
}

func (f *restFleet) login(user string) string {
	f.t.Helper()
	return f.want("", "POST /login", "{"+f.credentials(user)+"}", 200, `"token": "<(\w+)>"`)
}

// A restReply is closed when the test ends.
type restReply struct {
	StatusCode int
	Body       io.ReadCloser
}

// open sends a request such as "GET /". headers alternate names and values.
func (f *restFleet) open(token, line, body string, headers ...string) restReply {
	f.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(f.patient(), method, f.api.URL+path, strings.NewReader(body))
	must(f.t, err)
	headers = append([]string{"X-Auth-Token", token, "Content-Type", "application/json"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	must(f.t, err)
	f.t.Cleanup(func() { _ = reply.Body.Close() })
	return restReply{reply.StatusCode, reply.Body}
}

// restPattern is literal, except for regexes between < and >.
func restPattern(pattern string) *regexp.Regexp {
	parts := strings.Split(strings.ReplaceAll(pattern, ">", "<"), "<")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = regexp.QuoteMeta(parts[i])
	}
	return regexp.MustCompile("(?s)" + strings.Join(parts, ""))
}

// want checks the reply to a request against a restPattern, and returns the pattern's last group.
func (f *restFleet) want(token, line, body string, status int, pattern string, headers ...string) string {
	f.t.Helper()
	reply, what := f.open(token, line, body, headers...), line+" "+body
	text, err := io.ReadAll(reply.Body)
	must(f.t, err)
	groups := restPattern(pattern).FindStringSubmatch(string(text))
	if reply.StatusCode != status || groups == nil {
		f.t.Errorf("%.300s:\ngot  %d %.1000s\nwant %d %s", what, reply.StatusCode, text, status, pattern)
		return ""
	}
	return groups[len(groups)-1]
}

// run posts one command as alice.
func (f *restFleet) run(fields, pattern string) string {
	f.t.Helper()
	return f.want(f.alice, "POST /", "{"+fields+"}", 200, pattern)
}

// listen opens the event stream. What it returns reads up to a line that fits a restPattern, and returns all that it read.
func (f *restFleet) listen(token, query string) (until func(pattern string) string) {
	lines := bufio.NewReader(f.open(token, "GET /events"+query, "").Body)
	return func(pattern string) (read string) {
		f.t.Helper()
		for wanted := restPattern(pattern); ; {
			line, err := lines.ReadString('\n')
			if read += line; wanted.MatchString(line) || (pattern == "<^$>" && errors.Is(err, io.EOF)) {
				return read
			} else if err != nil {
				f.t.Fatalf("no event fits %s: %v, after %.3000s", pattern, err, read)
			}
		}
	}
}
