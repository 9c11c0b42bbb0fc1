package py

import (
	"strconv"
	"strings"
)

// A braceFormat is one call of str.format.
type braceFormat struct {
	t        *Thread
	args     []Value
	keywords Value
	escape   bool // the format is Markup

	automatic int // fields so far that had no name or number
	manual    bool
}

func (t *Thread) format(format Value, args []Value, keywords Value) Value {
	f := braceFormat{t: t, args: args, keywords: keywords}
	_, f.escape = format.(Markup)
	return Like(format, f.expand(MustText(format), 0))
}

func (f *braceFormat) expand(text string, depth int) string {
	if depth > 2 {
		panic(ValueError("the format string is nested too deeply"))
	}
	var out strings.Builder
	for {
		i := strings.IndexAny(text, "{}")
		if i < 0 {
			out.WriteString(text)
			return out.String()
		}
		out.WriteString(text[:i])
		switch brace, rest := text[i:i+1], text[i+1:]; {
		case strings.HasPrefix(rest, brace):
			out.WriteString(brace)
			text = rest[1:]
		case brace == "}":
			panic(ValueError("the format string has a single '}'"))
		default:
			s := scanner{rest}
			out.WriteString(f.field(&s, depth))
			CheckText(out.Len())
			text = s.rest
		}
	}
}

// until reads up to one of the stops, which must come.
func (s *scanner) until(stops string) string {
	i := strings.IndexAny(s.rest, stops)
	if i < 0 {
		panic(ValueError("a field of the format string is not closed"))
	}
	text := s.rest[:i]
	s.rest = s.rest[i:]
	return text
}

// braced reads through the brace that closes the field, and returns what came before it.
func (s *scanner) braced() string {
	start := s.rest
	for depth := 1; depth > 0; {
		if s.until("{}"); s.take("{}") == '{' {
			depth++
		} else {
			depth--
		}
	}
	return start[:len(start)-len(s.rest)-1]
}

// field reads from just after a field's opening brace through its closing one.
func (f *braceFormat) field(s *scanner, depth int) string {
	const endsName = ".[!:{}"
	t := f.t
	t.Step(1)
	name := s.until(endsName)
	v := f.argument(name, s.rest[0] != '.' && s.rest[0] != '[')
	for step := s.take(".["); step != 0; step = s.take(".[") {
		if step == '.' {
			v = t.Runtime.Attr(v, s.until(endsName))
		} else {
			v = t.Runtime.Item(v, numberOrName(s.until("]")))
			s.take("]")
		}
	}
	if s.take("!") != 0 {
		letter := s.take("sra")
		if letter == 0 {
			panic(ValueError("the format string has an unknown conversion"))
		}
		v = t.convert(v, letter)
	}
	var specText string
	switch s.take(":}") {
	case ':':
		specText = f.expand(s.braced(), depth+1)
	case 0:
		panic(ValueError("a field of the format string is malformed"))
	}
	text := t.formatValue(v, specText)
	if _, marked := v.(Marked); f.escape && !marked {
		return string(t.Escape(text))
	}
	return text
}

func numberOrName(text string) Value {
	if n, err := strconv.Atoi(text); err == nil && isDigit(text[0]) {
		return n
	}
	return text
}

// argument finds a field's value. The sandbox counts a field as numbered only if it is bare.
func (f *braceFormat) argument(name string, bare bool) Value {
	position, numbered := numberOrName(name).(int)
	switch {
	case numbered:
		f.manual = f.manual || bare
	case name == "":
		position = f.automatic
		f.automatic++
	default:
		return f.t.formatKey(f.keywords, name)
	}
	if f.manual && f.automatic > 0 {
		panic(ValueError("the format string mixes numbered and unnumbered fields"))
	}
	if position >= len(f.args) {
		panic(Errorf("IndexError", "there are not enough arguments for the format string"))
	}
	return f.args[position]
}
