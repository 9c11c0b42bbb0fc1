package jinja

import (
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

// An engine is a Context as package py sees it.
type engine Context

func (e *engine) Attr(v Value, name string) Value {
	return (*Context)(e).attr(v, name, py.MethodsNamed(name))
}

func (e *engine) Item(v, key Value) Value { return (*Context)(e).item(v, key) }

func (e *engine) Call(callee Value, a Args) Value { return (*Context)(e).call(callee, a) }

// undefined returns a value whose use fails. The problem must not hold a template's values.
func (c *Context) undefined(format string, args ...any) *py.Undefined {
	return &py.Undefined{Strict: !c.env.Lenient, Problem: py.Errorf("UndefinedError", format, args...)}
}

func (c *Context) lacking(owner, key Value) Value {
	if u, ok := owner.(*py.Undefined); ok {
		panic(u.Exception())
	}
	return &py.Undefined{Strict: !c.env.Lenient, Owner: py.TypeName(owner), Key: key}
}

// attr is v.name, where name is a string and methods are those of that name.
func (c *Context) attr(v, name Value, methods *py.Methods) Value {
	if value, found := c.ownAttr(v, name.(string), methods); found {
		return value
	}
	if value, found := c.ownItem(v, name); found {
		return value
	}
	return c.lacking(v, name)
}

// item is v[key].
func (c *Context) item(v, key Value) Value {
	if value, found := c.ownItem(v, key); found {
		return value
	}
	if name, ok := py.Text(key); ok {
		if value, found := c.ownAttr(v, name, py.MethodsNamed(name)); found {
			return value
		}
	}
	return c.lacking(v, key)
}

func (c *Context) ownAttr(v Value, name string, methods *py.Methods) (Value, bool) {
	if method := methods.Of(v); method != nil {
		return &py.BoundMethod{Method: method, Self: v}, true
	}
	switch object := v.(type) {
	case *data.Map:
		return nil, false
	case HasAttrs:
		value, found, err := object.Attr(c, name)
		return checked(value, err), found
	}
	return py.Field(v, name)
}

func (c *Context) ownItem(v, key Value) (Value, bool) {
	switch object := v.(type) {
	case *data.Map:
		if name, ok := key.(string); ok {
			c.t.Scan(len(name))
			return object.GetText(name)
		}
	case HasItems:
		if u, ok := key.(*py.Undefined); ok {
			panic(u.Exception())
		}
		value, found, err := object.Item(c, py.Base(key))
		return checked(value, err), found
	}
	return c.t.Index(v, key)
}

// checked raises the host's error, if there is one.
func checked(v Value, err error) Value {
	if err != nil {
		panic(hostFailure(err))
	}
	return v
}

// callSteps is about what a call costs, in statements.
const callSteps = 4

// call calls anything.
func (c *Context) call(callee Value, a Args) Value {
	c.t.Step(callSteps)
	switch callee := callee.(type) {
	case *macro:
		return callee.invoke(c, a)
	case *py.BoundMethod:
		c.t.Enter() // A list's sort may be given itself as the key.
		defer c.t.Leave()
		return callee.Method.Call(&c.t, callee.Self, a)
	case Callable:
		result, err := callee.Call(c, a)
		return c.t.Result(checked(result, err))
	}
	panic(py.WrongType("cannot call", callee))
}

func isCallable(v Value) bool {
	switch v.(type) {
	case *macro, *py.BoundMethod, Callable, *py.Undefined:
		return true
	}
	return false
}

// apply calls a filter or test.
func (c *Context) apply(f Func, a Args) Value {
	c.t.Step(callSteps)
	result, err := f(c, a)
	return c.t.Result(checked(result, err))
}

func (c *Context) push(v Value) { c.t.Stack = append(c.t.Stack, v) }
