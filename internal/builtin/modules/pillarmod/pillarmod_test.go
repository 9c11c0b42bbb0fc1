package pillarmod_test

import (
	"context"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/modules/pillarmod"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// master answers with a pillar that shows what was asked for.
type master struct{ fn.Fleet }

func (master) RenderPillar(_ context.Context, r fn.PillarRequest) (*data.Map, error) {
	fresh := data.MapOf("env", r.Pillarenv)
	fresh.Update(r.Override)
	return fresh, nil
}

const held = "{a: {l: [1, 2], n: null, 80: http}, role: web1}"

func newEnv(t *testing.T, opts string) *fntest.Env {
	env := fntest.New(pillarmod.Register)
	env.OptsMap, env.PillarMap, env.Master = fntest.Map(t, opts), fntest.Map(t, held), master{}
	return env
}

func TestFunctions(t *testing.T) {
	env := newEnv(t, "pillar_roots: {base: [testdata], dev: [.]}")
	for _, c := range [][3]string{
		{"get", "'a:80'", "http"},
		{"get", "'a:n', 5", "null"},
		{"get", "ghost", "''"},
		{"get", "ghost, null", "null"},
		{"fetch", "a/l/1, '**': {delimiter: /}", "2"},
		{"get", "a, {l: [0], x: 1}, true", "{l: [1, 2], x: 1, n: null, 80: http}"},
		{"get", "a, {l: [0]}, true, true", "{l: [0, 1, 2], n: null, 80: http}"},
		{"get", "'a:l', [2, 3], true", "[2, 3, 1]"},
		{"get", "role, {x: 1}, true", "web1"},
		{"get", "ghost, {x: 1}, true", "{x: 1}"},
		{"get", "env, '**': {pillarenv: dev}", "dev"},
		{"get", "env, '**': {saltenv: dev}", "''"},
		{"item", "role, ghost", "{role: web1, ghost: ''}"},
		{"items", "role", "{role: web1}"},
		{"data", "'**': {pillar: {x: 1}, pillarenv: dev}", "{env: dev, x: 1}"},
		{"ls", "", "[env]"},
		{"obfuscate", "a", "a: {l: [<int>, <int>], n: <NoneType>, 80: <str>}"},
		{"raw", "", held},
		{"raw", "ghost", "{}"},
		{"keys", "a", "[l, n, 80]"},
		{"filter_by", "{'web*': {p: 1}, default: {p: 2}}, role, {q: 3}", "{p: 1, q: 3}"},
		{"file_exists", "pillarmod.go", "true"},
		{"file_exists", "pillarmod.go, base", "false"},
		{"file_exists", "../pillarmod/pillarmod.go", "false"},
	} {
		env.Expect(t, "pillar."+c[0], c[1], c[2])
	}
	env.ExpectError(t, "pillar.keys", "ghost", "Pillar key not found: ghost")
	env.ExpectError(t, "pillar.keys", "role", "not a dict")
	env.ExpectError(t, "pillar.items", "'**': {pillar: {x: 1}, pillar_enc: nacl}", "want gpg")
}

func TestOptions(t *testing.T) {
	env := newEnv(t, "{pillar_raise_on_missing: true, pillar_merge_lists: true, pillarenv_from_saltenv: true}")
	env.ExpectError(t, "pillar.get", "ghost", "Pillar key not found: ghost")
	env.Expect(t, "pillar.get", "ghost, ''", "''")
	env.Expect(t, "pillar.get", "a, {l: [0]}, true", "{l: [0, 1, 2], n: null, 80: http}")
	env.Expect(t, "pillar.items", "'**': {saltenv: dev}", "env: dev")
}

func TestResultsAreCopies(t *testing.T) {
	env := newEnv(t, "{}")
	for _, c := range [][3]string{{"get", "a", "l"}, {"get", "a, {}, true", "l"}, {"item", "a", "a:l"}, {"raw", "", "a:l"}, {"raw", "a", "l"}} {
		got, _ := env.Call(t, "pillar."+c[0], c[1])
		list, _ := data.Lookup(got.Value, c[2], ":")
		list.(*data.List).Items[0] = "changed"
		env.Expect(t, "pillar.raw", "", held)
	}
}
