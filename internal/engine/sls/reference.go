package sls

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// A Reference is one item of a requisite. Its Type is a module, "sls", or "id" for any module.
type Reference struct{ Type, Name string }

func (r Reference) String() string { return r.Type + ": " + r.Name }

// referencesIn reads the value of a requisite.
func referencesIn(value data.Value) (references []Reference) {
	items, isList := data.Items(value)
	if m, isMap := value.(*data.Map); isMap {
		for key, name := range m.All() {
			items = append(items, data.MapOf(key, name))
		}
	} else if !isList {
		items = []data.Value{value}
	}
	for _, item := range items {
		kind, m := firstKey(item)
		if m == nil {
			kind = "id"
		} else {
			item = m.Value(kind)
		}
		if item != nil { // what a template leaves of a name that it does not have
			kind, _, _ = strings.Cut(kind, ".")
			references = append(references, Reference{kind, data.Str(item)})
		}
	}
	return references
}

// An index finds the chunks that a reference names, in time that does not grow with the tree.
type index struct {
	includes map[string][]string
	exact    map[Reference][]*Chunk
	place    map[*Chunk]int
	keys     []Reference // of exact, sorted; nil until a wildcard needs them
	matched  map[Reference][]*Chunk
}

func (h *High) index(chunks []*Chunk) *index {
	x := &index{
		includes: h.includes, exact: make(map[Reference][]*Chunk, 2*len(chunks)),
		place: make(map[*Chunk]int, len(chunks)), matched: map[Reference][]*Chunk{},
	}
	for i, c := range chunks {
		x.place[c] = i
		for _, key := range []Reference{{"sls", c.SLS}, {c.Module, c.ID}, {"id", c.ID}, {c.Module, c.Name}, {"id", c.Name}} {
			if known := x.exact[key]; len(known) == 0 || known[len(known)-1] != c {
				x.exact[key] = append(known, c)
			}
		}
	}
	return x
}

// find returns the chunks whose ID or name a reference gives or matches, in order. The caller must not change the list.
func (x *index) find(r Reference) (chunks []*Chunk, found bool) {
	chunks, known := x.matched[r]
	_, isSLS := x.includes[r.Name]
	isSLS = isSLS && r.Type == "sls"
	switch {
	case known:
	case strings.ContainsAny(r.Name, "*?["):
		chunks = x.inOrder(x.match(r))
		x.matched[r] = chunks
	case isSLS && len(x.exact[r]) == 0: // One with no states of its own stands for what it includes.
		chunks = x.inOrder(x.included(r.Name, map[string]bool{}))
		x.matched[r] = chunks
	default:
		chunks = x.exact[r]
	}
	return chunks, len(chunks) > 0 || isSLS
}

func compareReferences(a, b Reference) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name))
}

func (x *index) match(r Reference) []*Chunk {
	if x.keys == nil {
		x.keys = slices.SortedFunc(maps.Keys(x.exact), compareReferences)
	}
	pattern, prefix := glob.Compile(r.Name), r.Name[:strings.IndexAny(r.Name, "*?[")]
	chunks := slices.Clone(x.exact[r])
	first, _ := slices.BinarySearchFunc(x.keys, Reference{r.Type, prefix}, compareReferences)
	for _, key := range x.keys[first:] {
		if key.Type != r.Type || !strings.HasPrefix(key.Name, prefix) {
			break
		}
		if pattern.Match(key.Name) {
			chunks = append(chunks, x.exact[key]...)
		}
	}
	return chunks
}

func (x *index) included(name string, seen map[string]bool) []*Chunk {
	if seen[name] {
		return nil
	}
	seen[name] = true
	chunks := slices.Clone(x.exact[Reference{"sls", name}])
	for _, next := range x.includes[name] {
		chunks = append(chunks, x.included(next, seen)...)
	}
	return chunks
}

func (x *index) inOrder(chunks []*Chunk) []*Chunk {
	slices.SortFunc(chunks, func(a, b *Chunk) int { return cmp.Compare(x.place[a], x.place[b]) })
	return slices.Compact(chunks)
}
