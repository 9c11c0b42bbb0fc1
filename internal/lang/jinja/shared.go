package jinja

import (
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// A Shared is a Lazy for a map that the render must not change. The template gets a copy of its
// own, but only of as much as it could change: most read a few values of a large pillar.
type Shared func(c *Context) (*data.Map, error)

// A partCopy is a Shared that is copied key by key. Until it is whole, no template holds its top.
type partCopy struct {
	top    *data.Map
	copied map[string]bool
}

func (t *table) partCopy(c *Context, name string, shared Shared) *partCopy {
	if t.parts[name] == nil {
		m, err := shared(c)
		if err != nil {
			panic(hostFailure(err))
		} else if t.parts == nil {
			t.parts = map[string]*partCopy{}
		}
		t.parts[name] = &partCopy{top: m.Copy(), copied: map[string]bool{}}
	}
	return t.parts[name]
}

func (p *partCopy) whole() *data.Map {
	for i := range p.top.Len() {
		key, value := p.top.Entry(i)
		if name, isText := key.(string); !isText || !p.copied[name] {
			p.top.SetEntry(i, data.Clone(value))
		}
	}
	return p.top
}

// at returns what the keys lead to. ok is false unless every step is from a map, and all but the last are found.
func (p *partCopy) at(keys []string) (v Value, found, ok bool) {
	v = p.top
	for _, key := range keys {
		m, isMap := v.(*data.Map)
		if !isMap {
			return nil, false, false
		}
		v, found = m.GetText(key)
	}
	if first := keys[0]; !data.Hashable(v) && !p.copied[first] {
		p.top.Set(first, data.Clone(p.top.Value(first)))
		p.copied[first] = true
		return p.at(keys)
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

// keyPath reads an expression such as a.b['c'].
func keyPath(n syntax.Node, room int) (name string, keys []string) {
	var object syntax.Node
	var key Value
	switch n := n.(type) {
	case *syntax.Name:
		return n.Name, nil
	case *syntax.Attr:
		if py.MethodsNamed(n.Name).Of(&data.Map{}) == nil {
			object, key = n.Object, n.Name
		}
	case *syntax.Item:
		if literal, ok := n.Key.(*syntax.Const); ok {
			object, key = n.Object, literal.Value
		}
	}
	if last, isText := key.(string); isText && room > 0 {
		if name, keys = keyPath(object, room-1); name != "" {
			return name, append(keys, last)
		}
	}
	return "", nil
}

// getPath reads a keyPath that ends in get('key', literal).
func getPath(n *syntax.Call) (name string, keys []string, otherwise Value) {
	get, isAttr := n.Callee.(*syntax.Attr)
	args := n.Args
	if !isAttr || get.Name != "get" || len(args.Pos) == 0 || len(args.Pos) > 2 || len(args.Named) > 0 || args.Star != nil || args.StarStar != nil {
		return "", nil, nil
	}
	if len(args.Pos) == 2 {
		var isLiteral bool
		if otherwise, isLiteral = constant(args.Pos[1]); !isLiteral {
			return "", nil, nil
		}
	}
	name, keys = keyPath(&syntax.Item{Object: get.Object, Key: args.Pos[0]}, maxShortcut)
	return name, keys, otherwise
}

// shortcut returns general, or if n is a path of literal keys, what spares a Shared its whole copy.
func (c compiler) shortcut(n syntax.Node, general expr) expr {
	name, keys := keyPath(n, maxShortcut)
	var otherwise Value
	call, isGet := n.(*syntax.Call)
	if isGet {
		name, keys, otherwise = getPath(call)
	}
	if len(keys) == 0 {
		return general
	}
	at := c.scope.address(c.scope.load(name))
	return func(f *frame) Value {
		if home := f.up(at.hops); home.slots[at.slot] == unresolved {
			if part := f.c.uncopied(home.vars, name); part != nil {
				if v, found, ok := part.at(keys); found {
					return v
				} else if ok && isGet && isSmall(otherwise) {
					return data.Clone(otherwise)
				}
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
