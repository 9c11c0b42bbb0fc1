package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin"
)

// A case that only fails does not count, since it would fail as well if the function did nothing right.
func TestEveryStateFunctionHasACase(t *testing.T) {
	var working, failing strings.Builder
	for _, path := range topicFiles(t) {
		for _, c := range readTopic(t, path).Cases {
			if c.Fails == "" {
				working.WriteString(c.SLS + "\n")
			} else {
				failing.WriteString(c.SLS + "\n")
			}
		}
	}
	// These states need a master.
	for _, script := range []string{"orchestration_accounts_for_every_minion", "orchestration_waits_for_events"} {
		text, err := os.ReadFile(filepath.Join("testdata", "scripts", script+".txtar"))
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range regexp.MustCompile(`(?m)^ +(salt|event)\.\w+:$`).FindAll(text, -1) {
			working.WriteString(string(line) + "\n")
		}
	}
	for _, name := range builtin.States().Functions().Names() {
		cases := working.String()
		if strings.HasPrefix(name, "test.fail_") {
			cases = failing.String()
		}
		if !regexp.MustCompile(`(?m)^[^#\n]*[ {]` + regexp.QuoteMeta(name) + `(:|,|\}|$)`).MatchString(cases) {
			t.Errorf("%s has no case in testdata/states", name)
		}
	}
}
