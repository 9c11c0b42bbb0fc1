package environmod

import (
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestReadsAndSets(t *testing.T) {
	t.Setenv("BRINE_A", "one")
	t.Setenv("BRINE_B", "")
	env := fntest.New(Register)
	for _, step := range [][3]string{
		{"environ.get", "BRINE_A", "one"},
		{"environ.item", "[BRINE_A, BRINE_B, BRINE_C], 0", "{BRINE_A: one, BRINE_B: '', BRINE_C: 0}"},
		{"environ.has_value", "BRINE_B", "true"},
		{"environ.has_value", "BRINE_A, two", "false"},
		{"environ.setval", "BRINE_A, two", "two"},
		{"environ.setval", "BRINE_A, 3", "false"},
		{"environ.setenv", "{BRINE_A: three, BRINE_B: [1]}", "false"},
		{"environ.has_value", "BRINE_A, two", "true"},
		{"environ.setval", "BRINE_A, false", "''"},
		{"environ.setenv", "{BRINE_A: false, BRINE_B: b}, true", "{BRINE_A: null, BRINE_B: b}"},
		{"environ.has_value", "BRINE_A", "false"},
	} {
		env.Expect(t, step[0], step[1], step[2])
	}
	env.ExpectError(t, "environ.setval", "'A=B', x", "A=B")
	env.ExpectError(t, "environ.setenv", "{}, false, true", "update_minion")
}
