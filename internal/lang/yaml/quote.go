package yaml

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// literal spells None, a bool or a number.
func literal(v data.Value) string {
	text := strings.ToLower(data.Str(v))
	switch _, isFloat := v.(float64); {
	case v == nil:
		return "null"
	case !isFloat || strings.Contains(text, "."):
		return text
	}
	// YAML 1.1 knows a float by its dot: 1.0e+17, .inf, .nan.
	if i := strings.IndexAny(text, "in"); i >= 0 {
		return text[:i] + "." + text[i:]
	}
	return strings.Replace(text, "e", ".0e", 1)
}

func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029
}

// mustEscape reports whether r can be written only as an escape. Libyaml treats emoji so.
func (e *emitter) mustEscape(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n'
	}
	return e.ASCII || data.IsControl(r) || isBreak(r) || r == 0xfeff || r > unicode.ReplacementChar
}

// text writes a string in the lightest style that keeps it.
func (e *emitter) text(text string, at place) {
	switch {
	case !utf8.ValidString(text):
		e.binary([]byte(text), at)
	case strings.ContainsFunc(text, e.mustEscape) || strings.Contains(text, " \n") || strings.Contains(text, "\n "):
		e.doubleQuoted(text, at)
	case canBePlain(text, at.inFlow):
		e.token("")
		e.folded(text, at)
	default:
		e.token("'")
		e.folded(strings.ReplaceAll(text, "'", "''"), at)
		e.write("'")
	}
}

func canBePlain(text string, inFlow bool) bool {
	if impliedTag(text) != "!!str" {
		return false
	}
	switch first, last := text[0], text[len(text)-1]; {
	case text == "<<", text == "=", first == ' ', last == ' ', last == ':',
		strings.IndexByte("#,[]{}&*!|>'\"%@`", first) >= 0,
		(first == '-' || first == '?') && (len(text) == 1 || text[1] == ' '),
		strings.HasPrefix(text, "---"), strings.HasPrefix(text, "..."), strings.HasPrefix(text, noBreakSpace),
		strings.Contains(text, "\n"), strings.Contains(text, ": "), strings.Contains(text, " #"):
		return false
	}
	return !inFlow || !strings.ContainsAny(text, ",?[]{}:")
}

// canFold reports whether the space at text[i] should become a line break.
func (e *emitter) canFold(text string, i int, at place) bool {
	return !at.simpleKey && e.column > e.Width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// folded writes the body of a plain or single-quoted scalar, where one line break reads as a space.
func (e *emitter) folded(text string, at place) {
	for i := 0; i < len(text); {
		switch rest := text[i:]; {
		case rest[0] == '\n':
			for e.newline(); i < len(text) && text[i] == '\n'; i++ {
				e.newline()
			}
			e.lineAt(e.indented(at))
		case rest[0] == ' ' && e.canFold(text, i, at) && rest[1] != ' ':
			e.lineAt(e.indented(at))
			i++
		default:
			length := len(rest)
			if next := strings.IndexAny(rest[1:], " \n"); next >= 0 {
				length = next + 1
			}
			e.write(rest[:length])
			i += length
		}
	}
}

func (e *emitter) doubleQuoted(text string, at place) {
	e.token(`"`)
	for i, r := range text {
		switch {
		case e.mustEscape(r) || r == '\n' || r == '"' || r == '\\':
			e.write(escape(r))
		case r == ' ' && e.canFold(text, i, at):
			e.lineAt(e.indented(at))
			if text[i+1] == ' ' {
				e.write(`\`)
			}
		default:
			e.write(text[i : i+utf8.RuneLen(r)])
		}
	}
	e.write(`"`)
}

// DoubleQuote returns text as a scalar in double quotes, on one line and in ASCII.
func DoubleQuote(text string) string {
	quoted := []byte{'"'}
	for _, r := range text {
		if r < ' ' || r > '~' || r == '"' || r == '\\' {
			quoted = append(quoted, escape(r)...)
		} else {
			quoted = append(quoted, byte(r))
		}
	}
	return string(quoted) + `"`
}

func escape(r rune) string {
	const letters = `0abtnvfre"\N_LP`
	switch i := slices.Index([]rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029"), r); {
	case i >= 0:
		return `\` + letters[i:i+1]
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}

func (e *emitter) binary(raw []byte, at place) {
	const bytesPerLine = 57 // 76 characters of base64
	var lines strings.Builder
	for chunk := range slices.Chunk(raw, bytesPerLine) {
		lines.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
	}
	e.token("!!binary")
	if at.inFlow || len(raw) == 0 {
		e.doubleQuoted(lines.String(), at)
		return
	}
	e.token("|")
	for line := range strings.FieldsSeq(lines.String()) {
		e.lineAt(e.indented(at))
		e.write(line)
	}
}
