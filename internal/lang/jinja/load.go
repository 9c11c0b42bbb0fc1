package jinja

import (
	"errors"
	"io/fs"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// loadSteps is what finding a template is taken to cost, in statements.
const loadSteps = 200

// runTemplate writes a template's output, and then that of any template that it extends.
func (c *Context) runTemplate(t *Template, vars *variables) {
	if c.loadDepth++; c.loadDepth > MaxLoadDepth {
		panic(py.Errorf("RecursionError", "templates load one another more than %d levels deep: is there a cycle?", MaxLoadDepth))
	}
	linked := t.link(c.env)
	in := &instance{template: t, funcs: linked.funcs, vars: vars, exported: make([]bool, t.root.slots)}
	f := c.enter(t.root, in, nil, 1)
	if u := linked.absent; u != nil {
		f.line = u.neededAt
		panic(c.env.unknown(u.name, u.isTest))
	}
	vars.top = &layer{slots: t.topLevel, values: f.slots, exported: in.exported, next: vars.top}
	if vars.blocks == nil { // Otherwise a child has added them.
		vars.addBlocks(t)
	}
	if t.root.self != nil {
		f.slots[t.root.self.slot] = templateSelf{vars}
	}
	t.root.entry.run(f)
	t.root.body.run(f)
	if in.parent != nil {
		f.line = in.extendedAt
		c.runTemplate(in.parent, vars)
	}
	f.leave()
	c.loadDepth--
}

// A loader is the compiled name of a template. If it is not needed, it may return nil.
type loader func(f *frame, needed bool) *Template

// loader compiles the name of a template or, if several are allowed, a list of names to try.
func (c compiler) loader(n syntax.Node, several bool) loader {
	value := c.expr(n)
	return func(f *frame, needed bool) *Template {
		v := value(f)
		names := []Value{v}
		if _, isText := py.Text(v); several && !isText && !py.IsUndefined(v) {
			names = f.c.t.Items(v)
		}
		for _, name := range names {
			if len(names) > 1 && py.IsUndefined(name) {
				continue
			}
			if t := f.c.load(py.MustText(name), f.template); t != nil {
				return t
			}
		}
		if !needed {
			return nil
		}
		panic(notFound(names))
	}
}

func notFound(names []Value) *py.Exception {
	const mostShown = 20
	e := py.Errorf("TemplateNotFound", "the template was not found")
	for _, name := range names[:min(len(names), mostShown)] {
		e = e.About(name)
	}
	e.Cause = fs.ErrNotExist
	return e
}

// load returns nil if there is no such template.
func (c *Context) load(name string, from *Template) *Template {
	if c.run.Load == nil {
		return nil
	}
	c.t.Step(loadSteps)
	t, err := c.run.Load(name, from)
	if _, malformed := errors.AsType[*Error](err); malformed {
		panic(&py.Exception{Kind: parseFailure, Problem: err.Error(), Cause: err})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	checked(nil, err)
	return t
}

// context compiles a snapshot of every variable in sight, for a template that is to share them.
func (c compiler) context() func(f *frame) *variables {
	slots := map[string]int{}
	var locals []address
	for s := c.scope; s != nil && s != c.root; s = s.parent {
		for name, sym := range s.symbols {
			if _, hidden := slots[name]; sym.stored && !hidden {
				slots[name], locals = len(locals), append(locals, c.scope.address(sym))
			}
		}
	}
	return func(f *frame) *variables {
		vars := &variables{top: f.vars.top.frozen(&f.c.t), given: f.vars.given}
		if len(locals) > 0 {
			vars.top = &layer{slots: slots, values: make([]Value, len(locals)), next: vars.top}
			for i, local := range locals {
				vars.top.values[i] = local.read(f)
			}
		}
		return vars
	}
}

// A module is a template that has run. It prints as its output, and has its exports as attributes.
type module struct {
	template *Template
	vars     *variables
	output   string
}

func (*module) TypeName() string { return "TemplateModule" }

func (m *module) String() string { return "<TemplateModule " + data.Repr(m.template.name) + ">" }

func (m *module) Markup() Markup { return Markup(m.output) }

func (m *module) Attr(_ *Context, name string) (Value, bool, error) {
	v, found := m.vars.export(name)
	return v, found, nil
}

func (c *Context) newModule(t *Template, vars *variables) *module {
	start := len(c.out)
	c.runTemplate(t, vars)
	return &module{t, vars, c.cut(start)}
}

// sharedModule runs a template without context, once in a render.
func (c *Context) sharedModule(t *Template) *module {
	if m := c.modules[t]; m != nil {
		return m
	}
	given := &table{}
	if c.run.FileVars != nil {
		given.values = c.run.FileVars(t)
	}
	m := c.newModule(t, &variables{given: given})
	if c.modules == nil {
		c.modules = map[*Template]*module{}
	}
	c.modules[t] = m
	return m
}

func (c compiler) include(n *syntax.Include) action {
	load, context := c.loader(n.Template, true), c.context()
	needed, withContext := !n.IgnoreMissing, n.WithContext
	return func(f *frame) flow {
		switch t := load(f, needed); {
		case t == nil:
		case withContext:
			f.c.runTemplate(t, context(f))
		default:
			f.c.writeValue(f.c.sharedModule(t).output)
		}
		return onward
	}
}

func (c compiler) importStatement(n *syntax.Import) action {
	load, context := c.loader(n.Template, false), c.context()
	bindings, withContext := n.Bindings, n.WithContext
	targets := make([]target, len(bindings))
	for i, binding := range bindings {
		targets[i] = c.variable(binding.As, false)
	}
	return func(f *frame) flow {
		var m *module
		if t := load(f, true); withContext {
			m = f.c.newModule(t, context(f))
		} else {
			m = f.c.sharedModule(t)
		}
		for i, binding := range bindings {
			targets[i](f, m.member(f.c, binding.Name))
		}
		return onward
	}
}

// member returns an export, or for no name the module itself.
func (m *module) member(c *Context, name string) Value {
	if name == "" {
		return m
	}
	if v, found := m.vars.export(name); found {
		return v
	}
	return c.undefined("%s does not export '%s'", m.template.name, name)
}
