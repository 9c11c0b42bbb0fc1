package jinja

import "github.com/brine-fleet/brine/internal/lang/jinja/syntax"

// A Sealer keeps what a template computes out of its output, and gives a stand-in for each value instead.
// The output then holds only stand-ins and text that the template's author wrote.
type Sealer interface {
	// Seal returns the stand-in for a value, which prints as text.
	Seal(c *Context, v Value, text string) string
	// Open puts the texts back, in output that becomes a value. So a template never sees a stand-in.
	Open(output string) string
}

// writeValue is the only way in which computed text reaches a sealed output.
func (c *Context) writeValue(v Value) {
	text := c.t.Str(v)
	if c.run.Sealer != nil {
		c.t.Alloc(len(text))
		text = c.run.Sealer.Seal(c, v, text)
	}
	c.write(text)
}

// sealedPrint compiles a print statement for a sealed render. A macro that is called only to be
// printed writes straight to the output, since its text is its author's too.
func (c compiler) sealedPrint(n *syntax.Print, value expr) func(*frame) {
	escaping := c.escaping
	asValue := func(f *frame) {
		v := value(f)
		if escaping.on(f) {
			v = f.c.t.Escape(v)
		}
		f.c.writeValue(v)
	}
	call, isCall := n.Value.(*syntax.Call)
	if !isCall || !isPath(call.Callee) {
		return asValue
	}
	callee, args := c.expr(call.Callee), c.arguments(call.Args)
	return func(f *frame) {
		m, isMacro := callee(f).(*macro)
		if !isMacro {
			asValue(f)
			return
		}
		mark := len(f.c.t.Stack)
		f.c.t.Step(callSteps)
		m.write(f.c, args.push(f, mark))
		f.c.t.Stack = f.c.t.Stack[:mark]
	}
}

// isPath reports whether n is a name such as a or a.b, which is harmless to evaluate twice.
func isPath(n syntax.Node) bool {
	if attr, ok := n.(*syntax.Attr); ok {
		n = attr.Object
	}
	_, isName := n.(*syntax.Name)
	return isName
}
