package jinja

import (
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// escaping says whether printed values are escaped.
type escaping int

const (
	escapeNever escaping = iota
	escapeAlways
	escapeAsSet // by an autoescape tag whose value is computed
)

func (e escaping) on(f *frame) bool {
	return e == escapeAlways || (e == escapeAsSet && f.vars.autoescape)
}

// A compilation is what all parts of a template's compiler share.
type compilation struct {
	template *Template
	root     *scope
	useIndex map[use]int
	extends  bool // an extends tag has been met
	err      error
}

// A compiler is a position in a template. It is passed by value, so an inner part changes its own copy.
type compiler struct {
	*compilation
	scope    *scope
	line     int // what the frame's line is when the code runs
	escaping escaping
	inLoop   bool
	inIf     bool
	toOutput bool // what is written here goes to the root's output, which extends silences
}

func compile(t *Template, nodes []syntax.Node) error {
	root := newRoutineScope(nil)
	c := compiler{compilation: &compilation{template: t, root: root, useIndex: map[use]int{}}, scope: root, toOutput: true}
	t.root, t.topLevel = c.routine(nodes), map[string]int{}
	for name, sym := range root.symbols {
		if sym.stored {
			t.topLevel[name] = sym.slot
		}
	}
	return c.err
}

// fail notes the first error. Compiling goes on, to no effect.
func (c compiler) fail(n syntax.Node, format string, args ...any) {
	if c.err == nil {
		c.err = &syntax.Error{Line: n.Line(), Problem: fmt.Sprintf(format, args...)}
	}
}

// routine compiles a template's root or a block.
func (c compiler) routine(nodes []syntax.Node) *routine {
	r := c.scope.routine
	if reads("self", nodes) {
		r.self = c.scope.param("self")
	}
	if c.scope != c.root && reads("super", nodes) {
		r.super = c.scope.param("super")
	}
	r.entry, r.body = c.scoped(nodes)
	return r
}

func (c compiler) in(s *scope) compiler {
	c.scope, c.inIf = s, false
	return c
}

// scoped compiles all of the current scope.
func (c compiler) scoped(nodes []syntax.Node) (entry, body) {
	c.scope.declare(true, nodes...)
	return c.scope.entry(), c.body(nodes)
}

func (c compiler) body(nodes []syntax.Node) body {
	b := make(body, 0, len(nodes))
	for _, n := range nodes {
		c.line = n.Line()
		text, isText := n.(*syntax.Text)
		_, isPrint := n.(*syntax.Print)
		switch {
		case (isText || isPrint) && c.extends && c.toOutput:
			b = append(b, statement{line: c.line, run: unlessExtended(c.statement(n))})
		case isText:
			b = append(b, statement{line: c.line, text: text.Text})
		default:
			b = append(b, statement{line: c.line, run: c.statement(n)})
		}
	}
	return b
}

func (c compiler) statement(n syntax.Node) action {
	switch n := n.(type) {
	case *syntax.Text:
		return body{{line: c.line, text: n.Text}}.run
	case *syntax.Print:
		return c.print(n)
	case *syntax.Do:
		return assigning(c.expr(n.Value), func(*frame, Value) {})
	case *syntax.Set:
		return assigning(c.expr(n.Value), c.target(n.Target))
	case *syntax.If:
		return c.ifStatement(n)
	case *syntax.For:
		return c.forStatement(n)
	case *syntax.Jump:
		return c.jump(n)
	case *syntax.Capture:
		return c.capture(n)
	case *syntax.With:
		return c.with(n)
	case *syntax.Autoescape:
		return c.autoescape(n)
	case *syntax.Macro:
		return c.macroStatement(n)
	case *syntax.Block:
		return c.block(n)
	case *syntax.Extends:
		return c.extendsStatement(n)
	case *syntax.Include:
		return c.include(n)
	}
	return c.importStatement(n.(*syntax.Import))
}

func (c compiler) print(n *syntax.Print) action {
	value, escaping := c.expr(n.Value), c.escaping
	sealed := c.sealedPrint(n, value)
	return func(f *frame) flow {
		if f.c.run.Sealer != nil {
			sealed(f)
			return onward
		}
		v, c := value(f), f.c
		if escaping.on(f) {
			v = c.t.Escape(v)
		}
		if text, ok := v.(string); ok {
			c.write(text)
		} else {
			c.out = c.t.Print(c.out, v)
			py.CheckText(len(c.out))
		}
		return onward
	}
}

// A target is the compiled left side of an assignment.
type target func(f *frame, v Value)

func assigning(value expr, assign target) action {
	return func(f *frame) flow {
		assign(f, value(f))
		return onward
	}
}

// writeText is the target of a call block or filter block.
func writeText(f *frame, v Value) { f.c.writeValue(v) }

func (c compiler) target(n syntax.Node) target {
	switch n := n.(type) {
	case *syntax.Name:
		return c.variable(n.Name, true)
	case *syntax.Attr:
		object, name := c.expr(n.Object), Value(n.Name)
		return func(f *frame, v Value) {
			ns, ok := object(f).(*namespace)
			if !ok {
				panic(py.Errorf("TemplateRuntimeError", "only an attribute of a namespace() can be set"))
			}
			ns.attrs.Set(name, v)
		}
	}
	var parts []target
	for _, item := range n.Children() {
		parts = append(parts, c.target(item))
	}
	return func(f *frame, v Value) {
		for i, item := range f.c.t.Unpack(v, len(parts)) {
			parts[i](f, item)
		}
	}
}

// variable compiles an assignment to a name. One at the top level may be exported.
func (c compiler) variable(name string, export bool) target {
	slot := c.scope.symbols[name].slot
	if c.scope != c.root {
		return func(f *frame, v Value) { f.slots[slot] = v }
	}
	export = export && !strings.HasPrefix(name, "_")
	return func(f *frame, v Value) { f.slots[slot], f.exported[slot] = v, export }
}

func (c compiler) ifStatement(n *syntax.If) action {
	type branch struct {
		line int
		test expr
		body body
	}
	c.inIf = true
	branches := make([]branch, len(n.Branches))
	for i, b := range n.Branches {
		if b.Test != nil {
			c.line = b.Test.Line()
			branches[i] = branch{line: c.line, test: c.expr(b.Test)}
		}
		branches[i].body = c.body(b.Body)
	}
	return func(f *frame) flow {
		for i := range branches {
			b := &branches[i]
			if f.line = b.line; b.test == nil || py.Truth(b.test(f)) {
				return b.body.run(f)
			}
		}
		return onward
	}
}

func (c compiler) capture(n *syntax.Capture) action {
	inner := c.in(c.scope.inner())
	inner.toOutput = c.toOutput && n.Target == nil
	entry, body := inner.scoped(n.Body)
	filter, assign, escaping := inner.blockFilter(n.Filter), writeText, c.escaping
	if n.Target != nil {
		assign = c.target(n.Target)
	}
	return func(f *frame) flow {
		start := len(f.c.out)
		entry.run(f)
		how := body.run(f)
		if text := f.c.cut(start); how == onward {
			f.line = n.Line()
			v := filter(f, markIf(escaping.on(f), text))
			if f.vars.autoescape {
				v = Markup(f.c.t.Str(v))
			}
			assign(f, v)
		}
		return how
	}
}

// blockFilter compiles a chain of filters, which may be empty, whose subject is a block's text.
func (c compiler) blockFilter(n syntax.Node) func(f *frame, text Value) Value {
	if n == nil {
		return func(_ *frame, text Value) Value { return text }
	}
	last := n.(*syntax.Apply)
	before, apply := c.blockFilter(last.Subject), c.applied(last)
	return func(f *frame, text Value) Value { return apply(f, before(f, text)) }
}

func (c compiler) with(n *syntax.With) action {
	inner := c.in(c.scope.inner())
	inner.scope.params(n.Targets...)
	entry, rest := inner.scoped(n.Body)
	var assignments body
	for i, value := range n.Values {
		assignments = append(assignments, statement{line: c.line, run: assigning(c.expr(value), inner.target(n.Targets[i]))})
	}
	return func(f *frame) flow {
		entry.run(f)
		assignments.run(f)
		return rest.run(f)
	}
}

func (c compiler) autoescape(n *syntax.Autoescape) action {
	inner := c.in(c.scope.inner())
	if fixed, ok := n.Enable.(*syntax.Const); !ok {
		inner.escaping = escapeAsSet
	} else if inner.escaping = escapeNever; py.Truth(fixed.Value) {
		inner.escaping = escapeAlways
	}
	inner.scope.declare(true, n.Enable)
	entry, body := inner.scoped(n.Body)
	enable := inner.expr(n.Enable)
	return func(f *frame) flow {
		entry.run(f)
		before := f.vars.autoescape
		f.vars.autoescape = py.Truth(enable(f))
		how := body.run(f)
		f.vars.autoescape = before
		return how
	}
}
