package jinja

import (
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// A block is one template's version of a block.
type block struct {
	*routine
	template *Template
}

func (vars *variables) addBlocks(t *Template) {
	for name, r := range t.blocks {
		if vars.blocks == nil {
			vars.blocks = map[string][]block{}
		}
		vars.blocks[name] = append(vars.blocks[name], block{r, t})
	}
}

func (c compiler) extendsStatement(n *syntax.Extends) action {
	if c.scope != c.root {
		c.fail(n, "extends can be used only at the top level")
	}
	c.extends = true
	load := c.loader(n.Template, false)
	return func(f *frame) flow {
		if f.parent != nil {
			panic(py.Errorf("TemplateRuntimeError", "the template extends more than one other"))
		}
		f.parent, f.extendedAt = load(f, true), f.line
		f.vars.addBlocks(f.parent)
		return onward
	}
}

// unlessExtended silences output once the template has left that to a parent.
func unlessExtended(output action) action {
	return func(f *frame) flow {
		if f.parent != nil {
			return onward
		}
		return output(f)
	}
}

func (c compiler) block(n *syntax.Block) action {
	t, name, scoped, required := c.template, n.Name, n.Scoped, n.Required
	code := compiler{compilation: c.compilation, scope: newRoutineScope(nil)}.routine(n.Body)
	if t.blocks[name] != nil {
		c.fail(n, "the block '%s' is defined twice", name)
	} else if t.blocks == nil {
		t.blocks = map[string]*routine{}
	}
	t.blocks[name] = code
	context := c.context()
	run := func(f *frame) flow {
		vars := f.vars
		if required && len(vars.blocks[name]) < 2 {
			panic(py.Errorf("TemplateRuntimeError", "the required block '%s' is not filled in", name))
		}
		if scoped {
			vars = context(f)
			vars.blocks, vars.autoescape = f.vars.blocks, f.vars.autoescape
		}
		blockRef{vars, name, 0}.run(f.c)
		return onward
	}
	if c.scope == c.root {
		return unlessExtended(run)
	}
	return run
}

// A blockRef is one version of a block, as self.name and super give it.
type blockRef struct {
	vars    *variables
	name    string
	version int
}

func (b blockRef) run(c *Context) {
	code := b.vars.blocks[b.name][b.version]
	in := &instance{template: code.template, funcs: code.template.link(c.env).funcs, vars: b.vars}
	f := c.enter(code.routine, in, nil, 1)
	if code.self != nil {
		f.slots[code.self.slot] = templateSelf{b.vars}
	}
	if code.super != nil {
		f.slots[code.super.slot] = b.super(c)
	}
	code.entry.run(f)
	code.body.run(f)
	f.leave()
}

func (b blockRef) super(c *Context) Value {
	if b.version++; b.version == len(b.vars.blocks[b.name]) {
		return c.undefined("there is no parent block called '%s'", b.name)
	}
	return b
}

func (blockRef) TypeName() string { return "BlockReference" }

func (b blockRef) Attr(c *Context, name string) (Value, bool, error) {
	return b.super(c), name == "super", nil
}

func (b blockRef) Call(c *Context, a Args) (Value, error) {
	if len(a.Pos)+len(a.Names) > 0 {
		return nil, py.TypeError("a block takes no arguments")
	}
	start := len(c.out)
	b.run(c)
	return markIf(b.vars.autoescape, c.cut(start)), nil
}

// A templateSelf is the variable self, whose attributes are the blocks.
type templateSelf struct{ vars *variables }

func (templateSelf) TypeName() string { return "TemplateReference" }

func (s templateSelf) Attr(_ *Context, name string) (Value, bool, error) {
	return blockRef{s.vars, name, 0}, len(s.vars.blocks[name]) > 0, nil
}
