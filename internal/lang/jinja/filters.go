package jinja

import (
	"fmt"
	"math"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

func addValueFilters(filters catalog) {
	filters.add("default(value, default_value='', boolean=False)", func(_ *Context, v []Value) Value {
		if py.IsUndefined(v[0]) || (py.Truth(v[2]) && !py.Truth(v[0])) {
			return v[1]
		}
		return v[0]
	}, "d")
	filters.add("attr(obj, name)", func(c *Context, v []Value) Value {
		name := py.MustText(v[1])
		if value, found := c.ownAttr(v[0], name, py.MethodsNamed(name)); found {
			return value
		}
		return c.lacking(v[0], name)
	})
	filters.add("abs(x)", func(c *Context, v []Value) Value {
		if f, ok := v[0].(float64); ok {
			return math.Abs(f)
		}
		if c.t.Less(v[0], 0) {
			return c.t.Signed(-1, v[0])
		}
		return c.t.Signed(1, v[0])
	})
	filters.add("int(value, default=0, base=10)", toInt)
	filters.add("float(value, default=0.0)", func(_ *Context, v []Value) Value {
		if f, ok := toFloat(v[0]); ok {
			return f
		}
		return v[1]
	})
	filters.add("round(value, precision=0, method='common')", round)
	filters.add("filesizeformat(value, binary=False)", fileSize)
	filters.add("pprint(value)", func(c *Context, v []Value) Value { return c.t.Pretty(v[0]) })
	filters.add("tojson(value, indent=None)", toJSON)
}

// numeral returns the text of a string or of bytes, which int and float both read.
func numeral(v Value) (string, bool) {
	if b, ok := v.([]byte); ok {
		return string(b), true
	}
	return py.Text(v)
}

func toFloat(v Value) (float64, bool) {
	if text, ok := numeral(v); ok {
		return py.ParseFloat(text)
	}
	if py.IsNumber(v) || py.IsUndefined(v) {
		return py.MustFloat(v), true
	}
	return 0, false
}

func toInt(c *Context, v []Value) Value {
	if text, ok := numeral(v[0]); ok {
		c.t.Step(len(text))
		if base, ok := py.Int(v[2]); ok {
			if n, ok := py.ParseInt(text, base); ok {
				return n
			}
		}
	} else if py.IsNumber(v[0]) && !is[float64](v[0]) {
		return py.Truncate(v[0])
	}
	if f, ok := toFloat(v[0]); ok && !math.IsNaN(f) {
		return py.Truncate(f)
	}
	return v[1]
}

func round(c *Context, v []Value) Value {
	toward := math.Floor
	switch py.MustText(v[2]) {
	case "common":
		if v[1] == nil {
			return py.Truncate(py.Round(v[0], 0))
		}
		return py.Round(v[0], py.MustInt(v[1]))
	case "ceil":
		toward = math.Ceil
	case "floor":
	default:
		panic(py.Errorf("FilterArgumentError", "round's method must be 'common', 'ceil' or 'floor'"))
	}
	scale := c.t.Pow(10, v[1])
	scaled := c.t.Mul(v[0], scale)
	if f, ok := scaled.(float64); ok {
		scaled = toward(f)
	}
	return c.t.Div(py.Truncate(scaled), scale)
}

func fileSize(c *Context, v []Value) Value {
	size, ok := toFloat(v[0])
	if !ok {
		panic(py.WrongType("expected a number, got", v[0]))
	}
	base, prefixes, unit := 1000.0, "kMGTPEZY", "B"
	if py.Truth(v[1]) {
		base, prefixes, unit = 1024, "KMGTPEZY", "iB"
	}
	if size == 1 {
		return "1 Byte"
	} else if size < base {
		return c.t.Str(py.Truncate(size)) + " Bytes"
	}
	limit := base * base
	for ; size >= limit && len(prefixes) > 1; limit *= base {
		prefixes = prefixes[1:]
	}
	return fmt.Sprintf("%s %c%s", c.t.Mod("%.1f", base*size/limit), prefixes[0], unit)
}

// maxJSONIndent keeps indentation from multiplying the size of a value without bound.
const maxJSONIndent = 64

func toJSON(c *Context, v []Value) Value {
	o := data.JSONOptions{SortKeys: true, EnsureASCII: true}
	if v[1] != nil {
		if o.Indent = new(py.MustInt(v[1])); *o.Indent > maxJSONIndent {
			panic(py.LimitError("tojson's indent is more than %d", maxJSONIndent))
		}
	}
	encoded, err := data.JSON(c.t.Plain(v[0]), o)
	checked(nil, err)
	return Markup(strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace(string(encoded)))
}
