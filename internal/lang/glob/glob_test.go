package glob

import (
	"strings"
	"testing"
)

func TestMatchFollowsFnmatch(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"web*", "web web1 web.a/b", "Web1 aweb"},
		{"*a*b", "ab xaxbab", "aba b"},
		{"m?n", "mün m\xffn m\nn", "mn müün"},
		{"[a-c]", "a b c", "d - ab"},
		{"[!a-c]", "d - ü", "a c"},
		{"[^a]", "^ a", "b"},
		{"[]a]", "] a", "[]a]"},
		{"[!]]", "a", "]"},
		{"[-a]", "- a", "0"},
		{"[a-]", "- a", "b"},
		{"[a-c-e]", "b - e", "d"},
		{"[c-ax]", "x", "a b c -"},
		{"[!c-a]", "a b", "ab"},
		{"a[", "a[", "a"},
		{"[]", "[]", "]"},
		{"[!]", "[!]", "a"},
		{"[*", "[ [x", "x"},
		{`\*`, `\ \x`, "*"},
		{"{a,b}", "{a,b}", "a"},
		{"\xff", "\xff", "\xfe \ufffd"},
		{strings.Repeat("*a", 50) + "b", strings.Repeat("a", 99) + "b", strings.Repeat("a", 5000)},
	} {
		for want, texts := range map[bool]string{true: c.matches, false: c.misses} {
			for text := range strings.SplitSeq(texts, " ") {
				if Match(c.pattern, text) != want {
					t.Errorf("Match(%q, %q) = %v", c.pattern, text, !want)
				}
			}
		}
	}
}

func TestFoldLowersAsPythonDoes(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"DEB*", "Debian", true},
		{"[A-D]*", "centOS", true},
		{"zürich", "ZÜRICH", true},
		{"zurich", "ZÜRICH", false},
		{"οδος", "ΟΔΟΣ", true},
		{"İzmir", "İZMIR", true},
		{"izmir", "İzmir", false},
	} {
		if got := CompileFold(c.pattern).Match(c.text); got != c.want {
			t.Errorf("CompileFold(%q).Match(%q) = %v", c.pattern, c.text, got)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("w[!a-c]?*[]", "wd1[]")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		p := Compile(pattern)
		if got := p.Match(text); !p.HasWildcard() && got != (pattern == text) {
			t.Errorf("literal %q against %q = %v", pattern, text, got)
		}
		if got := Match(Escape(pattern), text); got != (pattern == text) {
			t.Errorf("escaped %q against %q = %v", pattern, text, got)
		}
	})
}
