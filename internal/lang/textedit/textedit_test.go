package textedit

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// An editCase turns before into after, and then has nothing more to do. With fails, it gives that error.
type editCase struct {
	name                 string
	edit                 func(string) (string, error)
	before, after, fails string
}

func runEdits(t *testing.T, cases []editCase) {
	t.Helper()
	for _, c := range cases {
		got, err := c.edit(c.before)
		if c.fails != "" {
			if err == nil || !strings.Contains(err.Error(), c.fails) {
				t.Errorf("%s: got %v, want an error with %q", c.name, err, c.fails)
			}
			continue
		}
		if err != nil || got != c.after {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.after)
		}
		if again, err := c.edit(got); err != nil || again != got {
			t.Errorf("%s: a second edit gave %q, %v", c.name, again, err)
		}
	}
}

func TestReplace(t *testing.T) {
	runEdits(t, []editCase{
		{"an open last line", Replacement{Pattern: "^x", With: "y", Append: true}.Edit, "a", "a\ny\n", ""},
		{"added in a DOS file already", Replacement{Pattern: "^x", With: "y", Append: true}.Edit, "a\r\ny\r\n", "a\r\ny\r\n", ""},
		{"after the byte order mark", Replacement{Pattern: "x", With: "x", Prepend: true}.Edit, "\ufeffa\n", "\ufeffx\na\n", ""},
		{"after it, and found again", Replacement{Pattern: "^x", With: "y", Prepend: true}.Edit, "\ufeffa\n", "\ufeffy\na\n", ""},
		{"other bytes stay", Replacement{Pattern: `b\w*`, With: "c"}.Edit, "\xff bé\n", "\xff cé\n", ""},
		{"a missing group", Replacement{Pattern: "a", With: `\1`}.Edit, "b", "", "repl"},
		{"a bad pattern", Replacement{Pattern: "("}.Edit, "", "", `pattern "("`},
	})
}

func TestALongTextIsReplacedAsAWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var text strings.Builder
	for text.Len() < pieceSize+2000 {
		text.WriteString([]string{"0123456789", "a", "b", "A", " ", "\n", "\r\n", "é", "\xff", "ab = 1", "\n\n"}[random.IntN(11)])
	}
	for _, pattern := range []string{
		`^`, `$`, `^$`, `^ab = (\d)$`, `(?i)aB`, `[Aa]b`, `\bb\b`, `\B`, `a\sb`, `a[^x]b`, `\Aa?`, `.?\Z`, `(?s:a.b)`, `(?-m:^.)`,
		`(?<=\n)a`, `a(?=\n)`, `ab{,2}`, `(ab)?é|A`, `(a)\1`, `a\012b`, `(?x) a b`, `[]a]b`, `(?:ab){0}A`,
	} {
		re, err := regex.Compile(pattern, regex.Multiline|regex.ASCII)
		if err != nil {
			t.Fatal(err)
		}
		counts := []int{0}
		if pattern == "^" { // One count ends in the first piece, and one in the last.
			counts = append(counts, 5, strings.Count(text.String(), "\n")-5)
		}
		for _, count := range counts {
			want, _, _ := re.Sub(text.String(), `<\g<0>>`, count)
			got, err := Replacement{Pattern: pattern, With: `<\g<0>>`, Flags: regex.Multiline, Count: count}.Edit(text.String())
			if err != nil || got != want {
				t.Errorf("%s, count %d: %v, or the text differs from that of one search", pattern, count, err)
			}
		}
	}
}

