package deb822

import (
	"slices"
	"strings"
	"testing"
)

func TestFields(t *testing.T) {
	all := slices.Collect(Paragraphs("Name: a\r\nsuites:\r\n one\r\n# no\r\n\ttwo\r\nEmpty:\r\n\r\n\r\nNames: b\nText: x\n Name: c"))
	if len(all) != 2 {
		t.Fatalf("got %q", all)
	}
	if got := []string{all[0].Get("Name"), all[0].Get("Suites"), all[1].Get("Name"), all[1].Get("Text")}; !slices.Equal(got, []string{"a", "one two", "", "x Name: c"}) {
		t.Errorf("got %q", got)
	}
	if _, found := all[0].Lookup("Empty"); !found {
		t.Error("an empty field is not a missing one")
	}
}

func FuzzParagraphsLoseNothing(f *testing.F) {
	f.Add("\nA: 1\n 2\n\n\nB:")
	f.Fuzz(func(t *testing.T, text string) {
		var joined strings.Builder
		for p := range Paragraphs(text) {
			joined.WriteString(string(p))
			p.Get("A")
		}
		if joined.String() != text {
			t.Errorf("got %q", joined.String())
		}
	})
}
