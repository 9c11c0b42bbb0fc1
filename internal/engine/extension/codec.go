package extension

import (
	"encoding/base64"
	"errors"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// tagKey marks what JSON lacks, in messages to and from a worker: {tagKey: [type, content]}.
// The types are bytes (as base64), tuple, dict and ordered (both as alternating keys and values).
const tagKey = "__brine__"

var errGarbled = errors.New("it wrote to the bridge's pipe")

// encode returns a message as one line.
func encode(message *data.Map) ([]byte, error) {
	v, _, err := tag(message, 0)
	if err != nil {
		return nil, err
	}
	line, err := data.JSON(v, data.JSONOptions{ItemSeparator: ",", KeySeparator: ":"})
	return append(line, '\n'), err
}

func tagged(name string, content data.Value) data.Value {
	return data.MapOf(tagKey, data.ListOf[data.Value](name, content))
}

// tag rewrites v as plain JSON. It copies only the parts that change, which are usually none.
func tag(v data.Value, depth int) (plain data.Value, changed bool, err error) {
	if depth > data.MaxDepth {
		return nil, false, data.ErrTooDeep
	}
	switch v := v.(type) {
	case []byte:
		return tagged("bytes", base64.StdEncoding.EncodeToString(v)), true, nil
	case data.Tuple:
		items, _, err := tagItems(v, depth)
		return tagged("tuple", &data.List{Items: items}), true, err
	case *data.List:
		if items, changed, err := tagItems(v.Items, depth); changed || err != nil {
			return &data.List{Items: items}, true, err
		}
	case *data.Map:
		return tagMap(v, depth)
	}
	return v, false, nil
}

func tagItems(items []data.Value, depth int) (plain []data.Value, copied bool, err error) {
	for i, item := range items {
		item, changed, err := tag(item, depth+1)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if !copied {
				items, copied = slices.Clone(items), true
			}
			items[i] = item
		}
	}
	return items, copied, nil
}

func tagMap(m *data.Map, depth int) (data.Value, bool, error) {
	for key := range m.All() {
		if name, ok := key.(string); !ok || name == tagKey {
			var pairs []data.Value
			for key, value := range m.All() {
				pairs = append(pairs, key, value)
			}
			pairs, _, err := tagItems(pairs, depth)
			return tagged("dict", &data.List{Items: pairs}), true, err
		}
	}
	plain := m
	for key, value := range m.All() {
		value, changed, err := tag(value, depth+1)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if plain == m {
				plain = m.Copy()
			}
			plain.Set(key, value)
		}
	}
	return plain, plain != m, nil
}

// decode reads a message. An extension can reach the pipe, so the line is not trusted.
func decode(line []byte) (*data.Map, error) {
	v, err := data.ParseJSON(line)
	if err == nil {
		v, err = untag(v)
	}
	message, ok := v.(*data.Map)
	if err != nil || !ok {
		return nil, errGarbled
	}
	return message, nil
}

// untag undoes tag, in place.
func untag(v data.Value) (_ data.Value, err error) {
	switch v := v.(type) {
	case *data.List:
		for i, item := range v.Items {
			if v.Items[i], err = untag(item); err != nil {
				return nil, err
			}
		}
	case *data.Map:
		for key, value := range v.All() {
			plain, err := untag(value)
			if err != nil {
				return nil, err
			}
			if key == tagKey {
				return restore(plain)
			}
			if _, wasMap := value.(*data.Map); wasMap {
				v.Set(key, plain)
			}
		}
	}
	return v, nil
}

func restore(mark data.Value) (data.Value, error) {
	parts, _ := data.Items(mark)
	if len(parts) != 2 {
		return nil, errGarbled
	}
	items, _ := data.Items(parts[1])
	switch name, _ := parts[0].(string); name {
	case "bytes":
		return base64.StdEncoding.DecodeString(data.Str(parts[1]))
	case "tuple":
		return data.Tuple(items), nil
	case "dict", "ordered":
		m := &data.Map{Ordered: name == "ordered"}
		for pair := range slices.Chunk(items, 2) {
			if len(pair) != 2 || !data.Hashable(pair[0]) {
				return nil, errGarbled
			}
			m.Set(pair[0], pair[1])
		}
		return m, nil
	}
	return nil, errGarbled
}
