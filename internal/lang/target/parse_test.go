package target

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestErrorsGivePlaceAndFix(t *testing.T) {
	_, nodegroups := loadFleet(t)
	for _, c := range []struct{ kind, expr, message, hint string }{
		{"glob", " ", "column 1: the target is empty", "'*'"},
		{"grains", "a:b", `column 1: "grains" is not a target type`, `"grain"`},
		{"grain", "os=Debian", `column 10: "os=Debian" has no ":" between`, `"os:Debian"`},
		{"pcre", "*.com", "column 1: invalid regular expression: nothing to repeat", `".*"`},
		{"ipcidr", "192.0.2.5/24", "column 1: network", "192.0.2.0/24"},
		{"ipcidr", "192.0.2.0/255.0.255.0", "column 11: ", "0 to 32"},
		{"ipcidr", "2001:db8::/ffff:ffff::", "column 12: ", "0 to 128"},
		{"ipcidr", "192.0.2.0/+24", "column 11: ", "0 to 32"},
		{"compound", "münchen* db*", `column 10: an operator is missing before "db*"`, `"and" or "or"`},
		{"compound", "not(a)and(b or c)", `column 7: an operator follows ")"`, "space"},
		{"compound", "a && b", "column 3: an operator is missing", `mean "and"`},
		{"compound", "G@os:Red Hat", "column 10: an operator is missing", `"?"`},
		{"compound", "a or  g@os:x", `column 7: "g@" is not a known prefix`, `"G@"`},
		{"compound", "a or P@os:x[y", "column 12: invalid regular expression: unterminated", "Python"},
		{"compound", "a and(b or c", `column 6: "(" is never closed`, `add ")"`},
		{"compound", "(a))", `column 4: ")" closes nothing`, "remove"},
		{"compound", "a or ()", "column 6: the parentheses are empty", "remove"},
		{"compound", "a AND", `column 6: a term is missing after "AND"`, "add a term"},
		{"compound", "G|@", `column 4: "G|@" has nothing after it`, "straight after"},
		{"compound", "L@a, G@b:c", "column 6: an operator is missing", `"and" or "or"`},
		{"compound", "a or N@linux", `column 8: nodegroup "linux" is not defined`, `"Linux"`},
		{"compound", "a or N@uses-dangling", `column 8: in nodegroup "dangling", column 23: nodegroup "no-such-group"`, "spelling"},
		{"compound", "a \x1b[2J", `column 3: an operator is missing before "\x1b[2J"`, "between"},
		{"nodegroup", "cycle-a", `column 1: in nodegroup "cycle-b", column 10: nodegroups form a cycle: cycle-a -> cycle-b -> cycle-a`, "remove"},
		{"compound", strings.Repeat("(", 5000), "column 1001: nested more than", "fewer"},
		{"compound", strings.Repeat("not ", 5000), "column 4001: nested more than", "fewer"},
		{"compound", strings.Repeat("a or ", maxTokens), "more than 200000 words", "list"},
		{"grain", strings.Repeat("a:", 500), "more than 100 delimiters", "split"},
		{"grain_pcre", strings.Repeat("a", maxPatterns) + ":" + strings.Repeat("b", maxPatterns+1), "MiB of patterns", "split"},
	} {
		_, err := Parse(Spec{Type: c.kind, Expr: c.expr}, nodegroups)
		malformed, ok := errors.AsType[*SyntaxError](err)
		if !ok {
			t.Errorf("%.40q: got %v, want a SyntaxError", c.expr, err)
		} else if !strings.Contains(err.Error(), c.message) || !strings.Contains(malformed.Hint(), c.hint) {
			t.Errorf("%.40q:\n got %v (%s)\nwant %s (%s)", c.expr, err, malformed.Hint(), c.message, c.hint)
		}
	}
}

