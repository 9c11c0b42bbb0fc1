package pillar_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/modules/matchmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/pillarmod"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/pillar"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A site is a master's folder, written @ROOT@ in its files, with a compiler for it.
type site struct {
	*pillar.Compiler
	dir string
	cfg *config.Common
	log bytes.Buffer
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir string, files *data.Map) {
	t.Helper()
	for name, content := range files.All() {
		path := filepath.Join(dir, data.Str(name))
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(data.Str(content), "@ROOT@", dir)), 0o600))
	}
}

func openSite(t testing.TB, settings string, files *data.Map, custom pillar.Custom) (*site, error) {
	t.Helper()
	s := &site{dir: t.TempDir()}
	write(t, s.dir, files)
	write(t, s.dir, data.MapOf("etc/master", "root_dir: @ROOT@\npillar_roots: {base: [@ROOT@/p]}", "etc/master.d/test.conf", settings))
	master, err := config.LoadMaster(filepath.Join(s.dir, "etc"))
	if err != nil {
		return nil, err
	}
	s.cfg = &master.Common
	s.Compiler, err = pillar.NewCompiler(s.cfg, custom, slog.New(slog.NewTextHandler(&s.log, nil)))
	return s, err
}

func newSite(t testing.TB, settings string, files ...data.Value) *site {
	t.Helper()
	s, err := openSite(t, settings, data.MapOf(files...), echoPillar)
	must(t, err)
	return s
}

// echoPillar is two custom pillars: echo returns what it is given, and broken fails.
func echoPillar(_ context.Context, _ fn.Env, name string, before *data.Map, args fn.Args) (*data.Map, bool, error) {
	if name == "broken" {
		return nil, true, errors.New("cannot log in with s3cret")
	}
	return data.MapOf("before", data.ListOf(before.Keys()...), "args", data.ListOf(args.Positional...), "kwargs", args.Keyword.Copy()), name == "echo", nil
}

// A minion fails the test if the compiler asks for the pillar that it is to compile.
type minion struct {
	*fntest.Env
	t      testing.TB
	grains *data.Map
}

func (m minion) Grains() *data.Map { return m.grains }
func (m minion) Opts() *data.Map   { return m.OptsMap }

func (m minion) Pillar(context.Context) (*data.Map, error) {
	m.t.Error("the compiler called Env.Pillar")
	return nil, errors.ErrUnsupported
}

func (s *site) minion(t testing.TB, id string) minion {
	env := fntest.New(pillarmod.Register, matchmod.Register)
	env.OptsMap = s.cfg.Opts.Copy()
	env.OptsMap.Set("id", id)
	return minion{env, t, data.MapOf("id", id, "role", "front", "ipv4", data.ListOf("10.0.0.1"))}
}

// expect compares as text, so that the order of keys counts.
func (s *site) expect(t *testing.T, id string, r fn.PillarRequest, want string) {
	t.Helper()
	got, err := s.Compile(t.Context(), s.minion(t, id), r)
	if wanted := data.Repr(fntest.Value(t, want)); err != nil || data.Repr(got) != wanted {
		t.Errorf("got %s, %v\nwant %s", data.Repr(got), err, wanted)
	}
}

func (s *site) expectError(t *testing.T, env fn.Env, r fn.PillarRequest, want string) {
	t.Helper()
	got, err := s.Compile(t.Context(), env, r)
	if err == nil || got != nil {
		t.Fatalf("got %s, %v; want only an error", data.Repr(got), err)
	}
	if brief := pillar.Brief(err); !strings.Contains(brief, want) || strings.Contains(brief+s.log.String(), "s3cret") {
		t.Errorf("got %q and the log %q; want %q, and no secret", brief, s.log.String(), want)
	}
}

func TestCases(t *testing.T) {
	text, err := os.ReadFile("testdata/cases.yaml")
	must(t, err)
	for name, value := range fntest.Map(t, string(text)).All() {
		c := value.(*data.Map)
		field := func(key string) string { text, _ := c.Value(key).(string); return text }
		t.Run(data.Str(name), func(t *testing.T) {
			files, _ := c.Value("files").(*data.Map)
			s, err := openSite(t, field("config"), files, echoPillar)
			if want := field("refused"); want != "" {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %q", err, want)
				}
				return
			}
			must(t, err)
			r := fn.PillarRequest{Saltenv: field("saltenv"), Pillarenv: field("pillarenv")}
			r.Override, _ = c.Value("override").(*data.Map)
			before := data.Repr(data.ListOf(r.Override.Copy(), s.cfg.Opts))
			for range 2 { // The second meets whatever the first has left behind.
				if c.Has("fails") {
					s.expectError(t, s.minion(t, "web1"), r, field("fails"))
				} else {
					s.expect(t, "web1", r, field("want"))
				}
			}
			if after := data.Repr(data.ListOf(r.Override.Copy(), s.cfg.Opts)); after != before {
				t.Errorf("the override or the options were changed, to %s", after)
			}
		})
	}
}

func TestUnknownGrainsFailOnlyWhatReadsThem(t *testing.T) {
	s := newSite(t, "", "p/top.sls", "base:\n  'db* and G@role:db': [a]\n  'web1 and not G@role:db': [a]", "p/a.sls", "a: 1")
	env := s.minion(t, "web1")
	env.grains = nil
	s.expectError(t, env, fn.PillarRequest{}, "top.sls:3: target 'web1 and not G@role:db': cannot tell")
}

