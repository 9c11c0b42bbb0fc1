package py

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Str is Python's str.
func (t *Thread) Str(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case nil, bool, int, float64:
		return data.Str(v)
	case Marked:
		return string(v.Markup())
	case *Undefined:
		v.use()
		return ""
	}
	return t.Repr(v)
}

// Repr is Python's repr.
func (t *Thread) Repr(v Value) string {
	p := printer{t: t}
	p.repr(v)
	t.AllocText(len(p.out))
	return string(p.out)
}

// Print appends what Salt prints for {{ v }}. That is Str, except that it takes Str of a dict's
// values too, so an undefined one is noticed.
func (t *Thread) Print(out []byte, v Value) []byte {
	switch v := v.(type) {
	case string:
		return append(out, v...)
	case int:
		return strconv.AppendInt(out, int64(v), 10)
	case *data.Map:
		p := printer{t: t, out: out}
		p.dict(v, p.printed)
		return p.out
	}
	return append(out, t.Str(v)...)
}

type printer struct {
	t    *Thread
	out  []byte
	open []Value // the containers being written, to notice one that holds itself

	sortDicts bool
}

func (p *printer) write(text string) {
	p.out = append(p.out, text...)
	CheckText(len(p.out))
}

func (p *printer) printed(v Value) {
	switch v := v.(type) {
	case *data.Map:
		p.dict(v, p.printed)
	case *Undefined:
		v.use()
	default:
		p.repr(v)
	}
}

func (p *printer) repr(v Value) {
	switch v := v.(type) {
	case nil, bool, int, float64, []byte:
		p.write(data.Repr(v))
	case string:
		p.quoted(v)
	case Big:
		p.write(string(v))
	case Markup:
		p.items("Markup(", []Value{string(v)}, ")")
	case *data.List:
		p.container(v, "[...]", func() { p.items("[", v.Items, "]") })
	case data.Tuple:
		p.items("(", v, tupleEnd(v))
	case Group:
		p.repr(Base(v))
	case *data.Map:
		p.dict(v, p.repr)
	default:
		p.object(v)
	}
}

func tupleEnd(tuple data.Tuple) string {
	if len(tuple) == 1 {
		return ",)"
	}
	return ")"
}

func (p *printer) quoted(text string) {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '\'' || c == '\\' {
			p.write(data.Repr(text))
			return
		}
	}
	p.out = append(append(p.out, '\''), text...)
	p.write("'")
}

func (p *printer) object(v Value) {
	switch v := v.(type) {
	case *Undefined:
		p.write("Undefined")
	case View:
		p.container(v, "...", func() { p.items(v.TypeName()+"([", p.t.Items(v), "])") })
	case *Set:
		if v.Len() == 0 {
			p.write("set()")
		} else {
			p.items("{", p.t.Items(v), "}")
		}
	case Range:
		bounds := []Value{v.Start, v.Stop, v.Step}
		if v.Step == 1 {
			bounds = bounds[:2]
		}
		p.items("range(", bounds, ")")
	case Printer:
		p.write(v.Repr(p.t))
	case fmt.Stringer:
		p.write(v.String())
	default:
		p.write("<" + TypeName(v) + " object>")
	}
}

func (p *printer) container(v Value, again string, write func()) {
	p.t.Step(len(p.open))
	if slices.Contains(p.open, v) {
		p.write(again)
		return
	}
	p.open = append(p.open, v)
	write()
	p.open = p.open[:len(p.open)-1]
}

func (p *printer) items(opening string, items []Value, closing string) {
	p.t.Enter()
	p.write(opening)
	for i, item := range items {
		if i > 0 {
			p.write(", ")
		}
		p.repr(item)
	}
	p.write(closing)
	p.t.Leave()
}

func (p *printer) dict(m *data.Map, value func(Value)) {
	p.container(m, "{...}", func() {
		if p.sortDicts {
			m = p.t.sortedForPrint(m)
		}
		p.t.Enter()
		p.write("{")
		for i := range m.Len() {
			if i > 0 {
				p.write(", ")
			}
			k, v := m.Entry(i)
			p.repr(k)
			p.write(": ")
			value(v)
		}
		p.write("}")
		p.t.Leave()
	})
}
