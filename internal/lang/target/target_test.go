package target

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestMissingFactsAreUnknownOnlyWhereTheyMatter(t *testing.T) {
	for expr, want := range map[string]Match{
		"G@a:b": Unknown, "not G@a:b": Unknown, "not S@::1": Unknown, "db* and G@a:b": Unknown, "web* or G@a:b": Unknown,
		"web* and G@a:b": No, "G@a:b and web*": No, "G@a:b or db*": Yes, "I@a:b": No, "not I@a:b": Yes,
	} {
		if got := mustParse(t, "compound", expr, nil).Match(Facts{ID: "db1", Pillar: &data.Map{}}); got != want {
			t.Errorf("%q = %v, want %v", expr, got, want)
		}
	}
}

func TestRulesBeyondTheCorpus(t *testing.T) {
	facts := parseMap(t, `{"a": {"b": "x*"}, "empty": {}, "list": [[10, 20], {}], "ipv6": ["fe80::1%eth0", 7], "ipv4": "192.0.2.1"}`)
	nodegroups := parseMap(t, `{"regexes": ["(db|web)\\d", "x"], "tight": "(G@a:b)", "globs": "web? x*", "spaced": "x, web1"}`)
	for _, c := range []struct {
		spec Spec
		want Match
	}{
		{Spec{"grain", "a=>b=>X*", "=>"}, Yes},
		{Spec{"grain", "a|b:x*", "|"}, Yes},
		{Spec{"grain", "empty:*", ""}, No},
		{Spec{"grain", "list:[[]10, 20]", ""}, Yes},
		{Spec{"grain_pcre", `a:*:X\W`, ""}, Yes},
		{Spec{"list", "x web1", ""}, Yes},
		{Spec{"list", "x web1,y", ""}, No},
		{Spec{"ipcidr", "fe80::/10", ""}, Yes},
		{Spec{"ipcidr", "192.0.2.0/0.0.0.255", ""}, Yes},
		{Spec{"compound", `(E@web[)1]) and (not(E@\)))`, "|"}, Yes},
		{Spec{"compound", "(web1 or web[)", ""}, Yes},
		{Spec{"compound", "G@@a@b", ""}, Yes},
		{Spec{"compound", "N@regexes and N@tight and N@globs and N@spaced", ""}, Yes},
		{Spec{"compound_pillar_exact", "I@a:b:x* and J@a:b:X* and G@a:b:?*", ""}, Yes},
		{Spec{"compound_pillar_exact", "I@a:b:?* or J@a:b:x", ""}, No},
	} {
		target, err := Parse(c.spec, nodegroups)
		if err != nil {
			t.Errorf("%+v: %v", c.spec, err)
		} else if got := target.Match(Facts{"web1", facts, facts}); got != c.want {
			t.Errorf("%+v = %v, want %v", c.spec, got, c.want)
		}
	}
}

func TestOnlyAListReportsIDsWithNoKey(t *testing.T) {
	fleet := []Facts{{ID: "a"}, {ID: "c"}}
	for spec, want := range map[Spec]Selection{
		{Type: "list", Expr: "z,c,b,a,b"}:           {Match: []string{"a", "c"}, NoSuch: []string{"b", "z"}},
		{Type: "compound", Expr: "L@a,b and G@x:y"}: {Unknown: []string{"a"}},
		{Type: "glob", Expr: "b"}:                   {},
	} {
		if diff := cmp.Diff(want, mustParse(t, spec.Type, spec.Expr, nil).Select(fleet)); diff != "" {
			t.Errorf("%+v: %s", spec, diff)
		}
	}
}

func TestLongList(t *testing.T) {
	fleet, ids := make([]Facts, 100_000), make([]string, 100_000)
	for i := range fleet {
		ids[i] = fmt.Sprintf("node%06d.example.com", i)
		fleet[i].ID = ids[i]
	}
	if got := mustParse(t, "list", strings.Join(ids, ","), nil).Select(fleet); len(got.Match) != len(ids) {
		t.Errorf("selected %d of %d", len(got.Match), len(ids))
	}
}

func TestExplain(t *testing.T) {
	target := mustParse(t, "compound", "N@db and not (G@site:rack:7 or G@gpu:* or I@env:dev) and N@db", data.MapOf("db", "G@role:db"))
	why := target.Explain(Facts{ID: "db1", Grains: parseMap(t, `{"role": ["web", "db"], "site": {"rack": "\u001b"}}`)})
	want := `unknown  and
yes        N@db
yes          G@role:db  (role = ['web', 'db'])
unknown    not
unknown      or
no             G@site:rack:7  (site:rack = '\x1b')
no             G@gpu:*  (no such grain)
unknown        I@env:dev  (no facts)
yes        N@db  (as above)`
	if diff := cmp.Diff(want, why.String()); diff != "" {
		t.Error(diff)
	}
	want = `{'term': 'not', 'value': 'no', 'terms': [{'term': 'db*', 'value': 'yes', 'fact': "id = 'db1'"}]}`
	if got := data.Repr(mustParse(t, "compound", "not db*", nil).Explain(Facts{ID: "db1"}).Data()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDiamondsCostNoMoreThanChains(t *testing.T) {
	nodegroups := data.MapOf("g0", "L@a,b and G@x:y")
	for i := range 200 {
		nodegroups.Set(fmt.Sprint("g", i+1), fmt.Sprintf("N@g%d or N@g%[1]d", i))
	}
	target := mustParse(t, "nodegroup", "g200", nodegroups)
	got := target.Select([]Facts{{ID: "a"}, {ID: "b", Grains: data.MapOf("x", "y")}})
	if diff := cmp.Diff(Selection{Match: []string{"b"}, Unknown: []string{"a"}}, got); diff != "" {
		t.Error(diff)
	}
	why := target.Explain(Facts{ID: "a"})
	if lines := strings.Count(why.String(), "\n"); lines > 1000 {
		t.Errorf("the explanation has %d lines", lines)
	}
	if _, err := data.Pack(why.Data()); err != nil {
		t.Error(err)
	}
}

func TestDeepFactsAreNotSearchedExponentially(t *testing.T) {
	grains := data.MapOf("a", "leaf")
	for range 80 {
		grains = data.MapOf("a", grains)
	}
	for expr, want := range map[string]Match{
		strings.Repeat("a:", 81) + "other": No,
		strings.Repeat("*:", 90) + "other": No,
		strings.Repeat("*:", 90) + "leaf":  Yes,
	} {
		if got := mustParse(t, "grain", expr, nil).Match(Facts{Grains: grains}); got != want {
			t.Errorf("%q = %v, want %v", expr, got, want)
		}
	}
}

func TestRunawayRegexIsUnknownAndSoonNotTried(t *testing.T) {
	fleet := make([]Facts, 10_000)
	for i := range fleet {
		fleet[i].ID = fmt.Sprintf("%s%05d", strings.Repeat("a", 100), i)
	}
	if got := mustParse(t, "compound", `not E@(a|aa)+\1$`, nil).Select(fleet); len(got.Unknown) != len(fleet) {
		t.Errorf("%d unknown and %d selected, want all unknown", len(got.Unknown), len(got.Match))
	}
}

func TestRegexBudgetIsRenewed(t *testing.T) {
	var budget regexBudget
	start := time.Unix(1, 0)
	budget.allows(start)
	budget.charge(slowAllowance)
	if budget.allows(start.Add(slowPeriod)) || !budget.allows(start.Add(slowPeriod+1)) {
		t.Error("a spent budget must refuse until its period ends, and no longer")
	}
}
