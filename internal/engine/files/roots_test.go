package files_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plant makes files ("name=content"), links ("name->target") and folders ("name/") in dir.
func plant(t testing.TB, dir string, entries ...string) string {
	t.Helper()
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		name, target, isLink := strings.Cut(name, "->")
		must(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o755))
		if isLink {
			must(t, os.Symlink(strings.ReplaceAll(target, "$D", dir), dir+"/"+name))
		} else if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(dir+"/"+name, []byte(content), 0o644))
		}
	}
	return dir
}

// load reads a master's configuration, in which $D is dir.
func load(t testing.TB, dir, text string) (*config.Master, error) {
	t.Helper()
	return config.LoadMaster(plant(t, t.TempDir(), "master="+strings.ReplaceAll("cachedir: $D/cache\n"+text, "$D", dir)))
}

func serve(t testing.TB, dir, text string) *files.Server {
	t.Helper()
	cfg, err := load(t, dir, text)
	must(t, err)
	server, err := files.NewServer(&cfg.Common, slog.New(slog.DiscardHandler))
	must(t, err)
	return server
}

// read gives a file's content, or what kept it from being read. All three ways to read must agree.
func read(t testing.TB, s files.Source, env, name string) string {
	t.Helper()
	content, err := s.ReadFile(t.Context(), env, name)
	info, statErr := s.Stat(t.Context(), env, name)
	stream, openErr := s.Open(t.Context(), env, name)
	if (err == nil) != (statErr == nil) || (err == nil) != (openErr == nil) {
		return fmt.Sprintf("ReadFile: %v, Stat: %v, Open: %v", err, statErr, openErr)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "missing"
	case errors.Is(err, files.ErrRefused):
		return "refused"
	case err != nil:
		return err.Error()
	}
	defer stream.Close()
	if _, err := io.Copy(io.Discard, files.Checked(stream, info)); err != nil || info.SHA256 != sha256.Sum256(content) {
		t.Errorf("%s: Stat does not describe the content: %v", name, err)
	}
	return string(content)
}

// expect takes cases such as "base:top.sls=content".
func expect(t testing.TB, s files.Source, cases ...string) {
	t.Helper()
	for _, c := range cases {
		where, want, _ := strings.Cut(c, "=")
		env, name, _ := strings.Cut(where, ":")
		if got := read(t, s, env, name); got != want {
			t.Errorf("%q: got %.200q, want %.200q", where, got, want)
		}
	}
}

func expectList(t *testing.T, s files.Source, env, dir, want string) {
	t.Helper()
	l, err := s.List(t.Context(), env, dir)
	if got := fmt.Sprint(l.Files, l.Dirs, l.Symlinks); got != want || err != nil {
		t.Errorf("List(%s, %q) = %s, %v; want %s", env, dir, got, err, want)
	}
}

func expectEnvs(t *testing.T, s files.Source, want string) {
	t.Helper()
	if envs, err := s.Envs(t.Context()); strings.Join(envs, " ") != want || err != nil {
		t.Errorf("Envs = %q, %v; want %s", envs, err, want)
	}
}

func TestRootsAreSearchedInOrder(t *testing.T) {
	dir := plant(t, t.TempDir(), "a/x=a", "a/y/", "f/1/x=1", "f/1/y=1", "f/2/d/z=2", "f/.git/config=no", "envs/qa/x=qa", "envs/qa/sub/x=deep", "x=outside")
	s := serve(t, dir, "file_roots: {prod: [$D/f/1], base: [$D/absent, $D/a, $D/f/*], __env__: [$D/envs/__env__]}")
	expectEnvs(t, s, "prod base __env__")
	expect(t, s, "base:x=a", "base:y=1", "base:./d//z=2", "base:d/../x=a", "base:config=missing", "base:d=missing", "base:x/y=missing",
		"prod:x=1", "qa:x=qa", "other:x=missing", "..:x=missing", "qa/sub:x=missing", ".:qa/x=missing")
	expectList(t, s, "base", "", "[d/z x y] [d y] map[]")
	expectList(t, s, "base", "d", "[d/z] [] map[]")
	expectList(t, s, "base", "nowhere", "[] [] map[]")
	expectList(t, s, "qa", "", "[sub/x x] [sub] map[]")
}

