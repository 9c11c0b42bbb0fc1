package process

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitWordsAsPythonDoes(t *testing.T) {
	for line, want := range map[string][]string{
		" a\t b\n":          {"a", "b"},
		`a#b #c`:            {"a#b", "#c"},
		`'' "" x`:           {"", "", "x"},
		`a"b c"'d "e'`:      {`ab cd "e`},
		`"x\y" "\$" "\"\\"`: {`x\y`, `\$`, `"\`},
		`a\ b '\' \'`:       {"a b", `\`, "'"},
	} {
		if got, err := SplitWords(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
	for _, line := range []string{`'a`, `"a\"`, `a\`} {
		if got, err := SplitWords(line); err == nil {
			t.Errorf("%s: got %q, want an error", line, got)
		}
	}
}

func FuzzSplitWords(f *testing.F) {
	f.Add(`a "b\" c" 'd' \e`)
	f.Fuzz(func(t *testing.T, line string) {
		words, err := SplitWords(line)
		if err != nil {
			return
		}
		var quoted strings.Builder
		for _, word := range words {
			quoted.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "' ")
		}
		if again, err := SplitWords(quoted.String()); err != nil || !slices.Equal(again, words) {
			t.Errorf("%q became %q, %v", words, again, err)
		}
	})
}
