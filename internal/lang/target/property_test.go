package target

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still overrides this.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func drawExpr(t *rapid.T, depth int) string {
	switch shape := rapid.IntRange(0, min(depth, 1)*4).Draw(t, "shape"); shape {
	case 0:
		return rapid.SampledFrom([]string{
			"web*", "db1", "L@web1,db1,gone", "E@.*0[12]", "G@os:Debian", "G@roles:web", "P@os:(red|ubu)", "G@*:*:row:C",
			"I@env:prod", "J@users:*:shell:.*zsh", "S@192.0.2.0/25", "N@diamond", "N@deep", "N@id-list", "N@empty",
		}).Draw(t, "term")
	case 1:
		return "not " + drawExpr(t, depth-1)
	default:
		return fmt.Sprintf("(%s %s %s)", drawExpr(t, depth-1), []string{"and", "or", "not"}[shape-2], drawExpr(t, depth-1))
	}
}

// checkProperty gives property the corpus's fleet twice: with some facts hidden, and whole.
func checkProperty(t *testing.T, property func(t *rapid.T, parse func(string) *Target, partial, whole []Facts)) {
	whole, nodegroups := loadFleet(t)
	rapid.Check(t, func(rt *rapid.T) {
		partial := make([]Facts, len(whole))
		for i, f := range whole {
			if rapid.Bool().Draw(rt, "hide grains") {
				f.Grains = nil
			}
			if rapid.Bool().Draw(rt, "hide pillar") {
				f.Pillar = nil
			}
			partial[i] = f
		}
		property(rt, func(expr string) *Target { return mustParse(t, "compound", expr, nodegroups) }, partial, whole)
	})
}

func TestDeMorgan(t *testing.T) {
	checkProperty(t, func(t *rapid.T, parse func(string) *Target, fleet, _ []Facts) {
		a, b := drawExpr(t, 2), drawExpr(t, 2)
		for left, right := range map[string]string{"not (%s and %s)": "not %s or not %s", "not (%s or %s)": "not %s and not %s"} {
			left, right = fmt.Sprintf(left, a, b), fmt.Sprintf(right, a, b)
			if diff := cmp.Diff(parse(left).Select(fleet), parse(right).Select(fleet)); diff != "" {
				t.Fatalf("%s differs from %s: %s", left, right, diff)
			}
		}
	})
}

func TestSelectAndExplainAgreeWithMatch(t *testing.T) {
	checkProperty(t, func(t *rapid.T, parse func(string) *Target, fleet, _ []Facts) {
		target := parse(drawExpr(t, 3))
		ids := map[Match][]string{}
		for _, f := range fleet {
			value := target.Match(f)
			ids[value] = append(ids[value], f.ID)
			if why := target.Explain(f); why.Value != value {
				t.Fatalf("%s: Match = %v, but\n%v", f.ID, value, why)
			}
		}
		if diff := cmp.Diff(Selection{Match: ids[Yes], Unknown: ids[Unknown]}, target.Select(fleet)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestMoreFactsSettleAnAnswerButNeverChangeIt(t *testing.T) {
	checkProperty(t, func(t *rapid.T, parse func(string) *Target, partial, whole []Facts) {
		target := parse(drawExpr(t, 3))
		for i, f := range whole {
			if before, after := target.Match(partial[i]), target.Match(f); after == Unknown || before != Unknown && before != after {
				t.Fatalf("%s: %v with some facts, %v with all", f.ID, before, after)
			}
		}
	})
}
