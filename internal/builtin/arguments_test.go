package builtin

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/state"
)

// No argument that Salt acts on may be dropped with only a warning.
func TestStatesAccountForSaltsArguments(t *testing.T) {
	table, err := os.ReadFile("testdata/salt_states.txt")
	if err != nil {
		t.Fatal(err)
	}
	recorded := map[string][]string{}
	for line := range strings.Lines(string(table)) {
		words := strings.Fields(line)
		recorded[words[0]] = words[1:]
	}
	states := States()
	for _, name := range states.Functions().Names() {
		arguments, found := recorded[name]
		if !found {
			t.Errorf("%s is not in the table of Salt's functions", name)
			continue
		}
		f, _ := states.Functions().Find(name)
		traits := states.Traits(name)
		if takesAny := slices.Contains(arguments, "**"); traits.Strict == takesAny {
			t.Errorf("%s: Strict is %v, and that Salt's has **kwargs is %v", name, traits.Strict, takesAny)
		}
		missed := slices.DeleteFunc(arguments, func(argument string) bool {
			return argument == "**" || f.Takes(argument) || slices.Contains(traits.Lacks, argument) ||
				state.IsGlobal(argument) || strings.HasPrefix(argument, "win_")
		})
		if len(missed) > 0 {
			t.Errorf("%s neither takes nor lacks %q", name, missed)
		}
	}
}
