package pillar

import "github.com/brine-fleet/brine/internal/lang/data"

// A merger joins the parts of a pillar. It gives render.Merge's results, but shares whatever it can
// and copies only the maps that both sides have, so a file costs no more for coming late.
type merger struct{ deep, lists bool }

func newMerger(strategy string, lists bool) merger {
	return merger{deep: strategy != "overwrite" && strategy != "aggregate", lists: lists && strategy != "none"}
}

// into lays src over dest. It changes only the top level of dest.
func (m merger) into(dest, src *data.Map) {
	for key, value := range src.All() {
		if old, found := dest.Get(key); found && m.deep {
			value = m.values(old, value)
		}
		dest.Set(key, value)
	}
}

// merged returns a new map, and changes neither.
func (m merger) merged(under, over *data.Map) *data.Map {
	result := under.Copy()
	m.into(result, over)
	return result
}

func (m merger) values(under, over data.Value) data.Value {
	switch under := under.(type) {
	case *data.Map:
		if over, ok := over.(*data.Map); ok {
			return m.merged(under, over)
		}
	case *data.List:
		if over, ok := over.(*data.List); ok && m.lists {
			joined := data.MapOf("", under)
			data.MergeInto(joined, data.MapOf("", over), true) // It makes a new list.
			return joined.Value("")
		}
	}
	return over
}