func TestNothingOutsideTheRootsIsRead(t *testing.T) {
	dir := plant(t, t.TempDir(), "secret=s", "realm/secret=s", "root->real", "real/x=x", "second/y=y",
		"real/rel->x", "real/abs->$D/root/x", "real/across->../second", "real/out->../secret", "real/up->..", "real/near->../realm/secret",
		"real/loop->loop", "real/self->.")
	must(t, syscall.Mkfifo(dir+"/real/pipe", 0o644))
	s := serve(t, dir, "file_roots: {base: [$D/root, $D/second]}")
	expect(t, s, "base:x=x", "base:rel=x", "base:abs=x", "base:across/y=y", "base:loop=missing", "base:pipe=missing",
		"base:out=refused", "base:up/secret=refused", "base:near=refused", "base:../secret=refused", "base:x/../../secret=refused",
		"base:"+dir+"/secret=refused", "base:x\x00=refused")
	if l, err := s.List(t.Context(), "base", ""); fmt.Sprint(l.Files, l.Dirs) != "[abs across/y rel x y] [across self]" {
		t.Errorf("List = %v, %v", l, err)
	}
	for _, outside := range []string{"up", "..", dir} {
		if l, err := s.List(t.Context(), "base", outside); !errors.Is(err, files.ErrRefused) {
			t.Errorf("List(%s) = %v, %v", outside, l, err)
		}
	}
}

func TestRulesHideFiles(t *testing.T) {
	dir := plant(t, t.TempDir(), "r/.git/config=c", "r/a.swp=s", "r/d/f=f", "r/ld->d", "r/lf->d/f")
	const base = "file_roots: {base: [$D/r]}\nfile_ignore_regex: ['/\\.git($|/)']\nfile_ignore_glob: '*.swp'\n"
	s := serve(t, dir, base)
	expect(t, s, "base:.git/config=missing", "base:a.swp=missing")
	expectList(t, s, "base", "", "[d/f ld/f lf] [d ld] map[ld:d lf:d/f]")
	expectList(t, serve(t, dir, base+"fileserver_followsymlinks: False"), "base", "", "[d/f lf] [d ld] map[ld:d lf:d/f]")
	expectList(t, serve(t, dir, base+"fileserver_ignoresymlinks: True"), "base", "", "[d/f] [d] map[]")
}

func TestAnEditIsSeenByTheNextRead(t *testing.T) {
	dir := t.TempDir()
	s := serve(t, dir, "file_roots: {base: [$D/a, $D/b]}")
	for i := range 30 {
		content := fmt.Sprint(i % 10)
		plant(t, dir, "b/x="+content)
		must(t, os.Chtimes(dir+"/b/x", time.Unix(1, 0), time.Unix(1, 0)))
		if i%10 == 0 {
			time.Sleep(50 * time.Millisecond) // Only a file that has rested is remembered.
		}
		expect(t, s, "base:x="+content)
	}
	plant(t, dir, "a/x=shadow")
	expect(t, s, "base:x=shadow")
}

func TestBadSettingsAreNamed(t *testing.T) {
	const git = "fileserver_backend: [git]\ngitfs_remotes: "
	for text, want := range map[string]string{
		"file_roots: [/srv]":                      "file_roots: got list",
		"file_roots: {base: [{a: b}]}":            "environment base",
		"file_ignore_regex: ['(']":                "file_ignore_regex",
		"fileserver_backend: [s3fs]":              "want roots or gitfs",
		git + "[{/r: [rot: x]}]":                  `remote 1: unknown setting "rot"`,
		git + "[/r, {/r: [ref_types: [twig]]}]":   "remote 2: ref_types",
		git + "[{/r: [saltenv: [dev: [rf: x]]]}]": "saltenv dev",
		git + "[/r]\ngitfs_update_interval: 0":    "gitfs_update_interval: got 0",
	} {
		if _, err := load(t, t.TempDir(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzURLStaysInItsCache(f *testing.F) {
	for _, seed := range []string{"salt://a/b?saltenv=x/y", "salt://../a", "salt://a?saltenv=..", "salt:///a", "salt://|a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		env, name, _ := files.ParseURL(address, "base")
		top, _ := files.Cache("/cache").Dest(env, "")
		dest, err := files.Cache("/cache").Dest(env, name)
		if err == nil && (filepath.Dir(top.Path) != "/cache" || !strings.HasPrefix(dest.Path+"/", top.Path+"/")) {
			t.Errorf("%q is cached at %q", address, dest.Path)
		}
	})
}

func BenchmarkReadFile(b *testing.B) {
	dir := plant(b, b.TempDir(), "r/app/init.sls="+strings.Repeat("x", 2000))
	s := files.NewRoots([]config.FileEnv{{Name: "base", Dirs: []string{dir + "/r"}}}, config.FileRules{})
	for _, name := range []string{"app.sls", "app/init.sls"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = s.ReadFile(b.Context(), "base", name)
			}
		})
	}
}
