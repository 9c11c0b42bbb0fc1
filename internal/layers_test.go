package internal_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const prefix = "github.com/brine-fleet/brine/internal/"

// layers are listed from the top. Imports point down, never up.
var layers = []string{"front", "builtin", "fleet", "engine", "lang"}

// imports returns what each package under internal imports, its tests left out.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, prefix+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); strings.HasPrefix(fields[0], prefix) {
			all[strings.TrimPrefix(fields[0], prefix)] = fields[1:]
		}
	}
	if len(all) == 0 {
		t.Fatal("found no packages")
	}
	return all
}

func layerOf(path string) int {
	top, _, _ := strings.Cut(path, "/")
	return slices.Index(layers, top)
}

func within(path, tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") }

func TestImportsPointDown(t *testing.T) {
	for from, paths := range imports(t) {
		if layerOf(from) < 0 {
			t.Errorf("%s is in no layer", from)
		}
		for _, path := range paths {
			to, ours := strings.CutPrefix(path, prefix)
			switch {
			case !ours:
			case layerOf(to) < layerOf(from):
				t.Errorf("%s imports %s, which is above it", from, to)
			case within(from, "fleet/master") && within(to, "fleet/minion"), within(from, "fleet/minion") && within(to, "fleet/master"):
				t.Errorf("%s imports %s: the master and the minion share only the wire", from, to)
			}
		}
	}
}

func TestLanguagesDoNoIO(t *testing.T) {
	for from, paths := range imports(t) {
		for _, path := range paths {
			if within(from, "lang") && slices.Contains([]string{"os", "os/exec", "net", "net/http", "syscall"}, path) {
				t.Errorf("%s imports %s", from, path)
			}
		}
	}
}
