package regex

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func mustCompile(t testing.TB, pattern string, flags Flags) *Regexp {
	t.Helper()
	re, err := Compile(pattern, flags)
	if err != nil {
		t.Fatalf("Compile(%q): %v", pattern, err)
	}
	return re
}

func TestRejectsWhatPythonRejects(t *testing.T) {
	for pattern, offset := range map[string]int{
		`*`: 0, `a**`: 2, `^*`: 1, `a(`: 1, `a)`: 1, `a[b`: 1, `a{2,1}`: 1, `(a)\2`: 3, `(a\1)`: 2, `a\`: 1,
		`[z-a]`: 1, `[\d-z]`: 1, `a(?i)`: 1, `(?L)a`: 2, `(?<=a+)`: 0, `(?P<a>)(?P<a>)`: 7, `(?(2)a)()`: 0, `\400`: 0,
		// The engine would take these.
		`(?<n>a)`: 0, `(?'n'a)`: 0, `\p{L}`: 0, `\z`: 0, `\G`: 0, `\e`: 0, `\cA`: 0, `(a)\k<1>`: 3, `(?n)`: 0, `(?(?=a)b)`: 0,
		strings.Repeat("(", 1000): maxNesting,
	} {
		_, err := Compile(pattern, 0)
		if malformed, ok := errors.AsType[*Error](err); !ok || malformed.Offset != offset {
			t.Errorf("Compile(%.20q) = %v, want an error at %d", pattern, err, offset)
		}
	}
}

func TestGroupsAreNumberedInOrder(t *testing.T) {
	m, err := mustCompile(t, `(?P<kind>\w+?)(\d+)(?P<rest>x)?`, 0).Search("é wéb12")
	if err != nil || m == nil {
		t.Fatal(m, err)
	}
	got := data.Repr(m.Groups(nil))
	if want := `('wéb', '12', None)`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if start, end := m.Span(2); start != 7 || end != 9 {
		t.Errorf("Span(2) = %d, %d; want byte offsets 7, 9", start, end)
	}
	if text, ok := m.Group(4); ok {
		t.Errorf("a group that does not exist holds %q", text)
	}
}

func TestSub(t *testing.T) {
	for _, c := range []struct {
		pattern, template, text string
		count                   int
		want                    string
	}{
		{`(?P<k>\w+)=(\w+)`, `\2=\g<k>\n\g<0>$1\.`, "a=b", 0, "b=a\na=b$1\\."},
		{`a`, `b`, "aaa", 2, "bba"},
		{`a`, `b`, "aaa", -1, "aaa"},
		{`x*`, `-`, "abxd", 0, "-a-b--d-"},
		{`|a`, `-`, "a", 0, "---"},
		{`b(.)`, `\1\1`, "\xffé b\xfe \xc3", 0, "\xffé \xfe\xfe \xc3"},
		{"\xff", ``, "\xfe\xff\ufffd", 0, "\xfe\ufffd"},
	} {
		if got, _, err := mustCompile(t, c.pattern, 0).Sub(c.text, c.template, c.count); err != nil || got != c.want {
			t.Errorf("%q.Sub(%q, %q) = %q, %v; want %q", c.pattern, c.text, c.template, got, err, c.want)
		}
	}
}

func TestRunawaySearchGivesUpWithoutQuotingTheText(t *testing.T) {
	re := mustCompile(t, `(a|aa)+\1$`, 0).WithTimeout(time.Millisecond)
	if _, err := re.Search(strings.Repeat("a", 200) + "secret"); !errors.Is(err, ErrTooCostly) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want ErrTooCostly", err)
	}
}

func TestBacktracksAcrossALargeFile(t *testing.T) {
	re := mustCompile(t, `(.|\n)*end`, 0).WithTimeout(time.Minute)
	if m, err := re.FullMatch(strings.Repeat("a line\n", 150_000) + "end"); m == nil {
		t.Errorf("no match: %v", err)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`(?ix)(?P<a>[^\W\d]+?)(?(a)\1|\b){,2}+ # c`, "ab\xff")
	f.Add(`(?:a{2000000000}){2000000000}`, "a")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if m, err := mustCompile(t, Escape(pattern), Verbose).FullMatch(pattern); m == nil {
			t.Errorf("escaped %q does not match itself: %v", pattern, err)
		}
		re, err := Compile(pattern, 0)
		if err != nil {
			return
		}
		same, _, err := re.WithTimeout(10*time.Millisecond).Sub(text, `\g<0>`, 0)
		if !errors.Is(err, ErrTooCostly) && (err != nil || same != text) {
			t.Errorf("%q changed %q to %q: %v", pattern, text, same, err)
		}
	})
}

func BenchmarkSubInLargeFile(b *testing.B) {
	re := mustCompile(b, `^#?(port|listen) \d+$`, Multiline)
	text := strings.Repeat("# é comment\nport 22\n", 50_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, n, err := re.Sub(text, `\1 2222`, 0); n != 50_000 {
			b.Fatal(n, err)
		}
	}
}

// FuzzAgreesWithGo spells patterns from the pieces that mean the same to Python and to Go's own regexp.
func FuzzAgreesWithGo(f *testing.F) {
	pieces := strings.Fields(`a b B - . ^ $ | ( ) (?: (?i: (?P<n> * + ? *? {2} {1,2} {2,} [ab] [^a] [a-c] []a] [^\W\d] [\d-] \d \w \W \s \S \b \. \x61 \A`)
	f.Add([]byte{8, 0, 7, 21, 9, 14, 26, 6}, "aB1")
	f.Fuzz(func(t *testing.T, choices []byte, text string) {
		var pattern []byte
		for _, choice := range choices[:min(len(choices), 20)] {
			pattern = append(pattern, pieces[int(choice)%len(pieces)]...)
		}
		text = strings.Map(func(r rune) rune { return rune("abB-. 1_"[r%8]) }, text[:min(len(text), 12)])
		theirs, theirErr := regexp.Compile(string(pattern))
		ours, err := Compile(string(pattern), 0)
		if err != nil || theirErr != nil { // They refuse different things, such as ^* and a*+.
			return
		}
		found, err := ours.Search(text)
		if want := theirs.MatchString(text); err != nil || (found != nil) != want {
			t.Fatalf("%s in %q: got %v, %v; want %v", string(pattern), text, found != nil, err, want)
		}
	})
}