func TestAClaimIsWarnedOfOnce(t *testing.T) {
	s := newSite(t, "nodegroups: {fronts: 'G@role:front', named: 'G@id:web*'}", "p/a.sls", "a: 1", "p/top.sls", `base:
  'G@id:web*': [a]
  'id:web.*': [match: grain_pcre, a]
  'N@named and N@named': [a]
  'G@role:back': [a]
  'web* and not G@role:back': [a]
  fronts: [match: nodegroup, a]
  'S@10.0.0.0/8': [a]`)
	var compiling sync.WaitGroup
	for i := range 4 {
		compiling.Go(func() { s.expect(t, fmt.Sprint("web", i), fn.PillarRequest{}, "a: 1") })
	}
	compiling.Wait()
	log := s.log.String()
	for _, want := range []string{"top.sls:6", "top.sls:7", "top.sls:8"} {
		if strings.Count(log, want) != 1 || strings.Count(log, "\n") != 3 {
			t.Errorf("want three warnings, one for %s; got:\n%s", want, log)
		}
	}
}

func TestAnIDIsOneOperandOrIsRefused(t *testing.T) {
	for _, source := range []string{`cmd_json: "printf '{\"got\": \"%b\"}' %s"`, `cmd_yaml: "echo 'got: %s'"`} {
		s := newSite(t, "ext_pillar: ["+source+"]")
		for _, id := range []string{"web-1.example.com", "wéb_1", "a@b:c"} {
			s.expect(t, id, fn.PillarRequest{}, "got: "+id)
		}
		for _, id := range []string{"-n", "a b", "a;b", "$(id)", "`id`", "a'b", `a"b`, "a*", "~", "@a", "a|b", "a=b", "%s"} {
			s.expectError(t, s.minion(t, id), fn.PillarRequest{}, "cannot be put in a command")
		}
	}
	newSite(t, `ext_pillar: [cmd_yaml: "echo 'a: 1'"]`).expect(t, "a b", fn.PillarRequest{}, "a: 1")
}

func TestFileTreeFollowsLinksOnlyWithinItsRoot(t *testing.T) {
	for follow, want := range map[bool]string{false: "{dir: {}, file: x}", true: "{dir: {f: x}, file: x}"} {
		s := newSite(t, fmt.Sprintf("ext_pillar: [file_tree: {root_dir: @ROOT@/t, follow_dir_links: %t}]", follow),
			"t/shared/f", "x", "t/hosts/other/f", "y", "outside", "s3cret")
		host := filepath.Join(s.dir, "t/hosts/web1")
		must(t, errors.Join(os.Mkdir(host, 0o700), os.Symlink("../../shared", host+"/dir"), os.Symlink("../../shared/f", host+"/file")))
		s.expect(t, "web1", fn.PillarRequest{}, want)
		s.expectError(t, s.minion(t, "../hosts/other"), fn.PillarRequest{}, "has a slash")
		must(t, os.Symlink("../../../outside", host+"/out"))
		s.expectError(t, s.minion(t, "web1"), fn.PillarRequest{}, "hosts/web1/out")
	}
}

func TestEditsAreSeenAtOnce(t *testing.T) {
	s := newSite(t, "")
	s.expect(t, "web1", fn.PillarRequest{}, "{}")
	write(t, s.dir, data.MapOf("p/top.sls", "base: {'*': ['a*']}", "p/a.sls", "a: 1"))
	s.expect(t, "web1", fn.PillarRequest{}, "a: 1")
	write(t, s.dir, data.MapOf("p/a.sls", "a: 2", "p/ab.sls", "b: 1"))
	s.expect(t, "web1", fn.PillarRequest{}, "{a: 2, b: 1}")
}

func TestPillarOptsAddsTheConfiguration(t *testing.T) {
	s := newSite(t, "{pillar_opts: true, site: ams}")
	got, err := s.Compile(t.Context(), s.minion(t, "web1"), fn.PillarRequest{})
	must(t, err)
	if site, _ := data.Lookup(got, "master:site", ":"); site != "ams" {
		t.Errorf("got %s", data.Repr(got))
	}
}

func TestTopIsShownMerged(t *testing.T) {
	s := newSite(t, "", "p/top.sls", "include: [more]\nbase: {a: [order: 2, x], b: [y, match: glob]}", "p/more.sls", "base: {c: [z]}")
	got, err := s.Top(t.Context(), s.minion(t, "web1"), fn.PillarRequest{})
	if want := "{'base': {'b': [{'match': 'glob'}, 'y'], 'c': ['z'], 'a': ['x']}}"; err != nil || data.Repr(got) != want {
		t.Errorf("got %s, %v; want %s", data.Repr(got), err, want)
	}
}

func benchmark(b *testing.B, s *site) {
	env := s.minion(b, "web1")
	b.ReportAllocs()
	for b.Loop() {
		_, err := s.Compile(b.Context(), env, fn.PillarRequest{})
		must(b, err)
	}
}

func BenchmarkNoTree(b *testing.B) { benchmark(b, newSite(b, "")) }

func BenchmarkTwentyTemplates(b *testing.B) {
	top, files := "base:\n", []data.Value{}
	for i := range 20 {
		top += fmt.Sprintf("  'web* and not G@role:r%d': [s%d]\n", i, i)
		files = append(files, fmt.Sprintf("p/s%d.sls", i), strings.ReplaceAll(`{% set role = grains.get('role', 'none') %}
serviceN:
  host: {{ grains['id'] }}
  workers: {% if role == 'front' %}8{% else %}2{% endif %}
  ports:
  {% for port in [80, 443, 8080] %}
    - {{ port }}
  {% endfor %}
shared:
  sN: {{ salt['pillar.get']('absent', 'x') }}
`, "N", fmt.Sprint(i)))
	}
	benchmark(b, newSite(b, "", append(files, "p/top.sls", top)...))
}
