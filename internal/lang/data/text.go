package data

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsSpace is Python's test for white space, which counts four separator controls that Go's does not.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || (r >= 0x1c && r <= 0x1f) }

// IsASCII is Python's str.isascii.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// SplitCommas returns the items between the commas of each text, trimmed, and without the empty ones.
func SplitCommas(texts ...string) (items []string) {
	for _, text := range texts {
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// strayByte plus a byte that is not part of valid UTF-8 is the code point that stands for it.
const strayByte = 0xdc00

// DecodeRune returns the first character of text. As with Python's surrogateescape, a byte that is
// not UTF-8 is a surrogate, and so equals only itself.
func DecodeRune(text string) (r rune, size int) {
	if r, size = utf8.DecodeRuneInString(text); r == utf8.RuneError && size == 1 {
		r = strayByte + rune(text[0])
	}
	return r, size
}

// LineEnd returns where the first line of text ends and the next starts, by Python's str.splitlines.
func LineEnd(text string) (end, next int) {
	for i := range len(text) {
		switch c := text[i]; {
		case c >= ' ' && c < utf8.RuneSelf:
		case c == '\r' && strings.HasPrefix(text[i+1:], "\n"), c == 0xc2 && strings.HasPrefix(text[i:], "\u0085"):
			return i, i + 2
		case c >= '\n' && c <= '\r', c >= 0x1c && c <= 0x1e:
			return i, i + 1
		case c == 0xe2 && (strings.HasPrefix(text[i:], "\u2028") || strings.HasPrefix(text[i:], "\u2029")):
			return i, i + 3
		}
	}
	return len(text), len(text)
}

// Str is Python's str.
func Str(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int:
		return strconv.Itoa(v)
	case float64:
		return formatFloat(v)
	}
	return Repr(v)
}

// IsControl reports whether r acts on a terminal instead of showing: the C0 and C1 codes, DEL,
// and the characters that change the direction of text.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || (r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r))
}

// Repr is Python's repr.
func Repr(v Value) string {
	var p reprWriter
	p.value(v)
	return p.String()
}

type reprWriter struct {
	strings.Builder
	open []Value // the lists and maps being written, to notice one that holds itself
}

func (p *reprWriter) value(v Value) {
	switch v := v.(type) {
	case nil, bool, int, float64:
		p.WriteString(Str(v))
	case string:
		runes := make([]rune, 0, len(v))
		for v != "" {
			r, size := DecodeRune(v)
			runes, v = append(runes, r), v[size:]
		}
		p.quoted(runes, unicode.MaxRune)
	case []byte:
		p.WriteByte('b')
		runes := make([]rune, len(v))
		for i, b := range v {
			runes[i] = rune(b)
		}
		p.quoted(runes, unicode.MaxASCII)
	case Tuple:
		p.WriteByte('(')
		p.items(v)
		if len(v) == 1 {
			p.WriteByte(',')
		}
		p.WriteByte(')')
	case *List:
		p.container(v, '[', ']', func() { p.items(v.Items) })
	case *Map:
		p.container(v, '{', '}', func() { p.entries(v) })
	default:
		fmt.Fprint(p, v)
	}
}

func (p *reprWriter) container(v Value, opening, closing byte, body func()) {
	p.WriteByte(opening)
	if len(p.open) > MaxDepth || slices.Contains(p.open, v) {
		p.WriteString("...")
	} else {
		p.open = append(p.open, v)
		body()
		p.open = p.open[:len(p.open)-1]
	}
	p.WriteByte(closing)
}

func (p *reprWriter) items(items []Value) {
	for i, item := range items {
		if i > 0 {
			p.WriteString(", ")
		}
		p.value(item)
	}
}

func (p *reprWriter) entries(m *Map) {
	separator := ""
	for key, value := range m.All() {
		p.WriteString(separator)
		p.value(key)
		p.WriteString(": ")
		p.value(value)
		separator = ", "
	}
}

// quoted escapes what is not printable, and all above highest.
func (p *reprWriter) quoted(text []rune, highest rune) {
	quote := '\''
	if slices.Contains(text, '\'') && !slices.Contains(text, '"') {
		quote = '"'
	}
	p.WriteRune(quote)
	for _, r := range text {
		switch {
		case r == quote || r == '\\':
			p.WriteByte('\\')
			p.WriteRune(r)
		case r == '\n':
			p.WriteString(`\n`)
		case r == '\r':
			p.WriteString(`\r`)
		case r == '\t':
			p.WriteString(`\t`)
		case r <= highest && unicode.IsPrint(r):
			p.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(p, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(p, `\u%04x`, r)
		default:
			fmt.Fprintf(p, `\U%08x`, r)
		}
	}
	p.WriteRune(quote)
}

func formatFloat(f float64) string {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || (size != 0 && size < 1e-4):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
