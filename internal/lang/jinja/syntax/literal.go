package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const decimalDigits = "0123456789"

// codeToken emits one name, literal or operator.
func (l *lexer) codeToken() {
	rest := l.src[l.pos:]
	r, _ := utf8.DecodeRuneInString(rest)
	switch {
	case r >= '0' && r <= '9':
		kind, size := scanNumber(rest, l.src[l.pos-1] == '.')
		l.emit(kind, strings.ReplaceAll(rest[:size], "_", ""))
		l.pos += size
	case r == '_' || unicode.IsLetter(r):
		size := len(rest) - len(strings.TrimLeftFunc(rest, continuesName))
		l.emit(tokenName, rest[:size])
		l.pos += size
	case r == '"' || r == '\'':
		l.quoted(rest)
	default:
		l.operator(rest)
	}
}

func continuesName(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.In(r, unicode.Mn, unicode.Mc)
}

// digitsEnd steps over digits of the set, each of which may have one underscore before it.
func digitsEnd(text string, pos int, set string) int {
	for {
		next := pos
		if next < len(text) && text[next] == '_' {
			next++
		}
		if next == len(text) || strings.IndexByte(set, text[next]) < 0 {
			return pos
		}
		pos = next + 1
	}
}

// markedEnd steps over one of the marks and the digits after it, if both are at pos.
func markedEnd(text string, pos int, marks ...string) int {
	for _, mark := range marks {
		if rest, ok := strings.CutPrefix(text[pos:], mark); ok && rest != "" && rest[0] >= '0' && rest[0] <= '9' {
			return digitsEnd(text, pos+len(mark), decimalDigits)
		}
	}
	return pos
}

// scanNumber measures the number that starts text. After a dot it is an index, as in rows.0.1.
func scanNumber(text string, afterDot bool) (tokenKind, int) {
	whole := digitsEnd(text, 0, decimalDigits)
	end := markedEnd(text, markedEnd(text, whole, "."), "e", "E", "e+", "E+", "e-", "E-")
	if end > whole && !afterDot {
		return tokenFloat, end
	}
	if text[0] != '0' {
		return tokenInt, whole
	}
	if len(text) > 2 {
		if base := strings.IndexByte("bBoOxX", text[1]); base >= 0 {
			if end := digitsEnd(text, 2, []string{"01", "01234567", "0123456789abcdefABCDEF"}[base/2]); end > 2 {
				return tokenInt, end
			}
		}
	}
	return tokenInt, digitsEnd(text, 0, "0")
}

func (l *lexer) quoted(rest string) {
	for end := 1; end < len(rest); end++ {
		switch rest[end] {
		case '\\':
			end++
		case rest[0]:
			l.emit(tokenString, l.unescape(strings.ReplaceAll(rest[1:end], "\n", l.NewlineSequence)))
			l.moveTo(l.pos + end + 1)
			return
		}
	}
	fail(l.line, "a string is not closed")
}

func (l *lexer) unescape(text string) string {
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(text, `\`)
		if !found && out.Len() == 0 {
			return plain
		}
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		text = rest[l.escape(&out, rest):]
	}
}

// escape writes what a backslash before rest stands for, and returns how much of rest that took.
func (l *lexer) escape(out *strings.Builder, rest string) int {
	if i := strings.IndexByte(`\'"abfnrtv`, rest[0]); i >= 0 {
		out.WriteByte("\\'\"\a\b\f\n\r\t\v"[i])
		return 1
	}
	start, end, base := 1, 0, 16
	switch c := rest[0]; {
	case c == '\n':
		return 1
	case c == 'N':
		fail(l.line, `the \N escape is not supported: write the character, or use \u`)
	case c == 'x' || c == 'u' || c == 'U':
		end = 1 + 2<<strings.IndexByte("xuU", c)
	case c >= '0' && c <= '7':
		start, end, base = 0, min(3, len(rest)-len(strings.TrimLeft(rest, "01234567"))), 8
	default:
		out.WriteByte('\\')
		return 0
	}
	code, err := strconv.ParseUint(rest[start:min(end, len(rest))], base, 32)
	if err != nil || end > len(rest) || code > unicode.MaxRune {
		fail(l.line, `a string has a malformed \%c escape`, rest[0])
	}
	out.WriteRune(rune(code))
	return end
}

func (l *lexer) operator(rest string) {
	op := rest[:min(2, len(rest))]
	switch op {
	case "//", "**", "==", "!=", ">=", "<=":
	default:
		if op = op[:1]; !strings.ContainsAny(op, "+-/*%~[](){}><=.:|,;") {
			fail(l.line, "unexpected character in an expression")
		}
	}
	if i := strings.Index("([{", op); i >= 0 {
		l.brackets = append(l.brackets, ")]}"[i])
	} else if strings.ContainsAny(op, ")]}") {
		last := len(l.brackets) - 1
		if last < 0 {
			fail(l.line, "unexpected '%s'", op)
		}
		if l.brackets[last] != op[0] {
			fail(l.line, "unexpected '%s', expected '%c'", op, l.brackets[last])
		}
		l.brackets = l.brackets[:last]
	}
	l.emit(tokenOperator, op)
	l.pos += len(op)
}
