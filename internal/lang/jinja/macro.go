package jinja

import (
	"cmp"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// A macroCode is a compiled macro. Its parameters are its first slots.
type macroCode struct {
	*routine
	name     string // empty for the caller of a call block
	line     int
	params   []string
	defaults []expr // for each parameter, or nil

	// The special variables that it takes because its body reads them, or nil.
	caller, varargs, kwargs *symbol
}

// A macro is a macroCode with the frame that defined it.
type macro struct {
	*macroCode
	outer *frame
}

func (c compiler) macroStatement(n *syntax.Macro) action {
	code := c.in(newRoutineScope(c.scope)).macro(n)
	define := func(f *frame) Value { return &macro{code, f} }
	if n.Call != nil {
		return assigning(c.call(n.Call, define), writeText)
	}
	return assigning(define, c.variable(n.Name, true))
}

func (c compiler) macro(n *syntax.Macro) *macroCode {
	c.inLoop, c.toOutput = false, false
	m := &macroCode{routine: c.scope.routine, name: n.Name, line: c.line}
	for _, param := range n.Params {
		m.params = append(m.params, param.(*syntax.Name).Name)
	}
	c.scope.params(n.Params...)
	special := func(name string) *symbol {
		if slices.Contains(m.params, name) || !reads(name, n.Body) {
			return nil
		}
		return c.scope.param(name)
	}
	m.caller, m.varargs, m.kwargs = special("caller"), special("varargs"), special("kwargs")
	c.scope.declare(true, n.Defaults...)
	m.entry, m.body = c.scoped(n.Body)
	m.defaults = append(make([]expr, len(n.Params)-len(n.Defaults)), c.exprs(n.Defaults)...)
	return m
}

func (m *macro) invoke(c *Context, a Args) Value {
	escaped, start := c.frame.vars.autoescape, len(c.out)
	m.write(c, a)
	return markIf(escaped, c.cut(start))
}

func (m *macro) write(c *Context, a Args) {
	f := c.enter(m.routine, m.outer.instance, m.outer, m.line)
	c.frame = f.caller // Wrong arguments are the caller's fault.
	m.bind(f, a)
	c.frame = f
	m.entry.run(f)
	for i, byDefault := range m.defaults {
		switch {
		case !isVacant(f.slots[i]):
		case byDefault != nil:
			f.slots[i] = byDefault(f)
		default:
			f.slots[i] = c.undefined("the parameter '%s' was not given", m.params[i])
		}
	}
	m.body.run(f)
	f.leave()
}

func (m *macro) bind(f *frame, a Args) {
	given := copy(f.slots[:len(m.params)], a.Pos)
	for i := given; i < len(m.params); i++ {
		f.slots[i] = missing
	}
	if m.varargs != nil {
		f.slots[m.varargs.slot] = data.Tuple(slices.Clone(a.Pos[given:]))
	} else if len(a.Pos) > given {
		panic(py.TypeError("%s takes at most %d arguments, got %d", m.describe(), given, len(a.Pos)))
	}
	var extra *data.Map
	if m.kwargs != nil {
		extra = &data.Map{}
		f.slots[m.kwargs.slot] = extra
	}
	for k, name := range a.Names {
		switch i := slices.Index(m.params, name); {
		case i >= given:
			f.slots[i] = a.Named[k]
		case name == "caller" && m.caller != nil:
			f.slots[m.caller.slot] = a.Named[k]
		case extra != nil:
			extra.Set(name, a.Named[k])
		case i >= 0:
			panic(py.TypeError("%s got two values for '%s'", m.describe(), m.params[i]))
		default:
			panic(py.TypeError("%s takes no such keyword argument", m.describe()).About(name))
		}
	}
	if m.caller != nil && (isVacant(f.slots[m.caller.slot]) || f.slots[m.caller.slot] == nil) {
		f.slots[m.caller.slot] = f.c.undefined("there is no caller: use the macro in a call block")
	}
}

func (m *macro) describe() string { return "the macro '" + cmp.Or(m.name, "caller") + "'" }

func (*macro) TypeName() string { return "Macro" }

func (m *macro) String() string {
	if m.name == "" {
		return "<Macro anonymous>"
	}
	return "<Macro '" + m.name + "'>"
}

func (m *macro) Attr(_ *Context, name string) (Value, bool, error) {
	v, found := data.MapOf(
		"name", m.name, "arguments", data.Tuple(data.ListOf(m.params...).Items),
		"catch_kwargs", m.kwargs != nil, "catch_varargs", m.varargs != nil, "caller", m.caller != nil,
	).GetText(name)
	return v, found, nil
}
