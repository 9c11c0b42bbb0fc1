package yaml

import (
	"fmt"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// An anchor is what is known of a list, tuple or map that may come more than once.
type anchor struct {
	name    string // empty if it comes once
	written bool
}

// anchors are numbered as PyYAML numbers them, in the order of each second appearance.
type anchors struct {
	of    map[any]*anchor
	named int
}

// tupleIdentity tells apart tuples that share only their start.
type tupleIdentity struct {
	first  *data.Value
	length int
}

// identity returns what v has in common only with itself, or nil if it never gets an anchor.
func identity(v data.Value) any {
	switch v := v.(type) {
	case *data.List:
		return v
	case *data.Map:
		if v != nil {
			return v
		}
	case data.Tuple:
		if len(v) > 0 {
			return tupleIdentity{&v[0], len(v)}
		}
	}
	return nil
}

// findShared names each collection that comes twice in v.
func (e *emitter) findShared(v data.Value, depth int) {
	id := identity(v)
	if id == nil || depth > data.MaxDepth {
		return
	}
	if seen := e.anchors.of[id]; seen != nil {
		if seen.name == "" {
			e.anchors.named++
			seen.name = fmt.Sprintf("id%03d", e.anchors.named)
		}
		return
	}
	e.anchors.of[id] = &anchor{}
	items, _ := data.Items(v)
	for _, item := range items {
		e.findShared(item, depth+1)
	}
	if m, ok := v.(*data.Map); ok {
		for _, value := range e.inOrder(m).All() {
			e.findShared(value, depth+1)
		}
	}
}

// aliased writes the anchor or alias of a shared value, and reports whether that was all it needs.
func (e *emitter) aliased(v data.Value) bool {
	a := e.anchors.of[identity(v)]
	switch {
	case a == nil || a.name == "":
		return false
	case a.written:
		e.token("*" + a.name)
		return true
	}
	a.written = true
	e.token("&" + a.name)
	return false
}
