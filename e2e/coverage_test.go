package e2e

import (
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
