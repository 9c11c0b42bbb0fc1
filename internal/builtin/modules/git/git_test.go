package git

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A workshop is a home with a repository called up, which has one commit.
type workshop struct {
	*fntest.Env
	t    *testing.T
	home string
}

func newWorkshop(t *testing.T) workshop {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	w := workshop{fntest.New(Register), t, t.TempDir()}
	t.Setenv("HOME", w.home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	w.write(".gitconfig", "[user]\nname=t\nemail=t@example.com\n[init]\ndefaultBranch=main\n")
	w.do("git.init", "up")
	w.commit("up", "a")
	return w
}

func (w workshop) write(name, content string) {
	w.t.Helper()
	if err := os.WriteFile(filepath.Join(w.home, name), []byte(content), 0o600); err != nil {
		w.t.Fatal(err)
	}
}

func (w workshop) do(name, arguments string) data.Value {
	w.t.Helper()
	result, err := w.Call(w.t, name, arguments)
	if err != nil {
		w.t.Fatalf("%s %s: %v", name, arguments, err)
	}
	return result.Value
}

func (w workshop) commit(repo, file string) {
	w.t.Helper()
	w.write(repo+"/"+file, file)
	w.do("git.add", repo+", "+file)
	w.do("git.commit", repo+", add "+file)
}

func TestWorkTravelsBetweenRepositories(t *testing.T) {
	w := newWorkshop(t)
	w.Expect(t, "git.clone", "down, up", "true")
	old := w.do("git.revision", "up, HEAD, true")
	w.commit("up", "b")
	w.do("git.tag", "up, v1, HEAD, first")
	w.do("git.branch", "up, dev")
	w.Expect(t, "git.fetch", "down", fmt.Sprintf("{updated branches: {main: {old: '%s', new: '%s'}}, new branches: [dev], new tags: [v1]}",
		old, w.do("git.revision", "up, HEAD, true")))
	w.Expect(t, "git.merge_base", `down, "HEAD,v1", "**": {is_ancestor: true}`, "true")
	w.Expect(t, "git.merge_base", `down, [v1, HEAD], "**": {is_ancestor: true}`, "false")
	w.do("git.pull", "down, --ff-only")
	w.Expect(t, "git.describe", "down", "v1")
	w.Expect(t, "git.list_tags", "down", "[v1]")

	w.do("git.checkout", `down, "**": {opts: -b work}`)
	w.Expect(t, "git.current_branch", "down", "work")
	w.commit("down", "c")
	w.do("git.push", "down, origin, work")
	w.Expect(t, "git.list_branches", "up", "[dev, main, work]")
	w.Expect(t, "git.ls_remote", "down, origin, work", fmt.Sprintf("{refs/heads/work: '%s'}", w.do("git.revision", "down")))
	w.do("git.archive", "down, out.tar")
	if archive, _ := os.ReadFile(filepath.Join(w.home, "out.tar")); !strings.Contains(string(archive), "down/c") {
		t.Error("the archive lacks down/c")
	}
	w.ExpectError(t, "git.checkout", "down, --orphan", "must not start with a dash")
	w.ExpectError(t, "git.revision", "down, nothing", "git rev-parse exited with status 128")
}

func TestStatusFollowsTheWorkTree(t *testing.T) {
	w := newWorkshop(t)
	w.commit("up", "b")
	w.write("up/a", "changed")
	w.write("up/with space", "")
	w.do("git.rm", "up, b")
	w.Expect(t, "git.status", "up", "{modified: [a], deleted: [b], untracked: [with space]}")
	if diff := data.Str(w.do("git.diff", `up, HEAD, "**": {paths: a}`)); !strings.Contains(diff, "+changed") || strings.Contains(diff, "a/b") {
		t.Errorf("diff: %s", diff)
	}
	w.do("git.stash", "up")
	w.Expect(t, "git.status", "up", "{untracked: [with space]}")
	w.do("git.stash", "up, pop")
	w.do("git.reset", "up, --hard")
	w.Expect(t, "git.status", "up", "{untracked: [with space]}")
}

func TestConfigurationAndRemotes(t *testing.T) {
	w := newWorkshop(t)
	w.Expect(t, "git.config_get", "a.b, up", "null")
	w.Expect(t, "git.config_set", `a.b, "two\nlines", "**": {cwd: up}`, `["two\nlines"]`)
	w.Expect(t, "git.config_set", `a.b, -x, "**": {cwd: up, add: true}`, `["two\nlines", -x]`)
	w.Expect(t, "git.config_get_regexp", "^a, ^-, up", "{a.b: [-x]}")
	w.ExpectError(t, "git.config_unset", "a.b, null, up", "several")
	w.Expect(t, "git.config_unset", `a.b, null, up, "**": {all: true}`, "true")
	w.ExpectError(t, "git.config_unset", "a.b, null, up", "no such value")
	w.ExpectError(t, "git.config_get", "a.b", "name a repository")

	w.Expect(t, "git.remote_set", `up, /one, "**": {push_url: /two}`, "{fetch: /one, push: /two}")
	w.Expect(t, "git.remote_set", "up, /three", "{fetch: /three, push: /three}")
	w.ExpectError(t, "git.remote_set", "up, 'https://u:p@localhost/r'", "not stored")
}

func TestPasswordsReachOnlyTheServer(t *testing.T) {
	w := newWorkshop(t)
	const password = `s3cret'$x@`
	program, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + w.home, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "ann" || given != password {
			reply.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			reply.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(reply, r)
	}))
	defer server.Close()
	w.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	t.Setenv("GIT_SSL_CAINFO", filepath.Join(w.home, "ca.pem"))
	t.Setenv("no_proxy", "*")
	t.Setenv("GIT_TRACE", filepath.Join(w.home, "trace")) // It has the arguments of git, and of all that git starts.
	w.do("git.config_set", `credential.helper, store, "**": {global: true}`)

	login := fmt.Sprintf(`"**": {https_user: ann, https_pass: %q}`, password)
	inURL := func(password string) string {
		return strings.Replace(server.URL, "//", "//ann:"+password+"@", 1) + "/up"
	}
	w.do("git.clone", fmt.Sprintf("one, %q, %s", server.URL+"/up", login))
	w.do("git.fetch", "one, "+login)
	w.do("git.clone", fmt.Sprintf("two, %q", inURL("s3cret%27$x%40")))
	if _, err := w.Call(t, "git.remote_refs", fmt.Sprintf("%q", inURL("s3cret-wrong"))); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a wrong password gave: %v", err)
	}
	w.ExpectError(t, "git.clone", "three, 'http://127.0.0.1:1/up', "+login, "only supported for HTTPS")
	for _, name := range []string{"trace", "one/.git/config", "two/.git/config", ".git-credentials"} {
		content, err := os.ReadFile(filepath.Join(w.home, name))
		if strings.Contains(string(content), "s3cret") || (err != nil && name != ".git-credentials") {
			t.Errorf("%s (%v):\n%s", name, err, content)
		}
	}
}
