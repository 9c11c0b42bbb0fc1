package filters

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

func dictFilters() []definition {
	return []definition{
		define("traverse(data, key, default=None, delimiter=':')", traverse),
		keyFilter("set"), keyFilter("update"), keyFilter("append"), keyFilter("extend"),
		define("compare_dicts(old=None, new=None)", compareDicts),
		define("mysql_to_dict(data, key)", tableToDict),
		define("json_query(data, expr)", jsonQuery),
		define("json_encode_dict(data)", encodeText), define("json_decode_dict(data)", encodeText),
		define("json_encode_list(data)", encodeText), define("json_decode_list(data)", encodeText),
	}
}

func traverse(c *jinja.Context, root live, key data.Value, fallback live, delimiter string) (data.Value, error) {
	if jinja.IsUndefined(root) {
		_, err := c.Plain(root)
		return fallback, err
	}
	steps, isPath := data.Items(key)
	if !isPath {
		if v, found := data.Lookup(root, data.Str(key), delimiter); found {
			return v, nil
		}
		return fallback, nil
	}
	for _, step := range steps {
		var found bool
		if root, found = data.Step(root, data.Str(step)); !found {
			return fallback, nil
		}
	}
	return root, nil
}

// keyFilter defines a filter that changes a dict in place at a path, making the maps on the way.
// Other than set, the verb is a method of what is at the path.
func keyFilter(verb string) definition {
	return define(verb+"_dict_key_value(in_dict, keys, value, delimiter=':', ordered_dict=False)",
		func(c *jinja.Context, root *data.Map, path string, value live, delimiter string, ordered bool) (data.Value, error) {
			if delimiter == "" {
				return nil, misuse("the delimiter is empty")
			}
			keys := strings.Split(path, delimiter)
			parent, last := root, keys[len(keys)-1]
			for _, key := range keys[:len(keys)-1] {
				child, ok := parent.Value(key).(*data.Map)
				if !ok {
					child = &data.Map{Ordered: ordered}
					parent.Set(key, child)
				}
				parent = child
			}
			switch {
			case verb == "set":
				parent.Set(last, value)
				return root, nil
			case parent.Value(last) != nil:
			case verb == "update":
				parent.Set(last, &data.Map{Ordered: ordered})
			default:
				parent.Set(last, &data.List{})
			}
			_, err := callMethod(c, parent.Value(last), verb, jinja.Args{Pos: []jinja.Value{value}})
			return root, err
		})
}

func compareDicts(c *jinja.Context, before, after *data.Map) (data.Value, error) {
	changes := &data.Map{}
	for _, key := range slices.Concat(after.Keys(), before.Keys()) {
		old, had := before.Get(key)
		now, has := after.Get(key)
		same, err := c.Equal(old, now)
		switch {
		case err != nil:
			return nil, err
		case !had:
			changes.Set(key, data.MapOf("old", "", "new", now))
		case !has:
			changes.Set(key, data.MapOf("new", "", "old", old))
		case !same:
			changes.Set(key, data.MapOf("old", old, "new", now))
		}
	}
	return changes, nil
}

// tableToDict reads the lines of a table that the mysql client drew, into rows by one column.
func tableToDict(c *jinja.Context, lines []data.Value, column string) (data.Value, error) {
	rows := &data.Map{}
	var headers []string
	for _, item := range lines {
		line, err := asText(c, item)
		if err != nil {
			return nil, err
		}
		cells := strings.Split(line, "|")
		if strings.HasPrefix(line, "+") || len(cells) < 2 {
			continue
		}
		if cells = cells[1 : len(cells)-1]; headers == nil {
			headers = cells
			continue
		}
		row := &data.Map{}
		for i := range min(len(headers), len(cells)) {
			cell, _ := toNumber(strings.TrimSpace(cells[i]))
			row.Set(strings.TrimSpace(headers[i]), cell)
		}
		if !row.Has(column) {
			return nil, misuse("a row lacks the key's column")
		}
		rows.Set(row.Value(column), row)
	}
	return rows, nil
}

// encodeText turns every string into bytes, which is all that is left of these filters in Python 3.
func encodeText(v data.Value) data.Value {
	switch v := v.(type) {
	case string:
		return []byte(v)
	case *data.Map:
		encoded := &data.Map{}
		for key, value := range v.All() {
			if text, ok := key.(string); ok {
				key = []byte(text)
			}
			encoded.Set(key, encodeText(value))
		}
		return encoded
	}
	items, ok := data.Items(v)
	if !ok {
		return v
	}
	encoded := data.ListOf(items...)
	for i, item := range items {
		encoded.Items[i] = encodeText(item)
	}
	return encoded
}
