package cp_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newMinion works in a temporary folder, so that the paths in results are short.
func newMinion(t *testing.T) *fntest.Env {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for name, content := range map[string]string{
		"base/top.sls": "top", "base/web/init.sls": "", "base/web/conf/a.txt": "a", "base/web/conf/b.j2": "{% include 'top.sls' %} {{ grains.id }} {{ n }}",
		"base/webs.sls": "{{ nothing.here }}", "dev/top.sls": "dev",
	} {
		must(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o600)))
	}
	must(t, errors.Join(os.Mkdir("base/web/conf/empty", 0o755), os.Mkdir("out", 0o755), os.Symlink("top.sls", "base/link")))
	env := fntest.New(cp.Register)
	env.OptsMap, env.GrainsMap = data.MapOf("cachedir", "cache"), data.MapOf("id", "top")
	env.Source = files.NewRoots([]config.FileEnv{{Name: "dev", Dirs: []string{dir + "/dev"}}, {Name: "base", Dirs: []string{dir + "/base"}}}, config.FileRules{})
	return env
}

func holds(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); string(got) != want || err != nil {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func TestAnswersAreSalts(t *testing.T) {
	env := newMinion(t)
	for _, c := range [][3]string{
		{"envs", "", "[base, dev]"},
		{"list_master", "base, web", "[web/conf/a.txt, web/conf/b.j2, web/init.sls, webs.sls]"},
		{"list_master", "nowhere", "[]"},
		{"list_master_dirs", "base, web/c", "[web/conf, web/conf/empty]"},
		{"list_master_symlinks", "", "{link: top.sls}"},
		{"list_states", "", "[top, web, webs]"},
		{"hash_file", "salt://web/conf/a.txt", fmt.Sprintf("{hsum: %x, hash_type: sha256}", sha256.Sum256([]byte("a")))},
		{"hash_file", "salt://web/conf/a.txt, '**': {hash_type: md5}", "{hsum: 0cc175b9c0f1b6a831c399e269772661, hash_type: md5}"},
		{"hash_file", "salt://no", "''"},
		{"hash_file", "no/such", "{}"},
		{"stat_file", "salt://top.sls", "'0600'"},
		{"stat_file", "salt://top.sls, base, false", "33152"},
		{"stat_file", "salt://no", "null"},
		{"get_file", "salt://no, out/x", "''"},
		{"get_file", "salt://top.sls, new/x", "false"},
		{"get_file", "salt://top.sls, new/x, dev, true", "new/x"},
		{"get_file", "'salt://{{ grains.id }}.sls', out, '**': {template: jinja}", "out/top.sls"},
		{"get_dir", "salt://web/conf/, out", "[out/conf/a.txt, out/conf/b.j2, out/conf/empty]"},
		{"get_dir", "'salt://?saltenv=dev', all", "[all/top.sls]"},
		{"get_file_str", "'salt://top.sls?saltenv=dev'", "dev"},
		{"get_file_str", "salt://no", "false"},
		{"get_url", "salt://top.sls, null", "top"},
		{"get_url", "salt://top.sls", "cache/files/base/top.sls"},
		{"get_url", "file:///some/where, out/x", "/some/where"},
		{"get_template", "salt://web/conf/b.j2, out/b, '**': {n: 7}", "out/b"},
		{"get_template", "salt://no, out/b", "''"},
		{"is_cached", "salt://web/init.sls", "''"},
		{"cache_files", "'salt://web/init.sls,salt://no'", "[cache/files/base/web/init.sls, false]"},
		{"is_cached", "salt://web/init.sls", "cache/files/base/web/init.sls"},
		{"cache_dir", "salt://web, base, true, 'E@conf', '*.j2'", "[cache/files/base/web/conf/a.txt, cache/files/base/web/conf/empty]"},
		{"cache_master", "dev", "[cache/files/dev/top.sls]"},
		{"cache_local_file", "out/b", "cache/localfiles/out/b"},
		{"list_minion", "dev", "[cache/files/dev/top.sls, cache/localfiles/out/b]"},
		{"push", "/no/master", "false"},
	} {
		env.Expect(t, "cp."+c[0], c[1], c[2])
	}
	holds(t, "new/x", "dev")
	holds(t, "out/conf/a.txt", "a")
	holds(t, "out/b", "top top 7")
	env.ExpectError(t, "cp.get_template", "salt://webs.sls, out/b", "webs.sls")
	env.ExpectError(t, "cp.get_file", "top.sls, out", "Unsupported path")
	env.ExpectError(t, "cp.get_url", "top.sls", "not absolute")
	env.ExpectError(t, "cp.get_url", "ftp://127.0.0.1/x", "want a salt, http")
	env.ExpectError(t, "cp.cache_file", "salt://../dev/top.sls", "refused")
	env.ExpectError(t, "cp.cache_file", "salt://top.sls, ..", "refused")
}

func TestADestinationKeepsWhatItIs(t *testing.T) {
	env := newMinion(t)
	must(t, errors.Join(os.WriteFile("old", []byte("old"), 0o600), os.Chmod("old", 0o750), os.Symlink("old", "link"), syscall.Mkfifo("pipe", 0o600)))
	env.Expect(t, "cp.get_file", "salt://top.sls, link", "link")
	holds(t, "old", "top")
	if info, _ := os.Stat("old"); info.Mode() != fs.FileMode(0o750) {
		t.Errorf("the mode is %v", info.Mode())
	}
	env.ExpectError(t, "cp.get_file", "salt://top.sls, pipe", "not a regular file")
}

func TestDownloadsAreVerifiedAndKeptApart(t *testing.T) {
	env := newMinion(t)
	var requests atomic.Int32
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/no" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, r.RequestURI)
	}))
	site.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0)
	site.StartTLS()
	defer site.Close()
	for _, call := range []string{"get_url URL", "get_url URL, null", "get_file_str URL", "cache_file URL", "get_template URL, out"} {
		name, args, _ := strings.Cut(strings.ReplaceAll(call, "URL", site.URL), " ")
		env.ExpectError(t, "cp."+name, args, "unknown authority")
	}

	args := func(uri, hash string) string { return fmt.Sprintf("%q, base, %q, false", site.URL+uri, hash) }
	cached := map[string]string{}
	for _, uri := range []string{"/a/x", "/b/x", "/x?v", "/x-v", "/../../x"} {
		got, err := env.Call(t, "cp.cache_file", args(uri, ""))
		must(t, err)
		if cached[uri] = data.Str(got.Value); !strings.HasPrefix(cached[uri], "cache/extrn_files/base/") {
			t.Errorf("%s is cached at %s", uri, cached[uri])
		}
	}
	requests.Store(0)
	for uri, name := range cached {
		holds(t, name, uri)
		env.Expect(t, "cp.cache_file", args(uri, fmt.Sprintf("sha256=%x", sha256.Sum256([]byte(uri)))), name)
	}
	if requests.Load() > 0 {
		t.Error("a copy with the right hash was fetched again")
	}
	env.ExpectError(t, "cp.cache_file", args("/a/x", strings.Repeat("0", 64)), "source_hash is")
	env.ExpectError(t, "cp.cache_file", args("/a/x", "nonsense"), "want a hash")
	env.ExpectError(t, "cp.cache_file", args("/no", ""), "HTTP 404")
	holds(t, cached["/a/x"], "/a/x")
}
