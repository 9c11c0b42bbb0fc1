package py

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// mapText converts the strings of a method's result, which may be in a list or tuple.
func mapText(result Value, convert func(string) Value) Value {
	if text, ok := result.(string); ok {
		return convert(text)
	}
	items, _ := data.Items(result)
	for i, item := range items {
		items[i] = mapText(item, convert)
	}
	return result
}

// borrow gives another type a method of str, with its receiver and arguments converted to text.
func borrow(m methodTable, of receiver, name string, argument func(t *Thread, v Value) Value, result func(string) Value) {
	method := m[name][ofString]
	m[name][of] = &Method{method.Signature, func(t *Thread, self Value, v []Value) Value {
		args := slices.Clone(v)
		for i, arg := range args {
			if !Same(arg, method.defaults[i]) {
				args[i] = argument(t, arg)
			}
		}
		return mapText(method.body(t, argument(t, self), args), result)
	}}
}

// highBytes is where bytes above ASCII sit while a method of str works on them: in a private-use
// block, so that they are no letter or space.
const highBytes = 0xe000

func bytesAsText(b []byte) string {
	var out strings.Builder
	for _, c := range b {
		if c < utf8.RuneSelf {
			out.WriteByte(c)
		} else {
			out.WriteRune(highBytes + rune(c))
		}
	}
	return out.String()
}

func textAsBytes(text string) Value {
	b := make([]byte, 0, len(text))
	for _, r := range text {
		b = append(b, byte(r))
	}
	return b
}

func mustBytes(v Value) []byte {
	b, ok := v.([]byte)
	if !ok {
		panic(WrongType("expected bytes, got", v))
	}
	return b
}

func bytesArgument(t *Thread, v Value) Value {
	if tuple, ok := v.(data.Tuple); ok {
		texts := make(data.Tuple, len(tuple))
		for i, item := range tuple {
			texts[i] = bytesAsText(mustBytes(item))
		}
		return texts
	}
	if v == nil || isInteger(v) {
		return v
	}
	return t.Result(bytesAsText(mustBytes(v)))
}

// percentBytes is % for bytes.
func (t *Thread) percentBytes(format []byte, given Value) Value {
	if _, ok := given.([]byte); ok {
		given = data.Tuple{given}
	}
	if tuple, ok := given.(data.Tuple); ok {
		args := t.Copy(tuple)
		for i, arg := range args {
			if !IsNumber(arg) {
				args[i] = bytesArgument(t, arg)
			}
		}
		given = data.Tuple(args)
	}
	return textAsBytes(t.percent(bytesAsText(format), given).(string))
}

func defineBytesMethods(m methodTable) {
	for name := range strings.FieldsSeq(`capitalize center count endswith expandtabs find index isalnum isalpha isascii
		isdigit islower isspace istitle isupper ljust lower lstrip partition removeprefix removesuffix replace rfind
		rindex rjust rpartition rsplit rstrip split splitlines startswith strip swapcase title upper zfill`) {
		borrow(m, ofBytes, name, bytesArgument, textAsBytes)
	}
	define(m, ofBytes, "join(iterable)", func(t *Thread, b []byte, v []Value) Value {
		return []byte(t.Join(t.Items(v[0]), string(b), func(item Value) string { return string(mustBytes(item)) }))
	})
	define(m, ofBytes, "hex()", func(_ *Thread, b []byte, _ []Value) Value { return hex.EncodeToString(b) })
	define(m, ofBytes, "decode(encoding='utf-8', errors='strict')", decode)
}

// A codec is an encoding: UTF-8, UTF-16, or one whose bytes are the first code points.
type codec struct {
	highest rune
	utf16   interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
}

func codecNamed(name Value) codec {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(MustText(name))) {
	case "utf8":
		return codec{highest: unicode.MaxRune}
	case "ascii", "usascii":
		return codec{highest: unicode.MaxASCII}
	case "latin1", "iso88591":
		return codec{highest: unicode.MaxLatin1}
	case "utf16le":
		return codec{unicode.MaxRune, binary.LittleEndian}
	case "utf16be":
		return codec{unicode.MaxRune, binary.BigEndian}
	}
	panic(Errorf("LookupError", "unknown encoding").About(name))
}

// substitute returns what stands for a character that cannot be converted.
func substitute(errors Value, replacement string) string {
	switch MustText(errors) {
	case "ignore":
		return ""
	case "replace":
		return replacement
	}
	panic(Errorf("UnicodeError", "the text is not valid in that encoding"))
}

func encode(_ *Thread, s string, v []Value) Value {
	c := codecNamed(v[0])
	out := make([]byte, 0, len(s))
	switch {
	case c.utf16 != nil:
		for _, unit := range utf16.Encode([]rune(s)) {
			out = c.utf16.AppendUint16(out, unit)
		}
	case c.highest == unicode.MaxRune:
		out = append(out, s...)
	default:
		for _, r := range s {
			if r <= c.highest {
				out = append(out, byte(r))
			} else {
				out = append(out, substitute(v[1], "?")...)
			}
		}
	}
	return out
}

func decode(_ *Thread, b []byte, v []Value) Value {
	c := codecNamed(v[0])
	var out strings.Builder
	if c.utf16 != nil {
		var units []uint16
		for ; len(b) > 1; b = b[2:] {
			units = append(units, c.utf16.Uint16(b))
		}
		out.WriteString(string(utf16.Decode(units)))
		c.highest = -1 // An odd byte is left over.
	}
	for len(b) > 0 {
		r, size := rune(b[0]), 1
		if c.highest == unicode.MaxRune {
			r, size = utf8.DecodeRune(b)
		}
		if b = b[size:]; r > c.highest || (r == utf8.RuneError && size == 1) {
			out.WriteString(substitute(v[1], string(utf8.RuneError)))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
