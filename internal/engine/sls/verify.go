package sls

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Verify reports the declarations that are malformed. An error is Faults.
func (h *High) Verify() error {
	for _, b := range h.blocks {
		for _, d := range b.states {
			h.verify(b, d)
		}
	}
	return h.faults.orNil()
}

func (h *High) verify(b *block, d *declaration) {
	var functions []string
	for _, item := range d.items {
		if function, ok := item.(string); ok {
			functions = append(functions, function)
			if strings.Contains(strings.TrimSpace(function), " ") {
				h.fault(b.File.Where(b.id, function), "the function \"%s\" in state '%s' in SLS '%s' has whitespace; is it an argument that lacks its colon?",
					function, b.id, b.SLS)
				return
			}
		}
		key, m := firstKey(item)
		if _, isList := data.Items(m.Value(key)); !isList && (key == "names" || mustBeList(key)) {
			h.fault(b.File.Where(b.id, key), "%s in state '%s' in SLS '%s' needs to be formed as a list", key, b.id, b.SLS)
		} else if mustBeList(key) {
			h.verifyRequisite(b, key, m)
		}
	}
	if len(functions) > 1 {
		h.fault(b.File.Where(b.id, functions[0]), "too many functions declared in state '%s' in SLS '%s': %s; does an argument lack its colon, or the space after it?",
			b.id, b.SLS, strings.Join(functions, ", "))
	}
}

// mustBeList names the requisites whose form Salt checks. Trees rely on its leniency with the others.
func mustBeList(key string) bool {
	return slices.Contains([]string{"require", "watch", "prereq", "onchanges"}, key)
}

func (h *High) verifyRequisite(b *block, key string, argument *data.Map) {
	fault := func(problem string) {
		h.fault(b.File.Where(b.id, key), "%s in state '%s' in SLS '%s' %s", key, b.id, b.SLS, problem)
	}
	if argument.Len() > 1 {
		fault("shares its list item with other keys; check the indentation")
	}
	references, _ := data.Items(argument.Value(key))
	for _, reference := range references {
		module, m := firstKey(reference)
		_, isID := reference.(string)
		plain, _, dotted := strings.Cut(module, ".")
		switch {
		case m == nil && !isID:
			fault("has an item that is neither an ID nor a single key dictionary")
		case dotted:
			fault("has the type '" + module + "', which must not contain dots; did you mean '" + plain + "'?")
		case !data.Hashable(m.Value(module)):
			fault("has a list or a dictionary where the name of a " + module + " state belongs")
		}
	}
}
