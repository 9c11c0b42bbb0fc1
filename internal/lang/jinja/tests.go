package jinja

import (
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

func is[T any](v Value) bool {
	_, ok := v.(T)
	return ok
}

func addTests(tests catalog) {
	for name, holds := range map[string]func(Value) bool{
		"defined":   func(v Value) bool { return !py.IsUndefined(v) },
		"undefined": py.IsUndefined,
		"none":      func(v Value) bool { return v == nil },
		"true":      func(v Value) bool { return v == true },
		"false":     func(v Value) bool { return v == false },
		"boolean":   is[bool],
		"integer":   func(v Value) bool { return is[int](v) || is[py.Big](v) },
		"float":     is[float64],
		"number":    py.IsNumber,
		"string":    func(v Value) bool { return is[string](v) || is[Markup](v) },
		"mapping":   is[*data.Map],
		"sequence":  py.IsSequence,
		"iterable":  py.IsIterable,
		"callable":  isCallable,
		"escaped":   isMarked,
	} {
		tests.add(name+"(value)", func(_ *Context, v []Value) Value { return holds(v[0]) })
	}
	for _, names := range []string{"in", "== eq equalto", "!= ne", "< lt lessthan", "<= le", "> gt greaterthan", ">= ge"} {
		op, aliases, _ := strings.Cut(names, " ")
		holds := py.Comparison(op)
		tests.add(op+"(value, seq)", func(c *Context, v []Value) Value { return holds(&c.t, v[0], v[1]) }, strings.Fields(aliases)...)
	}
	for _, name := range []string{"lower", "upper"} {
		tests.add(name+"(value)", func(c *Context, v []Value) Value { return c.t.CallMethod(c.t.Str(v[0]), "is"+name) })
	}
	for _, name := range []string{"filter", "test"} {
		tests.add(name+"(value)", func(c *Context, v []Value) Value {
			wanted, _ := c.t.MustKey(v[0]).(string)
			return c.env.find(wanted, name == "test") != nil
		})
	}
	tests.add("odd(value)", func(c *Context, v []Value) Value { return c.t.Equal(c.t.Mod(v[0], 2), 1) })
	tests.add("even(value)", func(c *Context, v []Value) Value { return c.t.Equal(c.t.Mod(v[0], 2), 0) })
	tests.add("divisibleby(value, num)", func(c *Context, v []Value) Value { return c.t.Equal(c.t.Mod(v[0], v[1]), 0) })
	tests.add("sameas(value, other)", func(_ *Context, v []Value) Value { return py.Same(v[0], v[1]) })
}
