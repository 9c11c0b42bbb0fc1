package yaml

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// checkShape learns from one text, and compares Fill with Load on the text with other words.
func checkShape(t *testing.T, text, other string) (filled bool) {
	t.Helper()
	outline, words := Outline(text, nil)
	shape := NewShape(outline, words)
	for _, text := range []string{text, strings.ReplaceAll(outline, gap, other)} {
		sameOutline, words := Outline(text, nil)
		got, ok := shape.Fill(words)
		if !ok || sameOutline != outline {
			return false
		}
		if want, err := Load([]byte(text)); err != nil || data.Repr(got) != data.Repr(want) {
			t.Fatalf("%q: filled %s, but loaded %s, %v", text, data.Repr(got), data.Repr(want), err)
		}
	}
	return true
}

func TestShapesAgreeWithLoad(t *testing.T) {
	if !checkShape(t, "a:\n  host: web1\n  l:\n    - 10.0.0.1:80\n  f: {x: 1}\n", "yes") {
		t.Error("an ordinary document has no shape")
	}
	starts := []string{"a: ", "b: ", "c: ", "- ", "- d: ", "? ", ": ", "", "# e: ", "<<: ", "--- ", "f: {g: ", "h: [i: ", "j: &k- ", "l: !!str ", "m: '- "}
	ends := []string{"x", "1", "0644", "1:30", "1.5", "no", "null", "0x_", "a:b", "a::b", "a-", "u@h", "2001-01-01", "|", ">", "", "}", "]", "'", "!!set", "!!omap", "*k-", "x # y"}
	random, filled := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		var text strings.Builder
		for range 1 + random.IntN(3) {
			text.WriteString(strings.Repeat("  ", random.IntN(2)) + starts[random.IntN(len(starts))] + ends[random.IntN(len(ends))] + "\n")
		}
		if checkShape(t, text.String(), ends[random.IntN(13)]) {
			filled++
		}
	}
	if filled < 1000 {
		t.Errorf("only %d documents had a shape", filled)
	}
}

func FuzzShape(f *testing.F) {
	f.Add("a: b\nc:\n  - d\ne: {f: g\n  }\n", "1:2")
	f.Add("a: |\n  b: c\nd: !!set\n  e: f", "off")
	f.Fuzz(func(t *testing.T, text, other string) { checkShape(t, text, other) })
}
