package extension

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAFailingGrainKeepsItsLastGoodValue(t *testing.T) {
	r := newRig(t, "-- grains/site.py --\ndef a(): return {'a': b'1'}\ndef b(): return {'b': 1}\n")
	source := filepath.Join(r.dir, "grains/site.py")
	collect := func(want string) string {
		t.Helper()
		restarted := NewHost(r.host.cfg, r.host.log)
		defer restarted.Close()
		custom, problems := restarted.Grains(t.Context(), r.Grains())
		if data.Repr(custom) != want {
			t.Errorf("got %s and %v, want %s", data.Repr(custom), problems, want)
		}
		return fmt.Sprint(problems)
	}
	collect("{'a': b'1', 'b': 1}")
	write(t, source, "def a(): raise OSError()\ndef b(): return {'b': 2}\n")
	expectText(t, collect("{'a': b'1', 'b': 2}"), "OSError", "last good grains stay in use")

	before, err := os.Stat(r.host.lastGrainsFile())
	if err != nil || before.Mode().Perm() != 0o600 {
		t.Fatalf("got %v, %v; want a file for its owner only", before, err)
	}
	write(t, source, "import no_such_module\n")
	expectText(t, collect("{'a': b'1', 'b': 2}"), "no_such_module", "last good grains stay in use")
	if after, _ := os.Stat(r.host.lastGrainsFile()); !os.SameFile(before, after) {
		t.Error("the file was written with no change")
	}

	if err := os.Remove(source); err != nil {
		t.Fatal(err)
	}
	collect("{}")
	write(t, source, "import no_such_module\n")
	collect("{}")
}

func TestScriptsNeedNoExecuteBitButUnixLineEnds(t *testing.T) {
	r, tree := newRig(t, ""), t.TempDir()
	for name, text := range map[string]string{
		"plain.sh": "#! /bin/sh -e\necho '{\"ran\": true}'\n",
		"windows":  "#!/bin/sh\r\necho '{}'\r\n",
		"notes":    "not code\n",
	} {
		path := filepath.Join(tree, "_grains", name)
		write(t, path, text)
		if err := os.Chmod(path, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	changed, err := Sync(t.Context(), files.NewRoots([]config.FileEnv{{Name: "base", Dirs: []string{tree}}}, config.FileRules{}), r.Opts(), grains, SyncOptions{})
	if err != nil || fmt.Sprint(changed) != "[grains.plain grains.windows]" {
		t.Fatalf("synced %v, %v", changed, err)
	}
	custom, problems := r.host.Grains(t.Context(), r.Grains())
	expectText(t, data.Repr(custom)+fmt.Sprint(problems), "{'ran': True}", "_grains/windows", "CRLF line ends")
}
