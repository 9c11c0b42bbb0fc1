package serializer

import (
	"errors"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// toml writes v in the layout of Python's toml package: a table's values, its arrays of tables, and
// then tables level by level. TOML has no None, so such a key is left out.
func toml(v data.Value, options *data.Map) (string, error) {
	top, isMap := v.(*data.Map)
	if !isMap {
		return "", errors.New("toml: want a map")
	}
	if _, err := data.JSON(v, data.JSONOptions{}); err != nil { // It is too deep, or holds itself.
		return "", err
	}
	var w tomlWriter
	w.tree("", top)
	return w.String(), assign(options, nil)
}

type tomlWriter struct{ strings.Builder }

type tomlTable struct {
	name string
	keys *data.Map
}

func (w *tomlWriter) tree(prefix string, top *data.Map) {
	queue := w.table(prefix, top)
	for i := 0; i < len(queue); i++ {
		var body tomlWriter
		inner := body.table(queue[i].name+".", queue[i].keys)
		if queue = append(queue, inner...); body.Len() > 0 || inner == nil {
			if w.Len() > 0 && !strings.HasSuffix(w.String(), "\n\n") {
				w.WriteByte('\n')
			}
			w.WriteString("[" + queue[i].name + "]\n" + body.String())
		}
	}
}

// table writes all but the tables in keys, which it returns.
func (w *tomlWriter) table(prefix string, keys *data.Map) (tables []tomlTable) {
	var arrays tomlWriter
	for key, value := range keys.All() {
		items, _ := data.Items(value)
		switch inner, isMap := value.(*data.Map); {
		case value == nil:
		case isMap:
			tables = append(tables, tomlTable{prefix + tomlKey(key), inner})
		case len(items) > 0 && !slices.ContainsFunc(items, isNoTable):
			for _, item := range items {
				arrays.WriteString("[[" + prefix + tomlKey(key) + "]]\n")
				arrays.tree(prefix+tomlKey(key)+".", item.(*data.Map))
				arrays.WriteByte('\n')
			}
		default:
			w.WriteString(tomlKey(key) + " = " + tomlValue(value) + "\n")
		}
	}
	w.WriteString(arrays.String())
	return tables
}

func isNoTable(v data.Value) bool {
	_, isMap := v.(*data.Map)
	return !isMap
}

func tomlKey(key data.Value) string {
	text := data.Str(key)
	if text == "" || strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return tomlValue(text)
	}
	return text
}

func tomlValue(v data.Value) string {
	var parts []string
	if items, isList := data.Items(v); isList {
		for _, item := range items {
			parts = append(parts, " "+tomlValue(item)+",")
		}
		return "[" + strings.Join(parts, "") + "]"
	}
	switch v := v.(type) {
	case bool, int, float64:
		return strings.ToLower(data.Str(v))
	case *data.Map:
		for key, value := range v.All() {
			if value != nil {
				parts = append(parts, tomlKey(key)+" = "+tomlValue(value))
			}
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	quoted, _ := data.JSON(data.Str(v), data.JSONOptions{EscapeControls: true}) // Text always has a form.
	return string(quoted)
}
