package py

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A percentFormat is one use of "text % values".
type percentFormat struct {
	scanner
	t       *Thread
	args    []Value // those not yet used
	mapping Value
	escape  bool // the format is Markup
}

func (t *Thread) percent(format, given Value) Value {
	p := percentFormat{scanner: scanner{MustText(format)}, t: t, args: []Value{given}}
	_, p.escape = format.(Markup)
	switch v := Base(given).(type) {
	case data.Tuple:
		p.args = v
	case *data.Map, *data.List, []byte, Range, *Undefined:
		p.mapping = v // Python takes anything with items for a mapping, and lets it go unused.
	}
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(p.rest, "%")
		if out.WriteString(plain); !found {
			break
		}
		p.rest = rest
		out.WriteString(p.field())
		CheckText(out.Len())
	}
	if len(p.args) > 0 && p.mapping == nil {
		panic(TypeError("not all arguments were converted during string formatting"))
	}
	return t.Result(Like(format, out.String()))
}

func (p *percentFormat) argument() Value {
	if len(p.args) == 0 {
		panic(TypeError("there are not enough arguments for the format string"))
	}
	v := p.args[0]
	p.args = p.args[1:]
	return v
}

// key reads the name in %(name)s, and makes its value the next argument.
func (p *percentFormat) key() {
	for i, depth := 0, 1; i < len(p.rest); i++ {
		switch p.rest[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			p.args, p.rest = []Value{p.t.formatKey(p.mapping, p.rest[:i])}, p.rest[i+1:]
			return
		}
	}
	panic(ValueError("a key in the format string is not closed"))
}

func (t *Thread) formatKey(mapping Value, name string) Value {
	m, ok := mapping.(*data.Map)
	if !ok {
		panic(TypeError("the format string has names, so it needs a dict"))
	}
	v, found := m.GetText(name)
	if !found {
		panic(Errorf("KeyError", "no value was given for a name in the format string").About(name))
	}
	return v
}

func (p *percentFormat) size() int {
	if p.take("*") == 0 {
		n, _ := p.number()
		return n
	}
	return min(max(MustInt(p.argument()), -MaxText-1), MaxText+1)
}

func (p *percentFormat) spec() spec {
	f := spec{align: '>', precision: -1}
	for flag := p.take("-+ #0"); flag != 0; flag = p.take("-+ #0") {
		switch flag {
		case '-':
			f.align = '<'
		case '#':
			f.alternate = true
		case '0':
			f.zero = true
		default:
			f.sign = max(f.sign, flag) // A plus wins over a space.
		}
	}
	if f.width = p.size(); f.width < 0 {
		f.width, f.align = -f.width, '<'
	}
	if p.take(".") != 0 {
		f.precision = max(p.size(), 0)
	}
	p.take("hlL")
	if f.verb = p.take("sracdiuoxXeEfFgG"); f.verb == 0 {
		panic(ValueError("the format string has a %% with no valid conversion"))
	}
	if f.zero && f.align != '<' && !f.isFor("srac") {
		f.fill, f.align = "0", '='
	}
	return f
}

func (p *percentFormat) field() string {
	t := p.t
	t.Step(1)
	if p.take("%") != 0 {
		return "%"
	}
	if p.take("(") != 0 {
		p.key()
	}
	f := p.spec()
	v := p.argument()
	switch {
	case f.isFor("sra"):
		if v = t.convert(v, f.verb); p.escape {
			v = t.Escape(v)
		}
		return t.layText(MustText(v), f)
	case f.verb == 'c':
		if text, ok := Text(v); ok && t.Len(text) == 1 {
			return t.pad("", text, f, '>')
		}
		return t.pad("", character(v), f, '>')
	case f.isFor("diu"):
		return t.layInt(Truncate(v), f)
	case f.isFor("oxX"):
		return t.layInt(v, f)
	}
	return t.layFloat(MustFloat(v), f)
}

// convert applies str, repr or ascii, by its first letter.
func (t *Thread) convert(v Value, letter byte) Value {
	switch letter {
	case 's':
		return Like(v, t.Str(v))
	case 'r':
		return t.Repr(v)
	}
	var out []byte
	for _, r := range t.Repr(v) {
		switch {
		case r < utf8.RuneSelf:
			out = append(out, byte(r))
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return string(out)
}
