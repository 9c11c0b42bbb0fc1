package target

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func parseMap(t testing.TB, text string) *data.Map {
	t.Helper()
	v, err := data.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.(*data.Map)
}

func readTestdata(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func loadFleet(t testing.TB) (fleet []Facts, nodegroups *data.Map) {
	t.Helper()
	roster, err := RosterOf(parseMap(t, string(readTestdata(t, "fleet.json"))))
	if err != nil {
		t.Fatal(err)
	}
	return roster.Fleet, roster.Nodegroups
}

func mustParse(t testing.TB, kind, expr string, nodegroups *data.Map) *Target {
	t.Helper()
	target, err := Parse(Spec{Type: kind, Expr: expr}, nodegroups)
	if err != nil {
		t.Fatalf("Parse(%s, %.80q): %v", kind, expr, err)
	}
	return target
}

func TestCorpus(t *testing.T) {
	fleet, nodegroups := loadFleet(t)
	for line := range bytes.Lines(readTestdata(t, "cases.jsonl")) {
		var c struct {
			Type, Target, Delimiter string
			Expect                  []string
			Error                   bool
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		target, err := Parse(Spec{c.Type, c.Target, c.Delimiter}, nodegroups)
		if c.Error || err != nil {
			if malformed, ok := errors.AsType[*SyntaxError](err); !ok || !c.Error || malformed.Hint() == "" {
				t.Errorf("%s %q: got error %v; want one with a hint: %v", c.Type, c.Target, err, c.Error)
			}
		} else if got := target.Select(fleet); !slices.Equal(got.Match, c.Expect) || got.Unknown != nil {
			t.Errorf("%s %q:\n got %+v\nwant %v", c.Type, c.Target, got, c.Expect)
		}
	}
}
