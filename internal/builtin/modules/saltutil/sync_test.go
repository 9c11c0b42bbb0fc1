package saltutil

import (
	"context"
	"crypto/sha256"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// oneOfEach has an empty Python file, named for the environment, in every folder.
type oneOfEach struct{ files.Source }

func (oneOfEach) Envs(context.Context) ([]string, error)                   { return []string{"base", "dev"}, nil }
func (oneOfEach) ReadFile(context.Context, string, string) ([]byte, error) { return nil, nil }

func (oneOfEach) List(_ context.Context, env, dir string) (files.Listing, error) {
	return files.Listing{Files: []string{dir + "/" + env + ".py"}}, nil
}

func (oneOfEach) Stat(context.Context, string, string) (files.Info, error) {
	return files.Info{SHA256: sha256.Sum256(nil)}, nil
}

func TestSyncOnAMinion(t *testing.T) {
	env := fntest.New(RegisterSync)
	env.OptsMap, env.Source = data.MapOf("extension_modules", t.TempDir()), oneOfEach{}
	env.Expect(t, "saltutil.sync_grains", "'base,dev', false", "[grains.base, grains.dev]")
	env.ExpectError(t, "saltutil.sync_pillar", "", "only be synced to masterless minions")
	env.Expect(t, "saltutil.sync_all", "'**': {extmod_blacklist: {utils: [base]}}", `{modules: [modules.base], states: [states.base],
		grains: [], utils: [], clouds: [], beacons: [], sdb: [], renderers: [], returners: [], output: [], log_handlers: [],
		executors: [], proxymodules: [], engines: [], thorium: [], serializers: [], matchers: []}`)
	env.Expect(t, "saltutil.list_extmods", "", "{grains: [base], modules: [base], states: [base]}")
	if env.Refreshes != 1 {
		t.Errorf("refreshed %d times, want 1", env.Refreshes)
	}
}

func TestSyncOnAMaster(t *testing.T) {
	env := fntest.New(RegisterSync)
	env.OptsMap, env.Source = data.MapOf("extension_modules", t.TempDir(), "__role", "master"), oneOfEach{}
	got, err := env.Call(t, "saltutil.sync_all", "dev")
	byKind, _ := got.Value.(*data.Map)
	if err != nil || data.Repr(byKind.Value("runners"))+data.Repr(byKind.Value("pillar")) != "['runners.dev']['pillar.dev']" {
		t.Errorf("got %s, %v", data.Repr(got.Value), err)
	}
}
