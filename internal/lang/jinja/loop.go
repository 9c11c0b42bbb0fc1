package jinja

import (
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// A forLoop is a compiled for statement, apart from its source.
type forLoop struct {
	line     int
	assign   target
	pair     []target // the two parts of assign, if it unpacks two
	entry    entry
	body     body
	loopSlot int // -1 if the body has no use for the loop variable

	test func(f *frame, member Value) bool // or nil

	elseEntry entry
	elseBody  body

	recursive *routine // or nil
}

func (c compiler) forStatement(n *syntax.For) action {
	source, l := c.expr(n.Source), &forLoop{line: c.line, loopSlot: -1}
	if n.Recursive {
		c.scope, c.inLoop = newRoutineScope(c.scope), false
		l.recursive = c.scope.routine
	}
	if n.Test != nil {
		l.test = c.in(c.scope.inner()).loopTest(n)
	}
	inner := c.in(c.scope.inner())
	inner.inLoop = true
	if c.needsLoopVariable(n) {
		l.loopSlot = inner.scope.param("loop").slot
	}
	inner.scope.params(n.Target)
	l.entry, l.body = inner.scoped(n.Body)
	l.assign = inner.target(n.Target)
	if parts := n.Target.Children(); len(parts) == 2 {
		l.pair = []target{inner.target(parts[0]), inner.target(parts[1])}
	}
	l.elseEntry, l.elseBody = c.in(c.scope.inner()).scoped(n.Else)
	if n.Recursive {
		return func(f *frame) flow {
			l.recurse(f, source(f), 0)
			return onward
		}
	}
	return func(f *frame) flow { return l.run(f, source(f), 0) }
}

func (c compiler) needsLoopVariable(n *syntax.For) bool {
	needed := n.Recursive || reads("loop", n.Body)
	syntax.Walk(func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Name); ok && name.Store && name.Name == "loop" {
			c.fail(node, "the variable 'loop' cannot be assigned in a for loop")
		}
		if block, ok := node.(*syntax.Block); ok && block.Scoped {
			needed = true
		}
		return true
	}, n)
	return needed
}

// loopTest compiles the "if" of a loop. It has its own copy of the target, since loop.last runs it ahead.
func (c compiler) loopTest(n *syntax.For) func(*frame, Value) bool {
	c.scope.params(n.Target)
	assign, test := c.target(n.Target), c.expr(n.Test)
	return func(f *frame, member Value) bool {
		assign(f, member)
		return py.Truth(test(f))
	}
}

func (c compiler) jump(n *syntax.Jump) action {
	if !c.inLoop {
		c.fail(n, "break and continue can be used only in a for loop")
	}
	how := continuing
	if n.Break {
		how = breaking
	}
	return func(*frame) flow { return how }
}

func (l *forLoop) recurse(outer *frame, source Value, depth int) {
	f := outer.c.enter(l.recursive, outer.instance, outer, l.line)
	l.run(f, source, depth)
	f.leave()
}

func (l *forLoop) run(f *frame, source Value, depth int) flow {
	if l.test != nil {
		source = filtered(&f.c.t, source, func(member Value) bool { return l.test(f, member) })
	}
	members := f.c.t.Iter(source)
	var state *loop
	if l.loopSlot >= 0 {
		state = &loop{code: l, frame: f, source: source, members: members, index0: -1, length: -1, depth0: depth}
		f.slots[l.loopSlot] = state
	}
	finished := false
	for l.advance(f, &members, state) {
		l.entry.run(f)
		how := l.body.run(f)
		if how == breaking {
			break
		}
		finished = finished || how == onward
		f.line = l.line
	}
	if finished { // As in Jinja, the else runs unless some pass reached the end of the body.
		return onward
	}
	l.elseEntry.run(f)
	return l.elseBody.run(f)
}

