package regex

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	whitespace  = " \t\n\r\v\f"
	digits      = "0123456789"
	octalDigits = "01234567"
	hexDigits   = "0123456789abcdefABCDEF"
)

// fail abandons a parse. The entry point turns it into an error with catch.
func fail(offset int, format string, args ...any) {
	panic(&Error{Offset: offset, Problem: fmt.Sprintf(format, args...)})
}

func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case *Error:
		*err = caught
	default:
		panic(caught)
	}
}

// A scanner reads the pieces that patterns and replacement templates have in common.
type scanner struct {
	text string
	at   int
}

func (s *scanner) done() bool   { return s.at == len(s.text) }
func (s *scanner) rest() string { return s.text[s.at:] }

// sees reports whether the next byte is one of chars.
func (s *scanner) sees(chars string) bool {
	return !s.done() && strings.IndexByte(chars, s.text[s.at]) >= 0
}

func (s *scanner) take(prefix string) bool {
	found := strings.HasPrefix(s.rest(), prefix)
	if found {
		s.at += len(prefix)
	}
	return found
}

func (s *scanner) takeWhile(chars string, limit int) string {
	start := s.at
	for s.at-start < limit && s.sees(chars) {
		s.at++
	}
	return s.text[start:s.at]
}

func (s *scanner) next() rune {
	if s.done() {
		fail(s.at, "unexpected end of pattern")
	}
	char, size := data.DecodeRune(s.rest())
	s.at += size
	return char
}

// skipPast skips a comment, in which a backslash still hides the next character.
func (s *scanner) skipPast(end rune) bool {
	for !s.done() {
		switch s.next() {
		case end:
			return true
		case '\\':
			s.next()
		}
	}
	return false
}

func (s *scanner) name(end string) string {
	name, _, found := strings.Cut(s.rest(), end)
	if name == "" {
		fail(s.at, "missing group name")
	}
	if !found {
		fail(s.at, "missing %s, unterminated name", end)
	}
	s.at += len(name) + len(end)
	return name
}

// groupReference reads the number after a backslash, unless it is octal: a 0, or three digits.
func (s *scanner) groupReference() (int, bool) {
	start := s.at
	octal := s.takeWhile(octalDigits, 3)
	s.at = start
	if len(octal) == 3 || !s.sees(digits[1:]) {
		return 0, false
	}
	group, err := strconv.Atoi(s.takeWhile(digits, 2))
	return group, err == nil
}

// simpleEscape reads what follows the backslash at start, if it is octal or a control character.
func (s *scanner) simpleEscape(start int) (rune, bool) {
	if s.done() {
		fail(start, "bad escape (end of pattern)")
	}
	if i := strings.IndexByte(`abfnrtv\`, s.text[s.at]); i >= 0 {
		s.at++
		return rune("\a\b\f\n\r\t\v\\"[i]), true
	}
	if !s.sees(octalDigits) {
		return 0, false
	}
	char, err := strconv.ParseUint(s.takeWhile(octalDigits, 3), 8, 8)
	if err != nil {
		fail(start, "octal escape value %s outside of range 0-0o377", s.text[start:s.at])
	}
	return rune(char), true
}

// otherEscape reads an escaped character that has no meaning. Letters and digits are reserved.
func (s *scanner) otherEscape(start int) rune {
	char := s.next()
	if isASCIIAlnum(char) {
		fail(start, `bad escape \%c`, char)
	}
	return char
}

// charEscape reads an escape of a pattern that stands for one character.
func (s *scanner) charEscape(start int) rune {
	if char, ok := s.simpleEscape(start); ok {
		return char
	}
	var size int
	switch {
	case s.take("x"):
		size = 2
	case s.take("u"):
		size = 4
	case s.take("U"):
		size = 8
	case s.take("N{"):
		fail(start, `\N{name} is not supported: write the character, or \u and its number`)
	default:
		return s.otherEscape(start)
	}
	hex := s.takeWhile(hexDigits, size)
	if len(hex) != size {
		fail(start, "incomplete escape %s", s.text[start:s.at])
	}
	char, err := strconv.ParseInt(hex, 16, 32)
	if err != nil || char > unicode.MaxRune {
		fail(start, "bad escape %s", s.text[start:s.at])
	}
	return rune(char)
}

func isASCIIAlnum(char rune) bool {
	return char <= unicode.MaxASCII && (unicode.IsLetter(char) || unicode.IsDigit(char))
}

func isIdentifier(name string) bool {
	for i, char := range name {
		starts := char == '_' || unicode.In(char, unicode.L, unicode.Nl)
		if !starts && (i == 0 || !unicode.In(char, unicode.Nd, unicode.Mn, unicode.Mc, unicode.Pc)) {
			return false
		}
	}
	return name != ""
}

func knownGroup(names []string, name string, offset int) int {
	group := slices.Index(names, name)
	if group < 0 {
		fail(offset, "unknown group name %q", name)
	}
	return group
}
