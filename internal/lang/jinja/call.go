package jinja

import (
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// arguments are the compiled arguments of a call, filter or test.
type arguments struct {
	pos, named     []expr
	names          []string
	star, starStar expr // or nil
}

func (c compiler) arguments(n syntax.Args) *arguments {
	a := &arguments{pos: c.exprs(n.Pos), named: c.exprs(n.Named), names: slices.Clip(n.Names)}
	if n.Star != nil {
		a.star = c.expr(n.Star)
	}
	if n.StarStar != nil {
		a.starStar = c.expr(n.StarStar)
	}
	return a
}

// push evaluates the arguments onto the stack. Those from mark up are positional ones already there.
func (a *arguments) push(f *frame, mark int) Args {
	c := f.c
	for _, arg := range a.pos {
		c.push(arg(f))
	}
	if a.star != nil {
		items := c.t.Items(a.star(f))
		c.t.AllocItems(len(items))
		c.t.Stack = append(c.t.Stack, items...)
	}
	split := len(c.t.Stack)
	for _, arg := range a.named {
		c.push(arg(f))
	}
	names := a.names
	if a.starStar != nil {
		names = c.pushKeywords(slices.Clip(names), a.starStar(f))
	}
	return Args{Pos: c.t.Stack[mark:split:split], Names: names, Named: slices.Clip(c.t.Stack[split:])}
}

func (c *Context) pushKeywords(written []string, keywords Value) (names []string) {
	m, ok := keywords.(*data.Map)
	if !ok {
		panic(py.WrongType("** needs a dict, got", keywords))
	}
	c.t.AllocItems(m.Len())
	names = written
	for key, value := range m.All() {
		name := py.MustText(key)
		if slices.Contains(written, name) {
			panic(py.TypeError("a keyword argument was given twice").About(name))
		}
		names = append(names, name)
		c.push(value)
	}
	return names
}

// call compiles a call. That of a call block also passes a caller.
func (c compiler) call(n *syntax.Call, caller expr) expr {
	args := c.arguments(n.Args)
	if caller != nil {
		args.names, args.named = append(args.names, "caller"), append(args.named, caller)
	}
	invoke := func(f *frame, callee Value) Value {
		mark := len(f.c.t.Stack)
		result := f.c.call(callee, args.push(f, mark))
		f.c.t.Stack = f.c.t.Stack[:mark]
		return result
	}
	attr, ok := n.Callee.(*syntax.Attr)
	if !ok {
		callee := c.expr(n.Callee)
		return func(f *frame) Value { return invoke(f, callee(f)) }
	}
	// A method is called without first making a value of it.
	object, name, methods := c.expr(attr.Object), Value(attr.Name), py.MethodsNamed(attr.Name)
	return func(f *frame) Value {
		self, t := object(f), &f.c.t
		method := methods.Of(self)
		if method == nil {
			return invoke(f, f.c.attr(self, name, nil))
		}
		mark := len(t.Stack)
		t.Step(callSteps)
		result := method.Call(t, self, args.push(f, mark))
		t.Stack = t.Stack[:mark]
		return result
	}
}

// applied compiles a filter or test, apart from its subject.
func (c compiler) applied(n *syntax.Apply) func(f *frame, subject Value) Value {
	index, args := c.use(n), c.arguments(n.Args)
	name, isTest := n.Name, n.IsTest
	return func(f *frame, subject Value) Value {
		c := f.c
		if f.funcs[index] == nil {
			panic(c.env.unknown(name, isTest))
		}
		if m, imported := subject.(*module); imported {
			defer m.placeTextError()
		}
		mark := len(c.t.Stack)
		c.push(subject)
		result := c.apply(f.funcs[index], args.push(f, mark))
		c.t.Stack = c.t.Stack[:mark]
		return result
	}
}

func (c compiler) use(n *syntax.Apply) int {
	t, u := c.template, use{name: n.Name, isTest: n.IsTest}
	index, known := c.useIndex[u]
	if !known {
		index = len(t.uses)
		c.useIndex[u], t.uses = index, append(t.uses, u)
	}
	if !c.inIf && t.uses[index].neededAt == 0 {
		t.uses[index].neededAt = n.Line()
	}
	return index
}
