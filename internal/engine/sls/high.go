// Package sls compiles a state tree: from top files to SLS files, from those to Salt's high data,
// and from that to chunks, each of which is one call of a state function.
package sls

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// firstOrder is the order of the first state that names none.
const firstOrder = 10000

// Faults are what is wrong with a tree. Each names its file and, where it can, its line.
type Faults []string

func (f Faults) Error() string { return strings.Join(f, "\n") }

func (f Faults) orNil() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

// FaultsOf lists an error of this package, or any other.
func FaultsOf(err error) Faults {
	if faults, ok := errors.AsType[Faults](err); ok {
		return faults
	}
	return Faults{err.Error()}
}

// High is what a set of SLS files declares.
type High struct {
	blocks   []*block
	byID     map[string]*block
	extends  []*block
	excludes []data.Value
	includes map[string][]string // for each SLS that was read, those that it includes
	faults   Faults
}

func newHigh() *High { return &High{byID: map[string]*block{}, includes: map[string][]string{}} }

// An Origin is the SLS file that something was declared in.
type Origin struct {
	SLS, Saltenv string
	File         *top.File
}

// A block is all that is declared under one id.
type block struct {
	Origin
	id     string
	states []*declaration
	short  bool // written as "id: module.function", which Salt prints in another order
}

// A declaration is one module's part of a block. Its items are the function's name, and maps of arguments.
type declaration struct {
	module string
	items  []data.Value
}

func (b *block) state(module string) *declaration {
	for _, d := range b.states {
		if d.module == module {
			return d
		}
	}
	return nil
}

func (h *High) fault(where, format string, args ...any) {
	h.faults = append(h.faults, where+": "+fmt.Sprintf(format, args...))
}

// Empty reports whether nothing is declared.
func (h *High) Empty() bool { return len(h.blocks)+len(h.extends)+len(h.excludes) == 0 }

// Declares reports whether there is a state with an ID.
func (h *High) Declares(id string) bool { return h.byID[id] != nil }

// Exclude leaves out more states: a name or {sls: name} for an SLS, and {id: name} for an id.
func (h *High) Exclude(excludes ...data.Value) { h.excludes = append(h.excludes, excludes...) }

// Declared reads high data that comes from no file.
func Declared(declarations *data.Map) (*High, error) {
	h := newHigh()
	h.declare(declarations.Clone(), Origin{Saltenv: "base", File: &top.File{Name: "<data>"}})
	return h, h.faults.orNil()
}

// declare takes in a rendered SLS file, but for its includes, and returns its own blocks.
func (h *High) declare(content *data.Map, origin Origin) []*block {
	first := len(h.blocks)
	for key, body := range content.All() {
		id, isText := key.(string)
		switch {
		case !isText:
			h.fault(origin.File.Where(data.Str(key)), "ID '%s' in SLS '%s' is not formed as a string, but is a %s; put it in quotes",
				data.Str(key), origin.SLS, data.TypeName(key))
		case id == "include" || strings.HasPrefix(id, "__"):
		case id == "extend":
			h.declareExtends(body, origin)
		case id == "exclude":
			excludes, isList := data.Items(body)
			if !isList {
				h.fault(origin.File.Where(id), "exclude in SLS '%s' is not formed as a list", origin.SLS)
			}
			h.Exclude(excludes...)
		default:
			h.add(h.readBlock(id, body, origin))
		}
	}
	return slices.Clip(h.blocks[first:])
}

func (h *High) add(b *block) {
	if other := h.byID[b.id]; other != nil {
		h.fault(b.File.Where(b.id), "conflicting ID '%s' in SLS '%s:%s': SLS '%s:%s' has it too, at %s; IDs must be unique across all files",
			b.id, b.Saltenv, b.SLS, other.Saltenv, other.SLS, other.File.Where(b.id))
		return
	}
	h.blocks, h.byID[b.id] = append(h.blocks, b), b
}

func (h *High) declareExtends(body data.Value, origin Origin) {
	extends, isMap := body.(*data.Map)
	if !isMap {
		h.fault(origin.File.Where("extend"), "extend in SLS '%s' is not a dictionary", origin.SLS)
	}
	for id, body := range extends.All() {
		h.extends = append(h.extends, h.readBlock(data.Str(id), body, origin))
	}
}

func (h *High) readBlock(id string, body data.Value, origin Origin) *block {
	b := &block{Origin: origin, id: id}
	if short, _ := body.(string); strings.Contains(short, ".") {
		body, b.short = data.MapOf(short, &data.List{}), true
	}
	declarations, isMap := body.(*data.Map)
	if !isMap {
		h.fault(origin.File.Where(id), "ID '%s' in SLS '%s' is not a dictionary", id, origin.SLS)
	}
	// As in Salt, those written as module.function come after the others, which shows in the order of the run.
	for _, dotted := range []bool{false, true} {
		for key, value := range declarations.All() {
			if name := data.Str(key); strings.Contains(name, ".") == dotted && !strings.HasPrefix(name, "__") {
				h.readDeclaration(b, name, value)
			}
		}
	}
	if name, ok := declarations.Value("__sls__").(string); ok {
		b.SLS = name
	}
	if name, ok := declarations.Value("__env__").(string); ok {
		b.Saltenv = name
	}
	return b
}

func (h *High) readDeclaration(b *block, name string, value data.Value) {
	items, isList := data.Items(value)
	module, function, dotted := strings.Cut(name, ".")
	switch {
	case value == nil:
		h.fault(b.File.Where(b.id, name), "ID '%s' in SLS '%s' has a short declaration (%s) with a trailing colon; leave the colon out, or write []",
			b.id, b.SLS, name)
	case !isList:
		h.fault(b.File.Where(b.id, name), "state '%s' in SLS '%s' is not formed as a list; start each argument with a dash", b.id, b.SLS)
	case b.state(module) != nil:
		h.fault(b.File.Where(b.id, name), "ID '%s' in SLS '%s' contains multiple state declarations of the same type, %s", b.id, b.SLS, module)
	default:
		if dotted {
			items = append(slices.Clip(items), function)
		}
		b.states = append(b.states, &declaration{module, items})
	}
}

// firstKey returns the name of the argument that an item gives, and the item.
func firstKey(item data.Value) (string, *data.Map) {
	m, _ := item.(*data.Map)
	if m.Len() == 0 {
		return "", nil
	}
	key, _ := m.Entry(0)
	return data.Str(key), m
}

func (d *declaration) has(argument string) bool {
	return slices.ContainsFunc(d.items, func(item data.Value) bool {
		m, _ := item.(*data.Map)
		return m.Has(argument)
	})
}

// Data returns the declarations as state.show_sls does.
func (h *High) Data() *data.Map {
	all := &data.Map{Ordered: true}
	for _, b := range h.blocks {
		all.Set(b.id, b.data())
	}
	if len(h.extends) > 0 {
		extends := &data.List{}
		for _, b := range h.extends {
			extends.Items = append(extends.Items, data.MapOf(b.id, b.data()))
		}
		all.Set("__extend__", extends)
	}
	if len(h.excludes) > 0 {
		all.Set("__exclude__", &data.List{Items: h.excludes})
	}
	return all
}

func (b *block) data() *data.Map {
	m := &data.Map{Ordered: !b.short}
	for _, d := range b.states {
		m.Set(d.module, &data.List{Items: d.items})
	}
	m.Set("__sls__", b.SLS)
	m.Set("__env__", b.Saltenv)
	return m
}
