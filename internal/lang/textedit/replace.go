package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/regex"
)

// A Replacement is the edit of file.replace.
type Replacement struct {
	Pattern, With string
	Flags         regex.Flags
	Count         int  // 0 for all
	Literal       bool // With has no escapes or group references

	// Append or Prepend adds Fallback, or else With, if neither it nor Pattern is in the text.
	Append, Prepend bool
	Fallback        *string
	Newline         string // ends that line; by default \n
}

// compileFor compiles a pattern as Salt does for a file's bytes, in which \w and case know only
// ASCII. The time allowed for a search grows with the text.
func compileFor(text, pattern string, flags regex.Flags) (*regex.Regexp, error) {
	re, err := regex.Compile(pattern, flags&^regex.Unicode|regex.ASCII)
	if err != nil {
		return nil, fmt.Errorf("pattern %q: %w", pattern, err)
	}
	return re.WithTimeout(regex.DefaultTimeout + time.Duration(len(text)>>20)*time.Second), nil
}

// Search reports whether the pattern matches anywhere in text.
func (r Replacement) Search(text string) (bool, error) {
	re, err := compileFor(text, r.Pattern, r.Flags)
	if err != nil {
		return false, err
	}
	return found(re.Search(text))
}

// Edit returns text with the replacement made.
func (r Replacement) Edit(text string) (string, error) {
	if r.Append && r.Prepend {
		return "", errors.New("only one of append_if_not_found and prepend_if_not_found is permitted")
	}
	edited, matches, err := r.substitute(text)
	if err != nil || matches > 0 || !r.Append && !r.Prepend {
		return edited, err
	}
	line := r.With
	if r.Fallback != nil {
		line = *r.Fallback
	}
	// Salt looks with the pattern's flags, so without MULTILINE it adds the line on every run.
	added := Replacement{Pattern: "^" + regex.Escape(cmp.Or(line, r.With)) + `\r?$`, Flags: r.Flags | regex.Multiline}
	if _, matches, err = added.substitute(strings.TrimPrefix(text, ByteOrderMark)); err != nil || matches > 0 {
		return text, err
	}
	if r.Prepend {
		return Prepend(text, cmp.Or(r.Newline, "\n"), line), nil
	}
	return Append(text, cmp.Or(r.Newline, "\n"), line), nil
}

// pieceSize is how much of a long text is searched at a time. The engine needs up to twelve bytes for each.
const pieceSize = 64 << 10

func (r Replacement) substitute(text string) (edited string, matches int, err error) {
	re, err := compileFor(text, r.Pattern, r.Flags)
	if err != nil {
		return "", 0, err
	}
	template := r.With
	if r.Literal {
		template = strings.ReplaceAll(template, `\`, `\\`)
	}
	if _, _, err := re.Sub("", template, -1); err != nil {
		return "", 0, fmt.Errorf("repl: %w", err)
	}
	if len(text) <= pieceSize {
		return re.Sub(text, template, r.Count)
	}
	needle, ok := withinLines(r.Pattern, r.Flags)
	if !ok {
		return re.Sub(text, template, r.Count)
	}
	var pieces []string
	for more := true; more; {
		var piece string
		piece, text, more = cutPiece(text)
		if (r.Count == 0 || matches < r.Count) && strings.Contains(piece, needle) {
			var n int
			if piece, n, err = re.Sub(piece, template, max(0, r.Count-matches)); err != nil {
				return "", 0, err
			}
			matches += n
		}
		pieces = append(pieces, piece)
	}
	return strings.Join(pieces, "\n"), matches, nil
}

// cutPiece cuts text around the first line break after pieceSize bytes.
func cutPiece(text string) (piece, rest string, more bool) {
	start := min(pieceSize, len(text))
	tail, rest, more := strings.Cut(text[start:], "\n")
	return text[:start+len(tail)], rest, more
}

// withinLines reports whether each match of a pattern is sure to depend on one line alone, and
// returns some text that all of them contain. It asks Go's parser, so it declines what that reads otherwise.
func withinLines(pattern string, flags regex.Flags) (needle string, ok bool) {
	readOtherwise := func(s string) bool { return strings.Contains(pattern, s) }
	if flags&^(regex.IgnoreCase|regex.ASCII|regex.Unicode) != regex.Multiline ||
		slices.ContainsFunc([]string{"{,", "{0", ",0", "[:", `\B`, `\1`, `\2`, `\3`, `\4`, `\5`, `\6`, `\7`}, readOtherwise) {
		return "", false
	}
	tree, err := syntax.Parse(pattern, syntax.Perl&^syntax.OneLine)
	if err != nil || crossesLines(tree) {
		return "", false
	}
	if flags&regex.IgnoreCase != 0 {
		return "", true
	}
	return requiredText(tree), true
}

func crossesLines(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpBeginText, syntax.OpEndText:
		return true
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if bounds[0] <= '\n' && '\n' <= bounds[1] {
				return true
			}
		}
	}
	return slices.ContainsFunc(re.Sub, crossesLines)
}

func requiredText(re *syntax.Regexp) (longest string) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			return string(re.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range re.Sub {
			if text := requiredText(part); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}
