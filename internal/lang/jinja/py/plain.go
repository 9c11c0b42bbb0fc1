package py

import "github.com/brine-fleet/brine/internal/lang/data"

// Plain reduces v to data, copying only the lists and maps that hold something else.
func (t *Thread) Plain(v Value) data.Value {
	r := reducer{Thread: t}
	plain, _ := r.plain(v, 0)
	return plain
}

// maxPlainBytes bounds a value with its shared parts counted each time, as an encoder meets them.
const maxPlainBytes = MaxMemory / 2

type reducer struct {
	*Thread
	bytes int
}

func (r *reducer) plain(v Value, depth int) (plain data.Value, changed bool) {
	if depth > data.MaxDepth {
		panic(ValueError("a value holds itself, or is nested more than %d levels deep", data.MaxDepth))
	}
	if r.bytes += itemBytes; r.bytes > maxPlainBytes {
		panic(LimitError("a value is larger than %d MiB", maxPlainBytes>>20))
	}
	switch x := v.(type) {
	case nil, bool, int, float64:
		return v, false
	case string:
		r.bytes += len(x)
		return v, false
	case []byte:
		r.bytes += len(x)
		return v, false
	case *data.Map:
		return r.plainMap(x, depth)
	case *data.List:
		if items := r.plainItems(x.Items, depth); items != nil {
			return &data.List{Items: items}, true
		}
		return v, false
	case data.Tuple:
		if items := r.plainItems(x, depth); items != nil {
			return data.Tuple(items), true
		}
		return v, false
	case Group:
		v = Base(v)
	case Marked:
		v = string(x.Markup())
	case *Undefined:
		x.use()
		v = nil
	case Big:
		MustInt(x)
	case Range, View, *Set, *Generator:
		v = &data.List{Items: r.Items(v)}
	default:
		panic(WrongType("expected data, got", v))
	}
	plain, _ = r.plain(v, depth)
	return plain, true
}

// plainItems returns nil if the items are data already.
func (r *reducer) plainItems(items []Value, depth int) (copied []Value) {
	r.Step(len(items))
	for i, item := range items {
		if plain, changed := r.plain(item, depth+1); changed {
			if copied == nil {
				copied = r.Copy(data.Tuple(items))
			}
			copied[i] = plain
		}
	}
	return copied
}

func (r *reducer) plainMap(m *data.Map, depth int) (data.Value, bool) {
	r.Step(m.Len())
	result := m
	for key, value := range m.All() {
		if _, changed := r.plain(key, depth+1); changed {
			panic(WrongType("expected data for a key, got", key))
		}
		if plain, changed := r.plain(value, depth+1); changed {
			if result == m {
				r.AllocItems(m.Len())
				result = m.Copy()
			}
			result.Set(key, plain)
		}
	}
	return result, result != m
}
