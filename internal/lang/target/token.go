package target

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A token is a term, an operator or a parenthesis of a compound target.
type token struct {
	word
	kind tokenKind
}

type tokenKind uint8

const (
	endToken tokenKind = iota
	termToken
	andToken
	orToken
	notToken
	openToken
	closeToken
)

func splitWords(all word) iter.Seq[word] {
	return func(yield func(word) bool) {
		rest := all
		for text := range strings.FieldsFuncSeq(all.text, data.IsSpace) {
			rest = rest.from(strings.Index(rest.text, text))
			if !yield(word{text, rest.offset}) {
				return
			}
			rest = rest.from(len(text))
		}
	}
}

// kindOf tells an operator, in any letter case, from a term.
func kindOf(text string) tokenKind {
	switch {
	case strings.EqualFold(text, "and"):
		return andToken
	case strings.EqualFold(text, "or"):
		return orToken
	case strings.EqualFold(text, "not"):
		return notToken
	}
	return termToken
}

// tokens yields what a word holds: "not(web*)" has four tokens, and "E@(a|b)" one.
func (w word) tokens(yield func(token) bool) {
	for {
		before, _, found := strings.Cut(w.text, "(")
		next := token{word{before, w.offset}, kindOf(before)}
		if !found || before != "" && next.kind == termToken {
			break
		}
		if before == "" {
			next.text, next.kind = "(", openToken
		}
		if !yield(next) {
			return
		}
		w = w.from(len(next.text))
	}
	end := termEnd(w.text)
	if end > 0 && !yield(token{word{w.text[:end], w.offset}, kindOf(w.text[:end])}) {
		return
	}
	for i := end; i < len(w.text); i++ {
		if !yield(token{word{")", w.offset + i}, closeToken}) {
			return
		}
	}
}

// termEnd returns where the closing parentheses begin that are not the term's own.
func termEnd(text string) int {
	end, open := 0, 0
	setsClose := true // Once a set is unclosed, no later one is looked for.
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '[':
			if setsClose {
				length := setLength(text[i:])
				i, setsClose = i+length, length > 0
			}
		case '(':
			open++
		case ')':
			if open == 0 {
				continue
			}
			open--
		}
		end = min(i+1, len(text))
	}
	return end
}

// gluedOperator returns the index of the operator in a word such as "a)and(b", or -1.
func gluedOperator(text string) int {
	end := strings.IndexByte(text, ')') + 1
	operator, _, opens := strings.Cut(text[end:], "(")
	if end == 0 || !opens || kindOf(operator) == termToken || termEnd(text[:end]) == end {
		return -1
	}
	return end
}

// setLength returns the index of the "]" that closes the set at the start of text, or 0.
func setLength(text string) int {
	first := 1
	if strings.HasPrefix(text, "[^") || strings.HasPrefix(text, "[!") {
		first++
	}
	for i := first; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if text[i] == ']' && i > first {
			return i
		}
	}
	return 0
}

// A prefix is the "G@" or "G|@" of a term. Its length is 0 if the term has none.
type prefix struct {
	letter    rune
	delimiter string
	length    int
}

func prefixOf(text string) prefix {
	letter, size := utf8.DecodeRuneInString(text)
	rest := text[size:]
	if _, width := utf8.DecodeRuneInString(rest); strings.ContainsRune("GPIJ", letter) && strings.HasPrefix(rest[width:], "@") {
		return prefix{letter, rest[:width], size + width + 1}
	}
	if unicode.IsLetter(letter) && strings.HasPrefix(rest, "@") {
		return prefix{letter, ":", size + 1}
	}
	return prefix{}
}

// prefixType returns the target type that a prefix's letter stands for, or "".
func prefixType(letter rune) string {
	types := [...]string{"", "grain", "grain_pcre", "pillar", "pillar_pcre", "list", "pcre", "ipcidr", "nodegroup"}
	return types[strings.IndexRune("GPIJLESN", letter)+1]
}
