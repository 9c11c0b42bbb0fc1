package builtin

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// S12: each function has its program replaced by one that only records. Arguments before the name follow a colon.
func TestANameIsOneOperandOrIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for program, functions := range map[string]string{
		"useradd": "user.add", "groupadd": "group.add", "modprobe": "kmod.load", "crontab": "cron.raw_cron",
		"update-alternatives": "alternatives.display alternatives.auto", "npm": "npm.install npm.uninstall", "gem": "gem.install gem.uninstall",
		"git": "git.clone:.", "ping": "network.ping", "gzip": "archive.gzip", "gunzip": "archive.gunzip",
	} {
		for function := range strings.FieldsSeq(functions) {
			t.Run(function, func(t *testing.T) {
				stub := tooltest.Install(t, program, "")
				call := func(name string) (calls [][]string) {
					before := len(stub.Calls(t))
					env := newMinion(t)
					words := append(strings.Split(function, ":"), name)
					_, _ = env.Registry.Call(t.Context(), env, words[0], fn.Args{Positional: data.ListOf(words[1:]...).Items}) // Only what it starts counts.
					return stub.Calls(t)[before:]
				}
				if len(call("root")) == 0 && len(call("marker")) == 0 {
					t.Fatalf("it does not start %s, so nothing is shown", program)
				}
				for _, name := range []string{"marker;$(echo)|'x'>y", "--marker"} {
					for _, args := range call(name) {
						at := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "marker") })
						if at >= 0 && (!strings.HasSuffix(args[at], name) || args[at][0] == '-' && args[at] == name && !slices.Contains(args[:at], "--")) {
							t.Errorf("%q gave %s %q", name, program, args)
						}
					}
				}
			})
		}
	}
}

// S19
func TestNothingIsFetchedFromAnUntrustedServer(t *testing.T) {
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	site.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0)
	site.StartTLS()
	defer site.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "old"), []byte("text\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("URL", site.URL, "DIR", dir, "HASH", strings.Repeat("a", 64))
	for _, call := range []string{
		`cp.get_url URL/a, DIR/new`,
		`http.query URL/a`,
		`cmd.script URL/a`,
		`archive.list URL/a.tar`,
		`state.single file.managed, DIR/new, "**": {source: URL/a, source_hash: HASH}`,
		`state.single file.managed, DIR/new, "**": {source: URL/a, skip_verify: true}`,
		`state.single file.managed, DIR/new, "**": {source: URL/a, use_etag: true}`,
		`state.single file.managed, DIR/new, "**": {source: URL/a, source_hash: URL/sums}`,
		`state.single file.append, DIR/old, "**": {source: URL/a, source_hash: HASH}`,
		`state.single file.blockreplace, DIR/old, "**": {source: URL/a, source_hash: HASH}`,
		`state.single file.cached, URL/a, "**": {source_hash: HASH}`,
		`state.single archive.extracted, DIR/out, "**": {source: URL/a.tar, source_hash: HASH}`,
		`state.single http.query, URL/a, "**": {status: 200}`,
	} {
		function, arguments, _ := strings.Cut(fill.Replace(call), " ")
		if result, err := newMinion(t).Call(t, function, arguments); !strings.Contains(fmt.Sprint(data.Repr(result.Value), err), "unknown authority") {
			t.Errorf("%s: got %s, %v", call, data.Repr(result.Value), err)
		}
	}
}

// S19: whatever else fetches does so with the one client.
func TestOnlyKnownFilesMakeClientsOrSkipVerification(t *testing.T) {
	pattern := regexp.MustCompile(`InsecureSkipVerify|InsecureIgnoreHostKey|StrictHostKeyChecking|sslVerify|http\.(Client\{|DefaultClient|Get\(|Post\(|Head\()`)
	var found []string
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			var source []byte
			if source, err = os.ReadFile(filepath.Join("..", path)); pattern.Match(source) {
				found = append(found, path)
			}
		}
		return err
	})
	want := []string{"engine/fetch/fetch.go", "fleet/cluster/tls.go", "fleet/consul/client.go", "fleet/link/identity.go", "fleet/master/eauth/ldapsettings.go"}
	if err != nil || !slices.Equal(found, want) {
		t.Errorf("got %v, %v; want %v", found, err, want)
	}
}

// alone is a master with no pillar and no settings.
type alone struct{ fn.Fleet }

func (alone) StateOptions(context.Context) (*data.Map, error) { return &data.Map{}, nil }

func (alone) RenderPillar(context.Context, fn.PillarRequest) (*data.Map, error) {
	return &data.Map{}, nil
}

func newMinion(t *testing.T) *fntest.Env {
	dir := t.TempDir()
	return &fntest.Env{
		Registry: Modules(), Master: alone{}, OptsMap: data.MapOf("cachedir", dir, "state_dir", dir, "id", "web1"),
		GrainsMap: data.MapOf("kernel", "Linux", "os_family", "Debian"), Source: files.NewRoots(nil, config.FileRules{}),
	}
}
