package jinja

import (
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

// A vacancy is what a slot holds when it holds no value.
type vacancy uint8

const (
	unresolved vacancy = iota // the name has yet to be looked up
	missing                   // the name is undefined
)

func isVacant(v Value) bool {
	_, vacant := v.(vacancy)
	return vacant
}

// variables are what Jinja calls a context: where a template finds the names that are not its own.
type variables struct {
	top        *layer
	given      *table
	blocks     map[string][]block // for each name, the child's first
	autoescape bool
}

// A layer holds the variables that one template has set.
type layer struct {
	slots  map[string]int
	values []Value
	next   *layer

	// exported is set only while values are the slots of the template's root frame, which change.
	exported []bool
}

// A table holds variables that the host gave.
type table struct {
	values   map[string]Value
	computed data.Map // what each Lazy returned
	parts    map[string]*partCopy
}

func (t *table) get(c *Context, name string) (Value, bool) {
	v, found := t.values[name]
	lazy, ok := v.(Lazy)
	if shared, isShared := v.(Shared); isShared {
		lazy, ok = func(c *Context) (Value, error) { return t.partCopy(c, name, shared).whole(), nil }, true
	}
	if !ok {
		return v, found
	}
	if v, found = t.computed.GetText(name); !found {
		var err error
		if v, err = lazy(c); err != nil {
			panic(hostFailure(err))
		}
		t.computed.Set(name, v)
	}
	return v, true
}

func (c *Context) tables(vars *variables) [3]*table {
	return [...]*table{vars.given, &c.globals, &c.envGlobals}
}

func (l *layer) find(name string) (Value, bool) {
	for ; l != nil; l = l.next {
		if slot, ok := l.slots[name]; ok && !isVacant(l.values[slot]) {
			return l.values[slot], true
		}
	}
	return nil, false
}

// lookup returns a variable, or missing.
func (c *Context) lookup(vars *variables, name string) Value {
	if v, found := vars.top.find(name); found {
		return v
	}
	for _, t := range c.tables(vars) {
		if v, found := t.get(c, name); found {
			return v
		}
	}
	if v, found := builtins().globals[name]; found {
		return v
	}
	return missing
}

func (c *Context) allVariables(vars *variables) *data.Map {
	var names []string
	for l := vars.top; l != nil; l = l.next {
		names = slices.AppendSeq(names, maps.Keys(l.slots))
	}
	for _, t := range c.tables(vars) {
		names = slices.AppendSeq(names, maps.Keys(t.values))
	}
	slices.Sort(names)
	all := &data.Map{}
	for _, name := range names {
		if v := c.lookup(vars, name); !isVacant(v) {
			all.Set(name, v)
		}
	}
	return all
}

// frozen returns the layers as they are now, safe from later assignments.
func (l *layer) frozen(t *py.Thread) *layer {
	if l == nil || l.exported == nil {
		return l
	}
	t.AllocItems(len(l.values))
	return &layer{slots: l.slots, values: slices.Clone(l.values), next: l.next.frozen(t)}
}

// export returns what a template set at its top level, unless that is private or imported.
func (vars *variables) export(name string) (Value, bool) {
	for l := vars.top; l != nil && l.exported != nil; l = l.next {
		if slot, ok := l.slots[name]; ok && l.exported[slot] {
			return l.values[slot], true
		}
	}
	return nil, false
}
