package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const targetingCorpus = "../internal/lang/target/testdata"

type targetingCase struct {
	Type, Target, Delimiter string
	Expect                  []string
	Error                   bool
}

func TestMatchAgreesWithTheTargetingCorpus(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	for i, c := range readCases[targetingCase](t, filepath.Join(targetingCorpus, "cases.jsonl")) {
		t.Run("line"+strconv.Itoa(i+1), func(t *testing.T) {
			t.Parallel()
			c.check(t)
		})
	}
}

func (c targetingCase) check(t *testing.T) {
	args := []string{"match", "--roster", filepath.Join(targetingCorpus, "fleet.json"), "--type", c.Type, "--out=json"}
	if c.Delimiter != "" {
		args = append(args, "--delimiter", c.Delimiter)
	}
	got := run(t, exec.CommandContext(t.Context(), filepath.Join(plainBin, "brine"), append(args, "--", c.Target)...))
	if c.Error {
		if got.exit != 64 || got.stdout != "" || !strings.Contains(got.stderr, "\nhint: ") {
			t.Errorf("%s %q: got %+v, want exit code 64 and a hint", c.Type, c.Target, got)
		}
		return
	}
	exit := 0
	if len(c.Expect) == 0 {
		exit = 2
	}
	var answer struct{ Match, Unknown []string }
	err := json.Unmarshal([]byte(got.stdout), &answer)
	if err != nil || got.exit != exit || !slices.Equal(answer.Match, c.Expect) || len(answer.Unknown) > 0 {
		t.Errorf("%s %q: got %+v, want exit code %d and %q", c.Type, c.Target, got, exit, c.Expect)
	}
}
