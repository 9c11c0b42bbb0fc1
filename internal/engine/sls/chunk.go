package sls

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// NoFunction is Salt's name for the function of a state that declares none.
const NoFunction = "__call__"

// A Chunk is one call of a state function.
type Chunk struct {
	Origin
	Module, Function string
	ID, Name         string
	Low              *data.Map // Salt's low data: the arguments, and all of the above

	// These are set by Compile.
	Index int // its place in the order
	Needs []Need

	order     float64
	nameOrder int // its place in names, from 1
}

// NewChunk returns a chunk that stands alone. args may be nil.
func NewChunk(origin Origin, id, function string, args *data.Map) *Chunk {
	c := &Chunk{Origin: origin, ID: id, Name: id, Low: &data.Map{Ordered: true}}
	c.Module, c.Function, _ = strings.Cut(function, ".")
	c.Low.Set("state", c.Module)
	c.Low.Set("name", id)
	if origin.SLS != "" {
		c.Low.Set("__sls__", origin.SLS)
	}
	c.Low.Set("__env__", origin.Saltenv)
	c.Low.Set("__id__", id)
	c.take(args)
	c.Low.Set("fun", c.Function)
	return c
}

func (c *Chunk) take(args *data.Map) {
	for key, value := range args.All() {
		switch key {
		case "state", "names":
		case "name":
			if name, isText := value.(string); isText { // As in Salt, anything else leaves the ID.
				c.Name = name
				c.Low.Set(key, name)
			}
		default:
			c.Low.Set(key, value)
		}
	}
}

// Tag returns the key of the chunk's result.
func (c *Chunk) Tag() string { return c.Module + "_|-" + c.ID + "_|-" + c.Name + "_|-" + c.Function }

// Where returns the file and line of the chunk's ID, or of words that follow it.
func (c *Chunk) Where(words ...string) string {
	return c.File.Where(append([]string{c.ID}, words...)...)
}

// Chunks returns the declarations as chunks in their order, with no regard to extend, exclude or requisites.
func (h *High) Chunks() ([]*Chunk, error) {
	if err := h.Verify(); err != nil {
		return nil, err
	}
	return sorted(h.chunks()), nil
}

// Compile returns the chunks to run, in their order. It uses h up. An error is Faults.
func (h *High) Compile() ([]*Chunk, error) {
	excluded := h.exclusion()
	h.applyExtends(excluded)
	if err := h.Verify(); err != nil {
		return nil, err
	}
	chunks := h.chunks()
	h.invert(chunks, excluded)
	chunks = sorted(slices.DeleteFunc(chunks, excluded.covers))
	h.link(chunks)
	return chunks, h.faults.orNil()
}

func (h *High) chunks() (chunks []*Chunk) {
	for _, b := range h.blocks {
		for _, d := range b.states {
			chunks = d.appendChunks(chunks, b)
		}
	}
	return chunks
}

func (d *declaration) appendChunks(chunks []*Chunk, b *block) []*Chunk {
	function, args := NoFunction, &data.Map{}
	var names []data.Value
	for _, item := range d.items {
		switch item := item.(type) {
		case string:
			function = item
		case *data.Map:
			args.Update(item)
			more, _ := data.Items(item.Value("names"))
			names = append(names, more...)
		}
	}
	if len(names) == 0 {
		return append(chunks, NewChunk(b.Origin, b.id, d.module+"."+function, args))
	}
	seen := map[string]bool{}
	for _, entry := range names {
		var overrides data.Value
		if m, _ := entry.(*data.Map); m.Len() > 0 {
			entry, overrides = m.Entry(0)
		}
		name := data.Str(entry)
		if seen[name] {
			continue
		}
		seen[name] = true
		own := args.Copy()
		own.Set("name", name)
		items, isList := data.Items(overrides)
		if !isList {
			items = []data.Value{overrides}
		}
		for _, item := range items {
			m, _ := item.(*data.Map)
			own.Update(m)
		}
		c := NewChunk(b.Origin, b.id, d.module+"."+function, own)
		c.nameOrder = len(seen)
		chunks = append(chunks, c)
	}
	return chunks
}

// sorted gives each chunk a number for its order, as Salt does, and sorts them by it.
func sorted(chunks []*Chunk) []*Chunk {
	const afterAll = 1000000
	unnumbered := 1
	for _, c := range chunks {
		if order, ok := c.Low.Value("order").(int); ok && order >= unnumbered {
			unnumbered = order + 100
		}
	}
	for _, c := range chunks {
		given := c.Low.Value("order")
		order, isNumber := data.Number(given)
		switch {
		case given == "first":
		case given == "last":
			order = float64(unnumbered + afterAll)
		case !isNumber:
			order = float64(unnumbered)
		}
		if given != nil && c.nameOrder > 0 {
			order += float64(min(c.nameOrder, 9999)) / 10000 // So that the names stay before the next state.
		}
		if order < 0 {
			order += float64(unnumbered + afterAll)
		}
		c.order = order
		if c.Low.Set("order", order); order == float64(int(order)) {
			c.Low.Set("order", int(order))
		}
	}
	slices.SortStableFunc(chunks, func(a, b *Chunk) int {
		if a.order != b.order || (a.ID == b.ID && a.nameOrder >= 9999) {
			return cmp.Compare(a.order, b.order)
		}
		return cmp.Compare(a.Module+a.Name+a.Function, b.Module+b.Name+b.Function)
	})
	return chunks
}
