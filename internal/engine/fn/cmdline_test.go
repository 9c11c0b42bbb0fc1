package fn

import (
	"os"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func describe(args Args) string {
	return data.Repr(data.ListOf(args.Positional...)) + " " + data.Repr(args.Keyword)
}

// The cases were recorded from test.arg in Salt 3006.0.
func TestParseWordsMatchesSalt(t *testing.T) {
	content, err := os.ReadFile("testdata/words.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		parsed, err := data.ParseJSON([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		c := parsed.(*data.Map)
		var words []string
		for _, word := range c.Value("words").(*data.List).Items {
			words = append(words, word.(string))
		}
		want := data.Repr(c.Value("args")) + " " + data.Repr(c.Value("kwargs"))
		if got := describe(ParseWords(words, nil)); got != want {
			t.Errorf("%s: got %s, want %s", c.Value("name"), got, want)
		}
	}
}

func TestParseWords(t *testing.T) {
	words := []string{"raw=[1]", "n=1", "n=2", "é=3\n", "1a=b", "A=1\necho $A"}
	want := `['1a=b', 'A=1\necho $A'] {'raw': '[1]', 'n': 2, 'é': 3}`
	if got := describe(ParseWords(words, []string{"raw"})); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzParseWords(f *testing.F) {
	for _, seed := range []string{"k={a: [1]}", "echo a: b # c", "1_000", "{__kwarg__: true, a: 1, b: 2}", "x==1", "k=a\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		args := ParseWords([]string{word}, nil)
		if len(args.Positional)+args.Keyword.Len() != 1 && !strings.ContainsAny(word, "{#") { // A map may hold keywords.
			t.Fatalf("one word became %s", describe(args))
		}
		if _, err := data.Pack(data.Tuple{data.Tuple(args.Positional), args.Keyword}); err != nil && strings.Count(word, "[")+strings.Count(word, "{") < data.MaxDepth/2 {
			t.Fatalf("%s cannot be sent: %v", describe(args), err)
		}
		if name, value, isKeyword := CutKeyword(word); isKeyword {
			if kept := ParseWords([]string{word}, []string{name}).Keyword.Value(name); kept != value || name+"="+value != strings.TrimSuffix(word, "\n") {
				t.Fatalf("--no-parse gave %s=%q", name, kept)
			}
		} else if command := "echo " + word + " x"; !strings.Contains(word, "#") && !data.Equal(ParseWords([]string{command}, nil).Positional[0], command) {
			t.Fatalf("the command %q became %s", command, describe(ParseWords([]string{command}, nil)))
		}
	})
}
