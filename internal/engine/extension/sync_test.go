package extension

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A tree is a file server. A file that starts with #! is executable, and one that says so is damaged in transit.
type tree struct {
	files.Source
	envs map[string]map[string]string
}

func (s tree) Envs(context.Context) ([]string, error) { return slices.Sorted(maps.Keys(s.envs)), nil }

func (s tree) List(_ context.Context, env, _ string) (files.Listing, error) {
	return files.Listing{Files: slices.Sorted(maps.Keys(s.envs[env]))}, nil
}

func (s tree) Stat(_ context.Context, env, path string) (files.Info, error) {
	info := files.Info{Mode: 0o644, SHA256: sha256.Sum256([]byte(s.envs[env][path]))}
	if strings.HasPrefix(s.envs[env][path], "#!") {
		info.Mode = 0o755
	}
	return info, nil
}

func (s tree) ReadFile(_ context.Context, env, path string) ([]byte, error) {
	return []byte(strings.TrimSuffix(s.envs[env][path], "damaged")), nil
}

func (s tree) Open(_ context.Context, env, path string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(s.envs[env][path])), nil
}

func TestSync(t *testing.T) {
	root := t.TempDir()
	source := tree{envs: map[string]map[string]string{
		"base": {
			"_modules/a.py": "a", "_modules/pack/__init__.py": "p", "_modules/tool.sh": "#!t",
			"_modules/notes": "", "_modules/.a.py": "", "_modules/../../escape.py": "", "_grains/g.py": "",
		},
		"dev": {"_modules/a.py": "dev"},
		"bad": {"_modules/a.py": "damaged"},
	}}
	const all = "a.py=a pack/__init__.py=p tool.sh*=#!t"
	for _, step := range []struct {
		opts, changed, disk, fails string
		SyncOptions
	}{
		{changed: "modules.a modules.pack.__init__ modules.tool", disk: all},
		{disk: all},
		{SyncOptions: SyncOptions{Envs: []string{"typo"}}, fails: `saltenv "typo"`, disk: all},
		{SyncOptions: SyncOptions{Envs: []string{"bad"}}, fails: "hash", disk: all},
		{opts: "saltenv: gone", disk: all},
		{SyncOptions: SyncOptions{Envs: []string{"base", "dev"}}, changed: "modules.a", disk: "a.py=dev pack/__init__.py=p tool.sh*=#!t"},
		{opts: "extmod_whitelist: {modules: [a]}, clean_dynamic_modules: false", changed: "modules.a", disk: all},
		{opts: "extmod_blacklist: {modules: [tool], grains: [a]}", disk: "a.py=a pack/__init__.py=p"},
		{opts: "extmod_whitelist: {modules: []}", SyncOptions: SyncOptions{Whitelist: "a,tool"}, changed: "modules.tool", disk: "a.py=a tool.sh*=#!t"},
		{opts: "saltenv: dev", changed: "modules.a", disk: "a.py=dev"},
	} {
		opts := fntest.Map(t, "{extension_modules: "+root+", "+step.opts+"}")
		changed, err := Sync(t.Context(), source, opts, modules, step.SyncOptions)
		if (err != nil) != (step.fails != "") || (err != nil && !strings.Contains(err.Error(), step.fails)) {
			t.Errorf("%+v: %v", step, err)
		}
		if disk := describeDisk(t, filepath.Join(root, modules)); strings.Join(changed, " ") != step.changed || disk != step.disk {
			t.Errorf("%+v: changed %v, and left %s", step, changed, disk)
		}
	}
	if got := data.Repr(Synced(data.MapOf("extension_modules", root))); got != "{'modules': ['a']}" {
		t.Errorf("got %s", got)
	}
}

func TestTheUsualEnvironmentMayBeServedAsAnyEnvironment(t *testing.T) {
	dir := t.TempDir()
	code := filepath.Join(dir, "base", "_modules")
	if err := errors.Join(os.MkdirAll(code, 0o700), os.WriteFile(filepath.Join(code, "a.py"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	source := files.NewRoots([]config.FileEnv{{Name: "__env__", Dirs: []string{filepath.Join(dir, "__env__")}}}, config.FileRules{})
	changed, err := Sync(t.Context(), source, data.MapOf("extension_modules", t.TempDir()), modules, SyncOptions{})
	if err != nil || !slices.Equal(changed, []string{"modules.a"}) {
		t.Errorf("got %v, %v", changed, err)
	}
}

// describeDisk lists files with their content, marks executables with *, and checks that all is owner-only.
func describeDisk(t *testing.T, dir string) string {
	t.Helper()
	var found []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		info, err := os.Stat(filepath.Join(dir, path))
		if err != nil {
			return err
		}
		if info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		if content, err := os.ReadFile(filepath.Join(dir, path)); err == nil {
			found = append(found, path+strings.Repeat("*", int(info.Mode()>>6&1))+"="+string(content))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(found, " ")
}
