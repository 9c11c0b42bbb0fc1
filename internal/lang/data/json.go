package data

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// JSONOptions are the arguments of Python's json.dumps. The zero value gives one line of UTF-8.
type JSONOptions struct {
	Indent      *int // spaces for each level; nil for one line
	SortKeys    bool
	EnsureASCII bool

	// EscapeControls also escapes the characters that JSON allows but a terminal acts on.
	EscapeControls bool

	ItemSeparator string // ", " if empty, or "," with an Indent
	KeySeparator  string // ": " if empty
}

// JSON encodes v as Python's json.dumps does. Where that would fail, bytes and tuple keys are
// written as their Repr. A stray byte in a string is written as ParseJSON reads it back.
func JSON(v Value, o JSONOptions) ([]byte, error) { return AppendJSON(nil, v, o) }

// AppendJSON is JSON, appending to buf. After an error it returns buf as it was.
func AppendJSON(buf []byte, v Value, o JSONOptions) ([]byte, error) {
	if o.Indent != nil {
		o.ItemSeparator = cmp.Or(o.ItemSeparator, ",")
	}
	o.ItemSeparator, o.KeySeparator = cmp.Or(o.ItemSeparator, ", "), cmp.Or(o.KeySeparator, ": ")
	w := jsonWriter{JSONOptions: o, buf: buf}
	if err := w.value(v, 0); err != nil {
		return buf, err
	}
	return w.buf, nil
}

type jsonWriter struct {
	JSONOptions
	buf []byte
}

func (w *jsonWriter) write(text string) { w.buf = append(w.buf, text...) }

func (w *jsonWriter) value(v Value, depth int) error {
	if depth > MaxDepth {
		return ErrTooDeep
	}
	switch v := v.(type) {
	case nil, bool, int, float64:
		w.write(jsonLiteral(v))
	case string, []byte:
		w.quoted(Str(v))
	case *List:
		return w.array(v.Items, depth)
	case Tuple:
		return w.array(v, depth)
	case *Map:
		return w.object(v, depth)
	default:
		return fmt.Errorf("cannot write a value of type %s as JSON", TypeName(v))
	}
	return nil
}

// jsonLiteral is Str, with JSON's spelling of constants.
func jsonLiteral(v Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(v)
	case float64:
		if math.IsNaN(v) {
			return "NaN"
		}
		return strings.Replace(formatFloat(v), "inf", "Infinity", 1)
	}
	return Str(v)
}

func (w *jsonWriter) array(items []Value, depth int) error {
	w.write("[")
	for i, item := range items {
		w.startMember(i, depth+1)
		if err := w.value(item, depth+1); err != nil {
			return err
		}
	}
	w.end("]", len(items), depth)
	return nil
}

func (w *jsonWriter) object(m *Map, depth int) error {
	if w.SortKeys {
		m = m.Sorted()
	}
	w.write("{")
	for i := range m.Len() {
		w.startMember(i, depth+1)
		w.quoted(jsonLiteral(m.entries[i].key))
		w.write(w.KeySeparator)
		if err := w.value(m.entries[i].value, depth+1); err != nil {
			return err
		}
	}
	w.end("}", m.Len(), depth)
	return nil
}

func (w *jsonWriter) startMember(i, depth int) {
	if i > 0 {
		w.write(w.ItemSeparator)
	}
	w.newline(depth)
}

func (w *jsonWriter) end(bracket string, members, depth int) {
	if members > 0 {
		w.newline(depth)
	}
	w.write(bracket)
}

func (w *jsonWriter) newline(depth int) {
	if w.Indent != nil {
		w.write("\n")
		w.write(strings.Repeat(" ", max(*w.Indent, 0)*depth))
	}
}

// The characters that have a short escape in JSON, and the letter of each.
const (
	jsonEscaped = "\"\\\b\f\n\r\t/"
	jsonLetters = `"\bfnrt/`
)

func (w *jsonWriter) quoted(text string) {
	w.write(`"`)
	written := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c <= '~' && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := DecodeRune(text[i:])
		if r <= '\\' || w.EnsureASCII || utf16.IsSurrogate(r) || (w.EscapeControls && IsControl(r)) {
			w.write(text[written:i])
			w.escape(r)
			written = i + size
		}
		i += size
	}
	w.write(text[written:])
	w.write(`"`)
}

func (w *jsonWriter) escape(r rune) {
	if i := strings.IndexRune(jsonEscaped, r); i >= 0 {
		w.buf = append(w.buf, '\\', jsonLetters[i])
	} else if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
		w.buf = fmt.Appendf(w.buf, `\u%04x\u%04x`, high, low)
	} else {
		w.buf = fmt.Appendf(w.buf, `\u%04x`, r)
	}
}