func TestCheckNodegroupsNamesTheBrokenOnes(t *testing.T) {
	_, nodegroups := loadFleet(t)
	nodegroups.Update(data.MapOf("blank", nil, "mapping", data.MapOf("a", "b"), 2024, "web*"))
	broken := CheckNodegroups(nodegroups)
	want := strings.Fields("blank cycle-a cycle-b dangling mapping no-operator self unbalanced uses-dangling")
	if got := slices.Sorted(maps.Keys(broken)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if e, ok := errors.AsType[*SyntaxError](broken["uses-dangling"]); !ok || e.UndefinedGroup != "no-such-group" {
		t.Errorf("got %#v, want UndefinedGroup set", broken["uses-dangling"])
	}
}

func TestSpecOf(t *testing.T) {
	for _, c := range []struct {
		tgt        data.Value
		kind, want string // want is "" for an error
	}{
		{1001, "", "1001"},
		{data.ListOf[any]("a", 2), "list", "a,2"},
		{&data.List{}, "list", ","},
		{data.Tuple{"a", "or", "G@b:c"}, "compound", "a or G@b:c"},
		{data.ListOf("web 1"), "list", ""},
		{data.ListOf("a"), "glob", ""},
		{nil, "glob", ""},
	} {
		if spec, err := SpecOf(c.tgt, c.kind, ""); spec.Expr != c.want || (err != nil) != (c.want == "") {
			t.Errorf("SpecOf(%s, %q) = %q, %v; want %q", data.Repr(c.tgt), c.kind, spec.Expr, err, c.want)
		}
	}
}

func TestReportsWhatItReads(t *testing.T) {
	nodegroups := data.MapOf("guess", "I@key:a*")
	for _, c := range []struct{ kind, expr, want string }{
		{"compound", "web* or E@db", "false false false"},
		{"compound", "S@::1", "true false false"},
		{"compound", "G@a:* and I@b:c", "true true false"},
		{"compound", "a and not N@guess", "false true true"},
		{"compound_pillar_exact", "N@guess or J@a:.", "false true false"},
		{"pillar", "a:[b]", "false true true"},
		{"pillar_pcre", "a:b", "false true true"},
		{"pillar_exact", "a:b*", "false true false"},
	} {
		target := mustParse(t, c.kind, c.expr, nodegroups)
		if got := fmt.Sprint(target.ReadsGrains(), target.ReadsPillar(), target.HasPillarPattern()); got != c.want {
			t.Errorf("%s %q: grains, pillar, pattern = %s; want %s", c.kind, c.expr, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	fleet, nodegroups := loadFleet(f)
	f.Add(uint8(10), `not(G|@a|b or L@a, b) and (E@(a|[)])\) or S@::/0) or N@fuzz`, "", "(P@*:a:.) or N@web")
	f.Add(uint8(4), "location::*:z.", "::", "a,b")
	f.Fuzz(func(t *testing.T, kind uint8, expr, delimiter, definition string) {
		nodegroups.Set("fuzz", definition)
		target, err := Parse(Spec{Types()[int(kind)%len(Types())], expr, delimiter}, nodegroups)
		if err != nil {
			e, ok := errors.AsType[*SyntaxError](err)
			if !ok || e.Column < 1 || e.Column > utf8.RuneCountInString(expr)+1 || e.Hint() == "" {
				t.Fatalf("bad error %#v", err)
			}
			if text := e.Error() + e.Hint(); printable(text) != text {
				t.Fatalf("control characters in %q", text)
			}
		} else if got, why := target.Match(fleet[0]), target.Explain(fleet[0]); got != why.Value && why.Value != Unknown && got != Unknown {
			t.Fatalf("Match = %v, but\n%v", got, why)
		} else {
			checkOneAnswer(t, target, Spec{Types()[int(kind)%len(Types())], expr, delimiter}, nodegroups, fleet)
		}
	})
}

// checkOneAnswer holds Select, which takes short cuts, to Match, and a compound target to its negation.
// Unknown proves nothing, since a slow regex may give it at any time.
func checkOneAnswer(t *testing.T, target *Target, spec Spec, nodegroups *data.Map, fleet []Facts) {
	selected := target.Select(fleet)
	opposite, err := Parse(Spec{Type: "compound", Expr: "not ( " + spec.Expr + " )"}, nodegroups)
	for _, minion := range fleet {
		got := target.Match(minion)
		if got != Unknown && !slices.Contains(selected.Unknown, minion.ID) && slices.Contains(selected.Match, minion.ID) != (got == Yes) {
			t.Fatalf("%s: Match = %v, but Select = %v", minion.ID, got, selected)
		}
		if spec.Type == "compound" && err == nil && got != Unknown && opposite.Match(minion) == got {
			t.Fatalf("%s: it is %v both for the target and for its negation", minion.ID, got)
		}
	}
}
