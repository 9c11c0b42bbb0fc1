package sls

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// applyExtends lays each extend over the state that it names.
func (h *High) applyExtends(excluded exclusion) {
	var byName map[Reference][]*block
	for _, extension := range h.extends {
		if len(extension.states) == 0 || excluded.coversSLS(extension.SLS) {
			continue
		}
		b := h.byID[extension.id]
		if b == nil {
			if byName == nil {
				byName = h.blocksByName()
			}
			if named := byName[Reference{extension.states[0].module, extension.id}]; len(named) == 1 {
				b = named[0]
			}
		}
		if b == nil {
			h.fault(extension.File.Where("extend", extension.id), "cannot extend ID '%s' in SLS '%s:%s': no state has it; is an include missing, or the ID mistyped?",
				extension.id, extension.Saltenv, extension.SLS)
			continue
		}
		for _, more := range extension.states {
			if d := b.state(more.module); d == nil {
				b.states = append(b.states, more)
			} else {
				for _, item := range more.items {
					d.extend(item)
				}
			}
		}
	}
	h.extends = nil
}

func (h *High) blocksByName() map[Reference][]*block {
	byName := map[Reference][]*block{}
	for _, b := range h.blocks {
		for _, d := range b.states {
			for _, item := range d.items {
				if key, m := firstKey(item); key == "name" {
					name := Reference{d.module, data.Str(m.Value(key))}
					byName[name] = append(byName[name], b)
				}
			}
		}
	}
	return byName
}

// extend puts an item in the place of its like. Requisites are added to instead.
func (d *declaration) extend(item data.Value) {
	_, isFunction := item.(string)
	key, given := firstKey(item)
	placed := false
	for i, old := range d.items {
		_, wasFunction := old.(string)
		oldKey, had := firstKey(old)
		switch {
		case given != nil && key == oldKey && isRequisite(key):
			before, _ := data.Items(had.Value(key))
			after, _ := data.Items(given.Value(key))
			had.Set(key, &data.List{Items: slices.Concat(before, after)})
		case isFunction && wasFunction, given != nil && key == oldKey, key == "name" && oldKey == "names":
			d.items[i] = item
		default:
			continue
		}
		placed = true
	}
	if !placed {
		d.items = append(slices.Clip(d.items), item)
	}
}

// An exclusion tells which states are left out.
type exclusion struct {
	ids map[string]bool
	sls []glob.Pattern
}

func (h *High) exclusion() exclusion {
	e := exclusion{ids: map[string]bool{}}
	for _, item := range h.excludes {
		switch key, m := firstKey(item); key {
		case "id":
			e.ids[data.Str(m.Value(key))] = true
		case "sls":
			e.sls = append(e.sls, glob.Compile(data.Str(m.Value(key))))
		case "":
			e.sls = append(e.sls, glob.Compile(strings.TrimSpace(data.Str(item))))
		default:
			h.fault("exclude", "got %s, want sls or id", key)
		}
	}
	return e
}

func (e exclusion) coversSLS(name string) bool {
	return slices.ContainsFunc(e.sls, func(p glob.Pattern) bool { return p.Match(name) })
}

func (e exclusion) covers(c *Chunk) bool { return e.ids[c.ID] || e.coversSLS(c.SLS) }
