package jinja

import (
	"strings"
	"sync"
)

// A library holds Jinja's own filters, tests and globals.
type library struct {
	once           sync.Once // not a OnceValue, whose function could not refer to what looks up a filter
	filters, tests catalog
	globals        map[string]Value
}

var theLibrary library

func builtins() *library {
	l := &theLibrary
	l.once.Do(func() {
		l.filters, l.tests, l.globals = catalog{}, catalog{}, newGlobals()
		addValueFilters(l.filters)
		addTextFilters(l.filters)
		addHTMLFilters(l.filters)
		addSequenceFilters(l.filters)
		addGeneratorFilters(l.filters)
		addTests(l.tests)
	})
	return l
}

// builtin is Def for Jinja's own functions, which raise.
func builtin(signature string, body func(c *Context, v []Value) Value) Func {
	return Def(signature, func(c *Context, v []Value) (Value, error) { return body(c, v), nil })
}

// A catalog holds Jinja's own filters or tests.
type catalog map[string]Func

// add defines a function under the name in its signature, and under any others given.
func (cat catalog) add(signature string, body func(c *Context, v []Value) Value, aliases ...string) {
	name, _, _ := strings.Cut(signature, "(")
	cat[name] = builtin(signature, body)
	for _, alias := range aliases {
		cat[alias] = cat[name]
	}
}