// advance assigns the next member to the target, and reports whether there was one.
func (l *forLoop) advance(f *frame, members *py.Iter, state *loop) (ok bool) {
	var member Value
	switch {
	case state != nil:
		member, ok = state.next()
	case l.pair != nil && members.HasPairs():
		f.c.t.Step(1)
		key, value, ok := members.NextPair()
		if ok {
			l.pair[0](f, key)
			l.pair[1](f, value)
		}
		return ok
	default:
		member, ok = members.Next()
	}
	if ok {
		l.assign(f, member)
	}
	return ok
}

// filtered returns a generator of the members of source that keep accepts.
func filtered(t *py.Thread, source Value, keep func(Value) bool) *py.Generator {
	return py.Generate(func() py.Source {
		members := t.Iter(source)
		return func() (Value, bool) {
			for {
				if member, ok := members.Next(); !ok || keep(member) {
					return member, ok
				}
			}
		}
	})
}

// A loop is the variable of that name.
type loop struct {
	code    *forLoop
	frame   *frame
	source  Value
	members py.Iter
	ahead   []Value // taken from members, but not yet reached

	index0, depth0    int
	length            int // -1 until it is asked for
	previous, current Value
	lastChanged       Value
}

func (l *loop) next() (member Value, ok bool) {
	if len(l.ahead) > 0 {
		member, l.ahead = l.ahead[0], l.ahead[1:]
	} else if member, ok = l.members.Next(); !ok {
		return nil, false
	}
	l.index0++
	l.previous, l.current = l.current, member
	return member, true
}

func (l *loop) hasNext() bool {
	if len(l.ahead) == 0 {
		if member, ok := l.members.Next(); ok {
			l.ahead = append(l.ahead, member)
		}
	}
	return len(l.ahead) > 0
}

func (l *loop) total() int {
	if l.length >= 0 {
		return l.length
	}
	if _, unsized := l.source.(*py.Generator); unsized {
		l.ahead = append(l.ahead, l.members.Rest()...)
		l.length = l.index0 + 1 + len(l.ahead)
	} else {
		l.length = l.frame.c.t.Len(l.source)
	}
	return l.length
}

func (*loop) TypeName() string { return "LoopContext" }

func (l *loop) String() string { return fmt.Sprintf("<LoopContext %d/%d>", l.index0+1, l.total()) }

func (l *loop) Attr(c *Context, name string) (Value, bool, error) {
	v := l.attr(c, name)
	return v, !isVacant(v), nil
}

func (l *loop) attr(c *Context, name string) Value {
	switch name {
	case "index":
		return l.index0 + 1
	case "index0":
		return l.index0
	case "revindex":
		return l.total() - l.index0
	case "revindex0":
		return l.total() - l.index0 - 1
	case "first":
		return l.index0 == 0
	case "last":
		return !l.hasNext()
	case "length":
		return l.total()
	case "depth":
		return l.depth0 + 1
	case "depth0":
		return l.depth0
	case "previtem":
		if l.index0 == 0 {
			return c.undefined("there is no previous item")
		}
		return l.previous
	case "nextitem":
		if !l.hasNext() {
			return c.undefined("there is no next item")
		}
		return l.ahead[0]
	case "cycle":
		return Func(l.cycle)
	case "changed":
		return Func(l.changed)
	}
	return missing
}

func (l *loop) cycle(_ *Context, a Args) (Value, error) {
	if len(a.Pos) == 0 {
		return nil, py.TypeError("loop.cycle() needs at least one item")
	}
	return a.Pos[l.index0%len(a.Pos)], nil
}

func (l *loop) changed(c *Context, a Args) (Value, error) {
	now := data.Tuple(slices.Clone(a.Pos))
	same := c.t.Equal(l.lastChanged, now)
	l.lastChanged = now
	return !same, nil
}

func (l *loop) Call(c *Context, a Args) (Value, error) {
	if l.code.recursive == nil {
		return nil, py.TypeError("a loop must be marked 'recursive' to be called")
	}
	if len(a.Pos) != 1 || len(a.Names) > 0 {
		return nil, py.TypeError("loop() takes one argument")
	}
	start := len(c.out)
	l.code.recurse(l.frame.outer, a.Pos[0], l.depth0+1)
	return markIf(l.frame.vars.autoescape, c.cut(start)), nil
}
