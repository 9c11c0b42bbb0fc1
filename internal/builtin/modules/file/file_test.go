package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResultsAreSalts(t *testing.T) {
	text, err := os.ReadFile("testdata/salt.yaml")
	must(t, err)
	tree := map[string]string{}
	for name, content := range fntest.Map(t, string(text)).Value("tree").(*data.Map).All() {
		tree[name.(string)] = content.(string)
	}
	root := tooltest.Root(t, tree)
	t.Setenv("HOME", root)
	cases, err := yaml.Dump(fntest.Map(t, strings.ReplaceAll(string(text), "/ROOT", root)).Value("cases"), yaml.DumpOptions{})
	must(t, err)
	fntest.Replay(t, tooltest.Root(t, map[string]string{"cases": cases})+"/cases", func(testing.TB) *fntest.Env {
		return fntest.New(Register)
	})
}

func TestStatsAndOwners(t *testing.T) {
	me, err := process.LookupAccount("", "")
	if err != nil || me.Name == "" {
		t.Skip("needs an account with a name")
	}
	root := tooltest.Root(t, map[string]string{"f": "abc", "link": "-> f"})
	must(t, os.Chtimes(root+"/f", time.Unix(5, 0), time.Unix(1000, 5e8)))
	must(t, unix.Chmod(root+"/f", 0o4750))
	env := fntest.New(Register)
	got, err := env.Call(t, "file.stats", root+"/link, md5")
	must(t, err)
	for key, want := range data.MapOf("user", me.Name, "uid", int(me.UID), "atime", 5.0, "mtime", 1000.5, "size", 3, "mode", "4750",
		"sum", "900150983cd24fb0d6963f7d28e17f72", "type", "file", "target", root+"/f").All() {
		if value, _ := got.Value.(*data.Map).Get(key); value != want {
			t.Errorf("%s is %v, want %v", key, value, want)
		}
	}
	env.Expect(t, "file.get_user", root+"/f", me.Name)
	group, _ := env.Call(t, "file.get_group", root+"/f")
	env.Expect(t, "file.find", fmt.Sprintf(`%s/f, "**": {owner: '54321,%s', group: %v, mtime: 1w, print: user mtime}`, root, me.Name, group.Value),
		fmt.Sprintf("[[%s, 1000]]", me.Name))
}

func TestFindNeverActs(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"keep": "needle", "other": "hay"})
	env := fntest.New(Register)
	for _, action := range []string{"delete", `"**": {delete: f}`, `"**": {exec: 'rm {}'}`} {
		env.ExpectError(t, "file.find", root+", "+action, "no delete or exec")
	}
	env.Expect(t, "file.find", root+`, "**": {grep: 'ne+d', print: name}`, "[keep]")
}

func TestSearchesCrossTheEdgesOfPieces(t *testing.T) {
	env := fntest.New(Register)
	for _, before := range []int{32<<10 - 7, 32<<10 - 3, 32 << 10, 100 << 10} {
		path := tooltest.Root(t, map[string]string{"f": strings.Repeat("x", before) + "needle\r\nnext"}) + "/f"
		env.Expect(t, "file.contains", path+", xneedle", "true")
		env.Expect(t, "file.contains_regex", path+`, 'xneedle\r\n'`, "true")
		env.Expect(t, "file.contains_regex", path+`, '^\n'`, "false")
	}
}

func TestOddFilesDoNotHangOrExhaustMemory(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"huge": "", "latin": "\xe9", "loop": "-> loop", "d/up": "-> .."})
	must(t, unix.Mkfifo(root+"/pipe", 0o600))
	must(t, os.Truncate(root+"/huge", files.MaxRead+1))
	env := fntest.New(Register)
	env.ExpectError(t, "file.read", root+"/pipe", "named pipe")
	env.ExpectError(t, "file.read", root+"/huge", "larger than 64 MiB")
	env.ExpectError(t, "file.read", root+"/latin", "binary=True")
	env.Expect(t, "file.read", root+"/latin, true", "!!binary 6Q==")
	env.Expect(t, "file.readlink", root+"/loop, true", root+"/loop")
	env.Expect(t, "file.find", root+`/d, "**": {print: name}`, "[d, up]")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := fn.Call(ctx, env, "file.get_hash", "/dev/zero"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v from a cancelled hash", err)
	}
}

func FuzzCriteria(f *testing.F) {
	for _, seed := range []string{"+1.5k", "-1w 2d", "f,d", "*.[ch]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, option := range []string{"size", "mtime", "type", "name"} {
			search := finder{findArgs: findArgs{Criteria: data.MapOf(option, value)}}
			if search.parseCriteria(t.Context()) == nil && len(search.criteria) != 1 {
				t.Errorf("%s=%q gave neither a test nor an error", option, value)
			}
		}
	})
}
