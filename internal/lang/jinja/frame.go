package jinja

import (
	"errors"
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// An expr is a compiled expression.
type expr func(f *frame) Value

// A flow says how a statement ended.
type flow uint8

const (
	onward flow = iota
	breaking
	continuing
)

// An action is a compiled statement.
type action func(f *frame) flow

// A body is a run of statements.
type body []statement

// A statement writes its text, or else runs.
type statement struct {
	text string
	line int
	run  action
}

func (b body) run(f *frame) flow {
	c := f.c
	c.t.Step(len(b))
	for i := range b {
		s := &b[i]
		if f.line = s.line; s.run == nil {
			c.write(s.text)
		} else if how := s.run(f); how != onward {
			return how
		}
	}
	return onward
}

func (c *Context) write(text string) {
	py.CheckText(len(c.out) + len(text))
	c.out = append(c.out, text...)
}

// cut takes back what was written since the output had the given length.
func (c *Context) cut(start int) string {
	c.t.Alloc(len(c.out) - start)
	text := string(c.out[start:])
	c.out = c.out[:start]
	if c.run.Sealer != nil {
		text = c.run.Sealer.Open(text)
		c.t.Alloc(len(text))
	}
	return text
}

// markIf returns text as Markup if it was written with escaping on.
func markIf(escaped bool, text string) Value {
	if escaped {
		return Markup(text)
	}
	return text
}

// A routine is code that runs in a frame of its own: a template's root, a block, a macro or a
// recursive loop. Its other scopes are ranges of its slots.
type routine struct {
	slots int
	entry entry
	body  body

	self, super *symbol // if it uses them
}

// An instance is a template running with some variables.
type instance struct {
	template *Template
	funcs    []Func // for each of the template's uses
	vars     *variables
	exported []bool // for each slot of the root

	parent     *Template // once it has extended one
	extendedAt int
}

// A frame is one run of a routine.
type frame struct {
	*instance
	c      *Context
	slots  []Value
	outer  *frame // where the routine was defined
	caller *frame
	line   int
}

// enter starts a frame, which the caller ends with leave.
func (c *Context) enter(r *routine, in *instance, outer *frame, line int) *frame {
	f := &frame{instance: in, c: c, slots: make([]Value, r.slots), outer: outer, caller: c.frame, line: line}
	for i := range f.slots {
		f.slots[i] = unresolved
	}
	c.frame = f
	c.t.Enter()
	c.t.Step(r.slots / 8)
	return f
}

func (f *frame) leave() {
	f.c.t.Leave()
	f.c.frame = f.caller
}

// up returns the frame so many definitions out.
func (f *frame) up(hops int) *frame {
	for range hops {
		f = f.outer
	}
	return f
}

// A use is a filter or test that a template names.
type use struct {
	name   string
	isTest bool

	// neededAt is a line where it is used outside any if, or 0. As in Jinja, only then does its
	// absence fail a render that never reaches it.
	neededAt int
}

// A linkage holds an environment's functions for a template's uses, so that they are looked up once.
type linkage struct {
	env    *Environment
	funcs  []Func
	absent *use // the first that is needed, but not there
}

func (t *Template) link(env *Environment) *linkage {
	if l := t.linked.Load(); l != nil && l.env == env {
		return l
	}
	l := &linkage{env: env, funcs: make([]Func, len(t.uses))}
	for i, u := range slices.Backward(t.uses) {
		if l.funcs[i] = env.find(u.name, u.isTest); l.funcs[i] == nil && u.neededAt > 0 {
			l.absent = &u
		}
	}
	t.linked.Store(l)
	return l
}

func (e *Environment) tables(isTest bool) (kind string, own, builtin map[string]Func) {
	if isTest {
		return "test", e.Tests, builtins().tests
	}
	return "filter", e.Filters, builtins().filters
}

func (e *Environment) find(name string, isTest bool) Func {
	_, own, builtin := e.tables(isTest)
	if f, ok := own[name]; ok {
		return f
	}
	return builtin[name]
}

// Check reports a filter or test that there is not.
func (e *Environment) Check(name string, isTest bool) error {
	if e.find(name, isTest) == nil {
		return errors.New(e.unknown(name, isTest).Problem)
	}
	return nil
}

// unknown reports a filter or test that the source names.
func (e *Environment) unknown(name string, isTest bool) *py.Exception {
	kind, own, builtin := e.tables(isTest)
	hint := ""
	if nearest := spelling.Nearest(name, append(slices.Sorted(maps.Keys(own)), slices.Sorted(maps.Keys(builtin))...)); nearest != "" {
		hint = "; did you mean '" + nearest + "'?"
	}
	return py.Errorf("TemplateAssertionError", "there is no %s named '%s'%s", kind, name, hint)
}
