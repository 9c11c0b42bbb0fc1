package jinja

import (
	"math/big"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// expr compiles an expression. One that was left out is None.
func (c compiler) expr(n syntax.Node) expr {
	if v, ok := constant(n); ok {
		if data.Hashable(v) {
			return func(*frame) Value { return v }
		}
		size := 0
		syntax.Walk(func(syntax.Node) bool { size++; return true }, n)
		return func(f *frame) Value {
			f.c.t.Alloc(size * constantBytes)
			return data.Clone(v)
		}
	}
	if name, ok := n.(*syntax.Name); ok {
		return c.name(name.Name)
	}
	outer, line := c.line, n.Line()
	c.line = line
	e := c.shortcut(n, c.compound(n))
	if line == outer {
		return e
	}
	return func(f *frame) Value {
		f.line = line
		v := e(f)
		f.line = outer
		return v
	}
}

// constantBytes is about what each part of a list or dict in the source takes.
const constantBytes = 16

func (c compiler) exprs(nodes []syntax.Node) []expr {
	compiled := make([]expr, len(nodes))
	for i, n := range nodes {
		compiled[i] = c.expr(n)
	}
	return compiled
}

func (c compiler) compound(n syntax.Node) expr {
	switch n := n.(type) {
	case *syntax.Collection:
		return c.collection(n)
	case *syntax.Operation:
		return c.operation(n)
	case *syntax.Compare:
		return c.compare(n)
	case *syntax.Conditional:
		return c.conditional(n)
	case *syntax.Attr:
		object, name, methods := c.expr(n.Object), Value(n.Name), py.MethodsNamed(n.Name)
		return func(f *frame) Value { return f.c.attr(object(f), name, methods) }
	case *syntax.Item:
		object, key := c.expr(n.Object), c.expr(n.Key)
		return func(f *frame) Value { return f.c.item(object(f), key(f)) }
	case *syntax.Slice:
		parts := c.exprs(n.Children())
		return func(f *frame) Value { return f.c.t.Slice(parts[0](f), parts[1](f), parts[2](f), parts[3](f)) }
	case *syntax.Call:
		return c.call(n, nil)
	}
	last := n.(*syntax.Apply)
	subject, apply := c.expr(last.Subject), c.applied(last)
	return func(f *frame) Value { return apply(f, subject(f)) }
}

// constant returns the value of an expression that is made only of literals.
func constant(n syntax.Node) (Value, bool) {
	switch n := n.(type) {
	case nil:
		return nil, true
	case *syntax.Const:
		if large, ok := n.Value.(*big.Int); ok {
			return py.FromBig(large), true
		}
		return n.Value, true
	case *syntax.Collection:
		items := make([]Value, len(n.Items))
		for i, item := range n.Items {
			var ok bool
			if items[i], ok = constant(item); !ok || (n.Bracket == '{' && i%2 == 0 && !data.Hashable(items[i])) {
				return nil, false
			}
		}
		return collect(n.Bracket, items), true
	}
	return nil, false
}

func collect(bracket byte, items []Value) Value {
	switch bracket {
	case '[':
		return &data.List{Items: items}
	case '{':
		return data.MapOf(items...)
	}
	return data.Tuple(items)
}

func (c compiler) name(name string) expr {
	at := c.scope.address(c.scope.load(name))
	strict, lenient := &py.Undefined{Strict: true, Key: name}, &py.Undefined{Key: name}
	resolve := func(f *frame) Value {
		home := f.up(at.hops)
		if home.slots[at.slot] == unresolved {
			home.slots[at.slot] = f.c.lookup(home.vars, name)
		}
		switch v := home.slots[at.slot]; {
		case !isVacant(v):
			return v
		case f.c.env.Lenient:
			return lenient
		}
		return strict
	}
	return func(f *frame) Value {
		if v := at.read(f); !isVacant(v) {
			return v
		}
		return resolve(f)
	}
}

func (c compiler) collection(n *syntax.Collection) expr {
	items, bracket := c.exprs(n.Items), n.Bracket
	return func(f *frame) Value {
		f.c.t.AllocItems(len(items))
		values := make([]Value, len(items))
		for i, item := range items {
			if values[i] = item(f); bracket == '{' && i%2 == 0 {
				values[i] = f.c.t.MustKey(values[i])
			}
		}
		return collect(bracket, values)
	}
}

func (c compiler) operation(n *syntax.Operation) expr {
	operands := c.exprs(n.Operands)
	left, right := operands[0], operands[len(operands)-1]
	switch {
	case n.Op == "~":
		return c.concat(operands)
	case n.Op == "not":
		return func(f *frame) Value { return !py.Truth(left(f)) }
	case n.Op == "and" || n.Op == "or":
		decisive := n.Op == "or"
		return func(f *frame) Value {
			if v := left(f); py.Truth(v) == decisive {
				return v
			}
			return right(f)
		}
	case len(operands) == 1:
		sign := 1
		if n.Op == "-" {
			sign = -1
		}
		return func(f *frame) Value { return f.c.t.Signed(sign, left(f)) }
	}
	operator := py.Operator(n.Op)
	return func(f *frame) Value { return operator(&f.c.t, left(f), right(f)) }
}

func isMarked(v Value) bool {
	_, marked := v.(py.Marked)
	return marked
}

func (c compiler) concat(operands []expr) expr {
	escaping := c.escaping
	return func(f *frame) Value {
		c := f.c
		mark := len(c.t.Stack)
		for _, operand := range operands {
			c.push(operand(f))
		}
		values := c.t.Stack[mark:]
		escape := escaping == escapeAlways && slices.ContainsFunc(values, isMarked)
		start, longest := len(c.out), 0 // The end of the output serves as scratch space.
		for _, v := range values {
			if escape {
				v = c.t.Escape(v)
			}
			text := c.t.Str(v)
			longest = max(longest, len(text))
			c.write(text)
		}
		c.t.AllocJoined(len(c.out)-start, longest)
		joined := string(c.out[start:])
		c.out, c.t.Stack = c.out[:start], c.t.Stack[:mark]
		return markIf(escape, joined)
	}
}

func (c compiler) compare(n *syntax.Compare) expr {
	first, rest := c.expr(n.Operands[0]), c.exprs(n.Operands[1:])
	holds := make([]func(*py.Thread, Value, Value) bool, len(n.Ops))
	for i, op := range n.Ops {
		holds[i] = py.Comparison(op)
	}
	return func(f *frame) Value {
		left := first(f)
		for i, operand := range rest {
			right := operand(f)
			if !holds[i](&f.c.t, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}

func (c compiler) conditional(n *syntax.Conditional) expr {
	c.inIf = true
	test, then, otherwise := c.expr(n.Test), c.expr(n.Then), c.expr(n.Else)
	if n.Else == nil {
		// This undefined is lenient in every environment.
		u := &py.Undefined{Problem: py.Errorf("UndefinedError", "the inline if on line %d is false and has no else", n.Line())}
		otherwise = func(*frame) Value { return u }
	}
	return func(f *frame) Value {
		if py.Truth(test(f)) {
			return then(f)
		}
		return otherwise(f)
	}
}
