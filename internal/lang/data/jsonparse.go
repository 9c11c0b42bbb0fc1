package data

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A JSONError reports JSON that cannot be read. It never quotes the input.
type JSONError struct {
	Line, Column int // from 1
	Problem      string
}

func (e *JSONError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

// ParseJSON decodes one value as Python's json.loads does: maps keep their order, the last of a
// repeated key wins, 1 and 1.0 differ, and NaN and Infinity are numbers. An integer too large
// for an int stays text. The input need not be trusted; an error is a *JSONError.
func ParseJSON(src []byte) (Value, error) {
	p := jsonParser{src: bytes.TrimPrefix(src, []byte("\ufeff"))}
	v, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.peek(); p.at < len(p.src) {
		return nil, p.fail(errTrailingData.Error())
	}
	return v, nil
}

// A jsonParser exists because encoding/json keeps the order of keys only token by token, which
// is many times too slow for a large roster.
type jsonParser struct {
	src     []byte
	at      int
	strings Interner
	members []Value // of every open collection, so that each is allocated once, at its size
}

func (p *jsonParser) fail(problem string) error {
	before := p.src[:p.at]
	return &JSONError{
		Line:    1 + bytes.Count(before, []byte{'\n'}),
		Column:  1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
		Problem: problem,
	}
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	for ; p.at < len(p.src); p.at++ {
		if c := p.src[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// accept steps over text if it comes next.
func (p *jsonParser) accept(text string) bool {
	end := p.at + len(text)
	if end > len(p.src) || string(p.src[p.at:end]) != text {
		return false
	}
	p.at = end
	return true
}

func (p *jsonParser) value(depth int) (Value, error) {
	switch c := p.peek(); {
	case depth > MaxDepth:
		return nil, p.fail(ErrTooDeep.Error())
	case c == '"':
		return p.text()
	case c == '[':
		items, err := p.collection(']', depth)
		return &List{Items: slices.Clone(items)}, err
	case c == '{':
		pairs, err := p.collection('}', depth)
		return MapOf(pairs...), err
	case p.accept("true"):
		return true, nil
	case p.accept("false"):
		return false, nil
	case p.accept("null"):
		return nil, nil
	case p.accept("NaN"):
		return math.NaN(), nil
	case p.accept("Infinity"):
		return math.Inf(1), nil
	case p.accept("-Infinity"):
		return math.Inf(-1), nil
	}
	return p.number()
}

// collection returns an array's items, or an object's keys and values, valid until the next call.
func (p *jsonParser) collection(closing byte, depth int) ([]Value, error) {
	first := len(p.members)
	for p.at++; p.peek() != closing; {
		if len(p.members) > first && !p.accept(",") {
			return nil, p.fail(fmt.Sprintf("expected ',' or '%c'", closing))
		}
		if closing == '}' {
			if err := p.key(); err != nil {
				return nil, err
			}
		}
		v, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		p.members = append(p.members, v)
	}
	p.at++
	members := p.members[first:]
	p.members = p.members[:first]
	return members, nil
}

func (p *jsonParser) key() error {
	if p.peek() != '"' {
		return p.fail("expected a key in double quotes")
	}
	key, err := p.text()
	if err != nil {
		return err
	}
	if p.peek() != ':' {
		return p.fail("expected ':'")
	}
	p.at++
	p.members = append(p.members, key)
	return nil
}

func (p *jsonParser) number() (Value, error) {
	start := p.at
	p.accept("-")
	if !p.accept("0") && !p.digits() {
		p.at = start
		return nil, p.fail("expected a value")
	}
	wholeEnd := p.at
	valid := !p.accept(".") || p.digits()
	if valid && (p.accept("e") || p.accept("E")) {
		_ = p.accept("+") || p.accept("-")
		valid = p.digits()
	}
	text := p.src[start:p.at]
	if !valid {
		return nil, p.fail("expected a digit")
	}
	if p.at > wholeEnd {
		f, _ := strconv.ParseFloat(string(text), 64) // Out of range is infinite, as in Python.
		return f, nil
	}
	if n, err := strconv.Atoi(string(text)); err == nil {
		return n, nil
	}
	return string(text), nil
}

func (p *jsonParser) digits() bool {
	start := p.at
	for p.at < len(p.src) && p.src[p.at] >= '0' && p.src[p.at] <= '9' {
		p.at++
	}
	return p.at > start
}

func (p *jsonParser) text() (Value, error) {
	var decoded []byte // nil until the first escape
	for p.at++; ; {
		start, end := p.at, p.at
		for end < len(p.src) && p.src[end] >= ' ' && p.src[end] != '"' && p.src[end] != '\\' {
			end++
		}
		p.at = end
		switch plain := p.src[start:end]; {
		case p.accept(`"`):
			if decoded != nil {
				plain = append(decoded, plain...)
			}
			return p.strings.intern(plain), nil
		case end == len(p.src) || p.src[end] != '\\':
			return nil, p.fail("a string is not closed, or holds a control character")
		default:
			var ok bool
			if decoded, ok = p.escape(append(decoded, plain...)); !ok {
				return nil, p.fail("a backslash starts no valid escape")
			}
		}
	}
}

// escape appends what the escape that comes next stands for.
func (p *jsonParser) escape(decoded []byte) ([]byte, bool) {
	if p.at+1 < len(p.src) {
		if i := strings.IndexByte(jsonLetters, p.src[p.at+1]); i >= 0 {
			p.at += 2
			return append(decoded, jsonEscaped[i]), true
		}
	}
	r, ok := p.codeUnit()
	if !ok {
		return nil, false
	}
	p.at += codeUnitLength
	low, _ := p.codeUnit()
	if pair := utf16.DecodeRune(r, low); pair != unicode.ReplacementChar {
		r, p.at = pair, p.at+codeUnitLength
	}
	if stray := r - strayByte; stray >= utf8.RuneSelf && stray <= math.MaxUint8 {
		return append(decoded, byte(stray)), true
	}
	return utf8.AppendRune(decoded, r), true
}

const codeUnitLength = len(`\u0000`)

// codeUnit returns the value of the \u escape that comes next, without stepping over it.
func (p *jsonParser) codeUnit() (rune, bool) {
	rest := p.src[p.at:]
	if len(rest) < codeUnitLength || string(rest[:2]) != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(string(rest[2:codeUnitLength]), 16, 16)
	return rune(n), err == nil
}