func TestLine(t *testing.T) {
	line := func(content string, e LineEdit) func(string) (string, error) {
		e.Content, e.Indent = &content, true
		return func(text string) (string, error) {
			lines, err := e.Edit(Lines(text))
			return strings.Join(lines, ""), err
		}
	}
	runEdits(t, []editCase{
		{"indented", line("x", LineEdit{Mode: "ensure", After: "a"}), "  a\nb\n", "  a\n  x\nb\n", ""},
		{"after an open line", line("x", LineEdit{Mode: "ensure", After: "a"}), "b\r\na", "b\r\na\r\nx", ""},
		{"before the first", line("x", LineEdit{Mode: "ensure", Before: "a"}), "a\n", "x\na\n", ""},
		{"several lines", line("x\ny\n", LineEdit{Mode: "ensure", After: "a", Before: "b"}), "a\nb\n", "a\nx\ny\nb\n", ""},
		{"both anchors", line("x", LineEdit{Mode: "insert", After: "a", Before: "c"}), "a\nb\nc\n", "a\nb\nx\nc\n", ""},
		{"at the end", line("x", LineEdit{Mode: "insert", Location: "end"}), "a\r\n", "a\r\nx\r\n", ""},
		{"in an empty file", line("x", LineEdit{Mode: "insert", Location: "start"}), "", "x\n", ""},
		{"after the byte order mark", line("x", LineEdit{Mode: "insert", Location: "start"}), "\ufeffa\n", "\ufeffx\na\n", ""},
		{"content that is no pattern", line("f(", LineEdit{Mode: "delete"}), "f(\na\nf(\n", "a\n", ""},
		{"the open last line", line("a2", LineEdit{Mode: "replace", Match: "a"}), "b\na", "b\na2", ""},
		{"too wide a gap", line("x", LineEdit{Mode: "ensure", After: "a", Before: "d"}), "a\nb\nc\nd\n", "", "more than one line"},
		{"one line is both anchors", line("x", LineEdit{Mode: "ensure", After: "a", Before: "a"}), "a\n", "", "must come below"},
		{"no anchor", line("x", LineEdit{Mode: "ensure", After: "a"}), "", "", "no line matches"},
	})
}

func TestBlock(t *testing.T) {
	runEdits(t, []editCase{
		{"every block", Block{Start: "<", End: ">", Content: "x"}.Edit, "<\n>\na\n<\nb\n>\n", "<\nx\n>\na\n<\nx\n>\n", ""},
		{"after an open line", Block{Start: "<", End: ">", Content: "x", After: "a"}.Edit, "a", "a\n<\nx\n>\n", ""},
		{"no line to follow", Block{Start: "<", End: ">", After: "b"}.Edit, "a\n", "", "not found"},
		{"a marker in the content", Block{Start: "<", End: ">", Content: ">", Append: true}.Edit, "", "", "must not contain a marker"},
		{"two places", Block{Start: "<", End: ">", Append: true, Before: "a"}.Edit, "", "", "only one"},
	})
}

func TestKeyValues(t *testing.T) {
	set := func(count int) func(string) (string, error) {
		return func(text string) (string, error) {
			r, err := KeyValues{Values: data.MapOf("k", "v"), Separator: "=", Count: count, Append: true}.Edit(text)
			return r.Text, err
		}
	}
	runEdits(t, []editCase{
		{"after an open line", set(1), "a=1\r\nkey=2", "a=1\r\nkey=2\r\nk=v\r\n", ""},
		{"missing, with any count", set(-1), "", "k=v\n", ""},
		{"missing, with a count of two", set(2), "", "k=v\n", ""},
		{"removed", set(0), "k=v\nk=w\n", "", ""},
	})
}

func TestHasLines(t *testing.T) {
	const text = "\ufefffirst\n  a  = \"b c\"\r\n\nd\ne f # g"
	for chunk, want := range map[string]bool{
		"first": true, `a = "b c"`: true, "d\ne f # g\n": true, "\n": true, "a =": false, "f # g": false, "e f": false, "ef # g": false,
	} {
		if HasLines(text, chunk) != want {
			t.Errorf("%q: want %v", chunk, want)
		}
	}
}

func TestCommenter(t *testing.T) {
	for _, c := range []struct{ pattern, mark, plain, commented string }{
		{`(?i)^KEY`, "#", "key\n", "#key\n"},
		{`a|b$`, "//", "a\nab\n", "//a\nab\n"},
		{`cost \$`, "*", "cost $5\n", "*cost $5\n"},
		{`^x|^y`, "#", "y\n", "#y\n"},
	} {
		commenter, err := NewCommenter(c.pattern, c.mark)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := commenter.Comment(c.plain); err != nil || got.Text != c.commented {
			t.Errorf("%s: got %q, %v", c.pattern, got.Text, err)
		}
		if done, err := commenter.HasCommented(c.commented); err != nil || !done {
			t.Errorf("%s: not seen as commented: %v", c.pattern, err)
		}
	}
}
