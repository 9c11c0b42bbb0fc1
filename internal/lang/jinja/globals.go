package jinja

import (
	"math/rand/v2"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

func newGlobals() map[string]Value {
	return map[string]Value{
		"range": builtin("range(*bounds)", newRange),
		"dict":  &dictType{builtin("dict(*other, **pairs)", func(c *Context, v []Value) Value { return newDict(c, v) })},
		"namespace": builtin("namespace(*other, **pairs)", func(c *Context, v []Value) Value {
			return &namespace{newDict(c, v)}
		}),
		"cycler": builtin("cycler(*items)", newCycler),
		"joiner": builtin("joiner(sep=', ')", newJoiner),
		"lipsum": builtin("lipsum(n=5, html=True, min=20, max=100)", lipsum),
	}
}

func newRange(_ *Context, v []Value) Value {
	r := py.Range{Step: 1}
	switch bounds := v[0].(data.Tuple); len(bounds) {
	case 1:
		r.Stop = py.MustInt(bounds[0])
	case 2:
		r.Start, r.Stop = py.MustInt(bounds[0]), py.MustInt(bounds[1])
	case 3:
		r = py.Range{Start: py.MustInt(bounds[0]), Stop: py.MustInt(bounds[1]), Step: py.MustInt(bounds[2])}
	default:
		panic(py.TypeError("range() takes 1 to 3 arguments, got %d", len(bounds)))
	}
	if r.Step == 0 {
		panic(py.ValueError("the step of a range cannot be zero"))
	}
	if r.Len() > MaxRange {
		panic(py.LimitError("a range has more than %d members", MaxRange))
	}
	return r
}

func newDict(c *Context, v []Value) *data.Map {
	m := &data.Map{}
	c.t.Update(m, v[0].(data.Tuple), v[1].(*data.Map))
	return m
}

// A dictType is the global dict, which also has dict.fromkeys.
type dictType struct{ Func }

func (*dictType) Attr(c *Context, name string) (Value, bool, error) {
	if name != "fromkeys" {
		return nil, false, nil
	}
	return c.t.Runtime.Attr(&data.Map{}, name), true, nil
}

// A namespace is the one object whose attributes a template can set.
type namespace struct{ attrs *data.Map }

func (*namespace) TypeName() string { return "Namespace" }

func (ns *namespace) Repr(t *py.Thread) string {
	t.Enter()
	defer t.Leave()
	return "<Namespace " + t.Repr(ns.attrs) + ">"
}

func (ns *namespace) Attr(_ *Context, name string) (Value, bool, error) {
	v, found := ns.attrs.GetText(name)
	return v, found, nil
}

type cycler struct {
	items data.Tuple
	pos   int
}

func newCycler(_ *Context, v []Value) Value {
	if !py.Truth(v[0]) {
		panic(py.TypeError("cycler() needs at least one item"))
	}
	return &cycler{items: v[0].(data.Tuple)}
}

func (*cycler) TypeName() string { return "Cycler" }

func (cy *cycler) Attr(_ *Context, name string) (Value, bool, error) {
	next := func(*Context, Args) (Value, error) {
		current := cy.items[cy.pos]
		cy.pos = (cy.pos + 1) % len(cy.items)
		return current, nil
	}
	reset := func(*Context, Args) (Value, error) {
		cy.pos = 0
		return nil, nil
	}
	v, found := data.MapOf("current", cy.items[cy.pos], "items", cy.items, "pos", cy.pos, "next", Func(next), "reset", Func(reset)).GetText(name)
	return v, found, nil
}

func newJoiner(_ *Context, v []Value) Value {
	separator, used := v[0], false
	return Func(func(*Context, Args) (Value, error) {
		if used {
			return separator, nil
		}
		used = true
		return "", nil
	})
}

const fillerWords = `lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut
	labore et dolore magna aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris nisi aliquip`

func lipsum(c *Context, v []Value) Value {
	const wordsInSentence = 12
	paragraphs, html, fewest, most := py.MustInt(v[0]), py.Truth(v[1]), py.MustInt(v[2]), py.MustInt(v[3])
	if fewest < 1 || most <= fewest {
		panic(py.ValueError("lipsum() needs 0 < min < max"))
	}
	opening, closing, between := "", "", "\n\n"
	if html {
		opening, closing, between = "<p>", "</p>", "\n"
	}
	words, start := strings.Fields(fillerWords), len(c.out)
	for range paragraphs {
		c.write(opening + "Lorem")
		for i := range fewest + rand.IntN(most-fewest) - 1 {
			word := words[rand.IntN(len(words))]
			if i%wordsInSentence == wordsInSentence-1 {
				c.write(". " + strings.ToUpper(word[:1]) + word[1:])
			} else {
				c.write(" " + word)
			}
		}
		c.write("." + closing + between)
	}
	return markIf(html, strings.TrimSuffix(c.cut(start), between))
}
