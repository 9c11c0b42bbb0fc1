package jinja

import (
	"context"
	"sync"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

// A Lazy is a variable that is computed on first use, at most once in a render.
type Lazy func(c *Context) (Value, error)

// A Func is a function, filter or test. The slices of Args are reused once it returns.
// If its error has a method Brief() string, Error.Brief includes that text.
type Func func(c *Context, a Args) (Value, error)

// TypeName implements Object.
func (Func) TypeName() string { return "function" }

// Call implements Callable.
func (f Func) Call(c *Context, a Args) (Value, error) { return f(c, a) }

// Args are the arguments of a call: Pos, and the keyword arguments' Names and Named values.
type Args = py.Args

// Def makes a Func from a Python signature, such as "regex_replace(txt, rgx, val, ignorecase=False)"
// or "zip(*lists, **options)". Body gets a value for each parameter, in a slice that is reused once
// it returns: a data.Tuple for *lists, a *data.Map for **options. A default is None, True, False,
// a number, or text in single quotes. The signature is parsed at the first call.
func Def(signature string, body func(c *Context, v []Value) (Value, error)) Func {
	parsed := sync.OnceValue(func() *py.Signature { return py.ParseSignature(signature) })
	return func(c *Context, a Args) (Value, error) {
		mark := len(c.t.Stack)
		result, err := body(c, parsed().Bind(&c.t, a))
		c.t.Stack = c.t.Stack[:mark]
		return result, err
	}
}

// Filter returns one of Jinja's own filters, or nil, for a host that wraps it.
func Filter(name string) Func { return builtins().filters[name] }

// An Object is a value of the host's. It may also be any of the interfaces below, or a fmt.Stringer.
// As in Jinja, x.a falls back on x['a'], and x['a'] on x.a.
type Object = py.Object

// HasAttrs is an Object that answers x.name.
type HasAttrs interface {
	Attr(c *Context, name string) (v Value, found bool, err error)
}

// HasItems is an Object that answers x[key].
type HasItems interface {
	Item(c *Context, key Value) (v Value, found bool, err error)
}

// Callable is an Object that answers x(...).
type Callable interface {
	Call(c *Context, a Args) (Value, error)
}

// Iterable is an Object that has members and a length.
type Iterable = py.Iterable

// Container is an Object that answers "v in x".
type Container = py.Container

// A Context is one render in progress. It must not be kept, or used by another goroutine.
type Context struct {
	Ctx  context.Context
	Host any

	t     py.Thread
	env   *Environment
	run   Run
	out   []byte
	frame *frame // the innermost, which a failure leaves in place

	given, globals, envGlobals table
	modules                    map[*Template]*module // those imported without context
	loadDepth                  int
}

// guard runs an operation for the host, and returns what it raises as an error.
func guard[T any](c *Context, operation func() T) (result T, err error) {
	frame, depth, loadDepth, stack, out := c.frame, c.t.Depth, c.loadDepth, len(c.t.Stack), len(c.out)
	defer func() {
		if failure := recover(); failure != nil {
			c.frame, c.t.Depth, c.loadDepth, c.t.Stack, c.out = frame, depth, loadDepth, c.t.Stack[:stack], c.out[:out]
			err = exceptionOf(failure)
		}
	}()
	return operation(), nil
}

// Plain reduces v to data. Markup and an imported template become text; views, ranges, sets and
// generators become lists; a lenient undefined becomes None. A strict undefined, a macro, an Object,
// an integer past 64 bits or a cycle is an error. A list or map that is data already is returned
// itself, not a copy.
func (c *Context) Plain(v Value) (data.Value, error) {
	return guard(c, func() Value { return c.t.Plain(v) })
}

// Items returns what a for loop over v would see. The slice must not be changed.
func (c *Context) Items(v Value) ([]Value, error) {
	return guard(c, func() []Value { return c.t.Items(v) })
}

// Str is Python's str.
func (c *Context) Str(v Value) (string, error) {
	return guard(c, func() string { return c.t.Str(v) })
}

// Truth is Python's bool.
func (c *Context) Truth(v Value) (bool, error) {
	return guard(c, func() bool { return py.Truth(v) })
}

// Equal is Python's ==.
func (c *Context) Equal(a, b Value) (bool, error) {
	return guard(c, func() bool { return c.t.Equal(a, b) })
}

// Less is Python's <.
func (c *Context) Less(a, b Value) (bool, error) {
	return guard(c, func() bool { return c.t.Less(a, b) })
}

// Attr is v.name in a template: an undefined if there is none. It finds methods too.
func (c *Context) Attr(v Value, name string) (Value, error) {
	return guard(c, func() Value { return c.t.Runtime.Attr(v, name) })
}

// Call calls a macro, method or function.
func (c *Context) Call(callee Value, a Args) (Value, error) {
	return guard(c, func() Value { return c.t.Runtime.Call(callee, a) })
}

// Set returns a Python set of the items.
func (c *Context) Set(items []Value) (Value, error) {
	return guard(c, func() Value { return c.t.NewSet(data.Tuple(items)) })
}

// Undefined returns a value whose use fails with the given problem.
func (c *Context) Undefined(problem string) Value {
	return c.undefined("%s", problem)
}

// Reserve counts items that the host is about to make against the render's limits.
func (c *Context) Reserve(items int) error {
	_, err := guard(c, func() Value {
		c.t.AllocItems(items)
		return nil
	})
	return err
}

// ReserveText is Reserve for a string. What a Func returns is counted without it, but only once it is made.
func (c *Context) ReserveText(bytes int) error {
	_, err := guard(c, func() Value {
		c.t.AllocText(bytes)
		return nil
	})
	return err
}

// Variables returns the variables that the running template can see, other than those local to
// its loops and macros.
func (c *Context) Variables() (*data.Map, error) {
	return guard(c, func() *data.Map { return c.allVariables(c.frame.vars) })
}

// IsUndefined reports whether v is an undefined.
func IsUndefined(v Value) bool { return py.IsUndefined(v) }

// TypeName returns Python's name for the type of v.
func TypeName(v Value) string { return py.TypeName(v) }
