package jinja

import (
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// A Shared is a Lazy for a map that the render must not change. The template gets a copy of its
// own, but only of as much as it could change: most read a few values of a large pillar.
type Shared func(c *Context) (*data.Map, error)

// A partCopy is a Shared, or a value within one, of which only what a template has taken hold of is copied.
type partCopy struct {
	value  Value
	copied bool                 // value is the template's own
	parts  map[string]*partCopy // those of a map's values that have been reached
}

func (t *table) partCopy(c *Context, name string, shared Shared) *partCopy {
	if t.parts[name] == nil {
		m, err := shared(c)
		if err != nil {
			panic(hostFailure(err))
		} else if t.parts == nil {
			t.parts = map[string]*partCopy{}
		}
		t.parts[name] = &partCopy{value: m}
	}
	return t.parts[name]
}

func (p *partCopy) part(key string, value Value) *partCopy {
	if p.parts == nil {
		p.parts = map[string]*partCopy{}
	}
	if p.parts[key] == nil {
		p.parts[key] = &partCopy{value: value}
	}
	return p.parts[key]
}

// whole returns the template's own copy, which holds the parts that it already has.
func (p *partCopy) whole() Value {
	switch {
	case p.copied:
	case p.parts == nil:
		p.value = data.Clone(p.value)
	default:
		own := p.value.(*data.Map).Copy()
		for i := range own.Len() {
			key, value := own.Entry(i)
			if name, isText := key.(string); isText && p.parts[name] != nil {
				own.SetEntry(i, p.parts[name].whole())
			} else {
				own.SetEntry(i, data.Clone(value))
			}
		}
		p.value = own
	}
	p.copied = true
	return p.value
}

// at returns what the keys lead to. ok is false unless every step is by text from a map, and all but the last are found.
func (p *partCopy) at(keys []Value) (v Value, found, ok bool) {
	v = p.value
	for _, key := range keys {
		m, isMap := v.(*data.Map)
		name, isText := key.(string)
		if !isMap || !isText {
			return nil, false, false
		}
		if v, found = m.GetText(name); !p.copied && !data.Hashable(v) {
			p = p.part(name, v)
			v = p.value
		}
	}
	if !p.copied && !data.Hashable(v) {
		v = p.whole()
	}
	return v, found, true
}

// uncopied returns nil unless a name stands for a Shared that is not yet whole.
func (c *Context) uncopied(vars *variables, name string) *partCopy {
	if _, found := vars.top.find(name); found {
		return nil
	}
	for _, t := range c.tables(vars) {
		if v, found := t.values[name]; found {
			if shared, ok := v.(Shared); ok && !t.computed.Has(name) {
				return t.partCopy(c, name, shared)
			}
			break
		}
	}
	return nil
}

// maxShortcut bounds the keys of a shortcut, since each start of a path gets one too.
const maxShortcut = 8

// A path is an expression such as a.b['c'][d.e].
type path struct {
	name string // empty if the expression is of another kind
	keys []syntax.Node
}

func pathOf(n syntax.Node, room int) path {
	var object, key syntax.Node
	switch n := n.(type) {
	case *syntax.Name:
		return path{name: n.Name}
	case *syntax.Attr:
		if py.MethodsNamed(n.Name).Of(&data.Map{}) == nil {
			object, key = n.Object, &syntax.Const{Value: n.Name}
		}
	case *syntax.Item:
		object, key = n.Object, n.Key
	}
	if room == 0 || !isPlainKey(key) {
		return path{}
	}
	p := pathOf(object, room-1)
	p.keys = append(p.keys, key)
	return p
}

// isPlainKey accepts a literal, a variable, and one literal step from a variable. Those may be evaluated twice.
func isPlainKey(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Const, *syntax.Name:
		return true
	case *syntax.Attr:
		_, fromName := n.Object.(*syntax.Name)
		return fromName
	case *syntax.Item:
		_, fromName := n.Object.(*syntax.Name)
		_, isLiteral := n.Key.(*syntax.Const)
		return fromName && isLiteral
	}
	return false
}

// getPath reads a path that ends in get(key, literal).
func getPath(n *syntax.Call) (p path, otherwise Value) {
	get, isAttr := n.Callee.(*syntax.Attr)
	args := n.Args
	if !isAttr || get.Name != "get" || len(args.Pos) == 0 || len(args.Pos) > 2 || len(args.Named) > 0 || args.Star != nil || args.StarStar != nil {
		return path{}, nil
	}
	if len(args.Pos) == 2 {
		var isLiteral bool
		if otherwise, isLiteral = constant(args.Pos[1]); !isLiteral {
			return path{}, nil
		}
	}
	return pathOf(&syntax.Item{Object: get.Object, Key: args.Pos[0]}, maxShortcut), otherwise
}

// shortcut returns general, or if n is a path, what spares a Shared its whole copy.
func (c compiler) shortcut(n syntax.Node, general expr) expr {
	p := pathOf(n, maxShortcut)
	var otherwise Value
	call, isGet := n.(*syntax.Call)
	if isGet {
		p, otherwise = getPath(call)
	}
	if p.name == "" {
		return general
	}
	keys := make([]expr, len(p.keys))
	for i, key := range p.keys {
		keys[i] = c.expr(key)
	}
	at := c.scope.address(c.scope.load(p.name))
	return func(f *frame) Value {
		home := f.up(at.hops)
		if home.slots[at.slot] != unresolved {
			return general(f)
		}
		if part := f.c.uncopied(home.vars, p.name); part != nil {
			values := make([]Value, 0, maxShortcut)
			for _, key := range keys {
				values = append(values, key(f))
			}
			if v, found, ok := part.at(values); found {
				return v
			} else if ok && isGet && isSmall(otherwise) {
				return data.Clone(otherwise)
			}
		}
		return general(f)
	}
}

// isSmall reports whether a copy of a literal is too slight to count against the render's limits.
func isSmall(v Value) bool {
	items, _ := data.Items(v)
	m, _ := v.(*data.Map)
	return len(items)+m.Len() == 0
}
