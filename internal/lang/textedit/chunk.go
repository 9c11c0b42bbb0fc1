package textedit

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/regex"
)

// HasLines reports whether chunk fills whole lines of text, with any white space, or none, between its words.
func HasLines(text, chunk string) bool {
	text = strings.TrimPrefix(text, ByteOrderMark)
	words := strings.FieldsFunc(chunk, func(r rune) bool { return strings.ContainsRune(Space, r) })
	if len(words) == 0 {
		return slices.ContainsFunc(strings.Split(text, "\n"), isBlank)
	}
	rest := text
	for line := range strings.Lines(text) {
		if !isBlank(line) && startsWithWords(rest, words) {
			return true
		}
		rest = rest[len(line):]
	}
	return false
}

func isBlank(text string) bool { return strings.TrimLeft(text, Space) == "" }

func startsWithWords(text string, words []string) bool {
	for _, word := range words {
		var found bool
		if text, found = strings.CutPrefix(strings.TrimLeft(text, Space), word); !found {
			return false
		}
	}
	restOfLine, _, _ := strings.Cut(text, "\n")
	return isBlank(restOfLine)
}

// HasText reports whether chunk is anywhere in text, as it stands or as a regular expression.
func HasText(text, chunk string) (bool, error) {
	if strings.Contains(text, chunk) {
		return true, nil
	}
	if re, err := compileFor(text, chunk, regex.Multiline); err == nil {
		return found(re.Search(text))
	}
	return false, nil
}

func found(m *regex.Match, err error) (bool, error) { return m != nil, err }
