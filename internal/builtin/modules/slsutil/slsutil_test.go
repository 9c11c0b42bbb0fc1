package slsutil

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/builtin/modules/defaults"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/modules/grainsmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/logmod"
	"github.com/brine-fleet/brine/internal/builtin/modules/matchmod"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/render/rendertest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func newEnv(t *testing.T) *fntest.Env {
	tree, err := filepath.Abs("testdata/tree")
	if err != nil {
		t.Fatal(err)
	}
	env := fntest.New(Register, cmd.Register, defaults.Register, file.Register, grainsmod.Register, logmod.Register, matchmod.Register)
	env.OptsMap, env.GrainsMap = data.MapOf("id", "web1"), data.MapOf("id", "web1", "shell", "/bin/sh")
	env.Source = files.NewRoots([]config.FileEnv{
		{Name: "base", Dirs: []string{tree}},
		{Name: "dev", Dirs: []string{filepath.Join(tree, "app")}},
	}, config.FileRules{})
	return env
}

func TestFunctionsInTemplatesAgreeWithSalt(t *testing.T) {
	rendertest.Replay(t, newEnv(t), "testdata/salt.jsonl")
}

func TestFiltersThatCallFunctions(t *testing.T) {
	rendertest.Expect(t, newEnv(t), "{{ ifelse('db*', 1, 'web*', 2, 3) }} {{ ifelse(false, 1, 2) }}", "2 2")
	path, _ := filepath.Abs("testdata/tree/app/defaults.yaml")
	rendertest.Expect(t, newEnv(t), fmt.Sprintf(`{{ %q|file_hashsum('md5') == 'port: 80\n'|md5 }}`, path), "True")
}

func TestFilterByMergesIntoTheTemplatesOwnTable(t *testing.T) {
	const table = "{% set t = {'web*': {'a': 1}, 'common': {'c': 3}} %}"
	rendertest.Expect(t, newEnv(t), table+
		"{% set m = salt['grains.filter_by'](t, 'id', merge={'b': 2}) %}{% do m.update(d=4) %}{{ t['web*'] }}",
		"{'a': 1, 'b': 2, 'd': 4}")
	rendertest.Expect(t, newEnv(t), table+
		"{{ salt['grains.filter_by'](t, 'id', merge={'b': 2}, base='common') }} {{ t }}",
		"{'c': 3, 'a': 1, 'b': 2} {'web*': {'a': 1}, 'common': {'c': 3}}")
}

func TestCommandsGetAShellIfCmdSafeIsOff(t *testing.T) {
	env := newEnv(t)
	env.OptsMap.Set("cmd_safe", false)
	rendertest.Expect(t, env, "{{ salt['cmd.run']('echo a | tr a b') }}", "b")
}

func TestRendererFindsItsFile(t *testing.T) {
	env := newEnv(t)
	env.Expect(t, "slsutil.renderer", "'salt://defaults.yaml?saltenv=dev'", "{port: 80}")
	env.Expect(t, "slsutil.renderer", "'salt://defaults.yaml', '**': {saltenv: dev}", "{port: 80}")
	env.Expect(t, "slsutil.renderer", "testdata/tree/app/defaults.yaml", "{port: 80}")
	env.ExpectError(t, "slsutil.renderer", "'salt://absent.sls'", "absent.sls")
}

func TestATemplateThatRendersItselfIsStopped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "loop.sls")
	if err := os.WriteFile(path, []byte("{{ salt['slsutil.renderer'](tplpath) }}"), 0o600); err != nil {
		t.Fatal(err)
	}
	newEnv(t).ExpectError(t, "slsutil.renderer", data.Repr(path), "nested more than 20 deep")
}

func TestMergingNoneIsAnError(t *testing.T) {
	newEnv(t).ExpectError(t, "slsutil.merge_all", "null", "got None")
}
