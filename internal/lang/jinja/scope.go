package jinja

import (
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// A scope is a region of a template with variables of its own: a routine, a loop's body, a with.
// An if is not one.
type scope struct {
	parent  *scope
	routine *routine
	level   int // routines around this one
	symbols map[string]*symbol
}

// A symbol is a variable of a scope.
type symbol struct {
	scope  *scope
	slot   int
	stored bool // the scope assigns it
	param  bool // and does so before it runs

	// At each entry to the scope, a stored variable copies an outer one, or else is vacant.
	outer   *symbol
	vacancy vacancy
}

func newRoutineScope(parent *scope) *scope {
	s := &scope{parent: parent, routine: &routine{}, symbols: map[string]*symbol{}}
	if parent != nil {
		s.level = parent.level + 1
	}
	return s
}

func (s *scope) inner() *scope {
	return &scope{parent: s, routine: s.routine, level: s.level, symbols: map[string]*symbol{}}
}

func (s *scope) find(name string) *symbol {
	for ; s != nil; s = s.parent {
		if sym := s.symbols[name]; sym != nil {
			return sym
		}
	}
	return nil
}

func (s *scope) define(name string) *symbol {
	sym := &symbol{scope: s, slot: s.routine.slots}
	s.routine.slots++
	s.symbols[name] = sym
	return sym
}

func (s *scope) load(name string) *symbol {
	if sym := s.find(name); sym != nil {
		return sym
	}
	return s.define(name)
}

// store notes an assignment. If it is certain to run, and nothing reads the name before it, the
// variable hides the context's from the start of the scope.
func (s *scope) store(name string, certain bool) *symbol {
	sym := s.symbols[name]
	if sym == nil {
		outer := s.parent.find(name)
		sym = s.define(name)
		if sym.outer = outer; certain {
			sym.vacancy = missing
		}
	}
	sym.stored = true
	return sym
}

func (s *scope) param(name string) *symbol {
	sym := s.store(name, true)
	sym.param = true
	return sym
}

// params declares each name of an assignment's target.
func (s *scope) params(targets ...syntax.Node) {
	syntax.Walk(func(n syntax.Node) bool {
		if name, ok := n.(*syntax.Name); ok {
			s.param(name.Name)
		}
		return true
	}, targets...)
}

// declare finds the variables of a scope, before any scope inside it is looked at. The order in
// which it meets loads and stores is Jinja's, and decides what an inner scope sees.
func (s *scope) declare(certain bool, nodes ...syntax.Node) {
	syntax.Walk(func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Name:
			if n.Store {
				s.store(n.Name, certain)
			} else {
				s.load(n.Name)
			}
		case *syntax.If:
			s.declare(false, n.Children()...)
		case *syntax.Set:
			s.declare(certain, n.Value, n.Target)
		case *syntax.For:
			s.declare(certain, n.Source)
		case *syntax.With:
			s.declare(certain, n.Values...)
		case *syntax.Capture:
			if s.declare(certain, n.Target); n.Target == nil {
				s.declare(certain, n.Filter)
			}
		case *syntax.Macro:
			if n.Call != nil {
				s.declare(certain, n.Call)
			} else {
				s.store(n.Name, certain)
			}
		case *syntax.Import:
			s.declare(certain, n.Template)
			for _, binding := range n.Bindings {
				s.store(binding.As, certain)
			}
		case *syntax.Block, *syntax.Autoescape:
		default:
			return true
		}
		return false
	}, nodes...)
}

// reads reports whether the nodes use a special name, such as loop or caller, before they assign it.
func reads(name string, nodes []syntax.Node) bool {
	found, settled := false, false
	syntax.Walk(func(n syntax.Node) bool {
		if n, ok := n.(*syntax.Name); ok && n.Name == name && !settled {
			found, settled = !n.Store, true
		}
		_, isBlock := n.(*syntax.Block)
		return !isBlock && !settled
	}, nodes...)
	return found
}

// An address is where code in some scope finds a variable.
type address struct{ hops, slot int }

func (s *scope) address(sym *symbol) address { return address{s.level - sym.scope.level, sym.slot} }

func (a address) read(f *frame) Value { return f.up(a.hops).slots[a.slot] }

// An entry resets the variables that a scope assigns. Those that it only reads keep what they
// were resolved to.
type entry []reset

type reset struct {
	slot int
	from address
	with Value // nil to copy from the address
}

func (s *scope) entry() entry {
	var e entry
	for _, sym := range s.symbols {
		switch {
		case !sym.stored || sym.param:
		case sym.outer != nil:
			e = append(e, reset{slot: sym.slot, from: s.address(sym.outer)})
		default:
			e = append(e, reset{slot: sym.slot, with: sym.vacancy})
		}
	}
	return e
}

func (e entry) run(f *frame) {
	for _, r := range e {
		if f.slots[r.slot] = r.with; r.with == nil {
			f.slots[r.slot] = r.from.read(f)
		}
	}
}
