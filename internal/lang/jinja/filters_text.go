package jinja

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

// softStr is Python's str, except that Markup stays Markup.
func (c *Context) softStr(v Value) Value {
	if _, isText := py.Text(v); isText {
		return v
	}
	return c.t.Str(v)
}

func addTextFilters(filters catalog) {
	for signature, name := range map[string]string{
		"upper(s)": "upper", "lower(s)": "lower", "capitalize(s)": "capitalize",
		"center(value, width=80)": "center", "trim(value, chars=None)": "strip",
	} {
		methods := py.MethodsNamed(name)
		filters.add(signature, func(c *Context, v []Value) Value {
			text := c.softStr(v[0])
			return methods.Of(text).Call(&c.t, text, Args{Pos: v[1:]})
		})
	}
	filters.add("string(s)", func(c *Context, v []Value) Value { return c.softStr(v[0]) })
	filters.add("title(s)", title)
	filters.add("replace(s, old, new, count=None)", replace)
	filters.add("format(value, *args, **kwargs)", func(c *Context, v []Value) Value {
		if !py.Truth(v[2]) {
			return c.t.Mod(c.softStr(v[0]), v[1])
		}
		if py.Truth(v[1]) {
			panic(py.Errorf("FilterArgumentError", "format takes positional or keyword arguments, but not both"))
		}
		return c.t.Mod(c.softStr(v[0]), v[2])
	})
	filters.add("indent(s, width=4, first=False, blank=False)", indent)
	filters.add("truncate(s, length=255, killwords=False, end='...', leeway=None)", truncate)
	filters.add("wordcount(s)", func(c *Context, v []Value) Value {
		text := c.t.Str(v[0])
		c.t.Step(len(text))
		words := 0
		for range strings.FieldsFuncSeq(text, func(r rune) bool { return !py.IsWordCharacter(r) }) {
			words++
		}
		return words
	})
	filters.add("wordwrap(s, width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True)", wordwrap)
	filters.add("join(value, d='', attribute=None)", join)
}

func title(c *Context, v []Value) Value {
	var out strings.Builder
	startsWord := true
	for _, r := range c.t.Str(v[0]) {
		if startsWord {
			out.WriteString(py.Upper(string(r)))
		} else {
			out.WriteString(strings.ToLower(string(r)))
		}
		startsWord = data.IsSpace(r) || strings.ContainsRune("-({[<", r)
	}
	return out.String()
}

func replace(c *Context, v []Value) Value {
	count := -1
	if v[3] != nil {
		count = py.MustInt(v[3])
	}
	if !c.frame.vars.autoescape {
		return c.t.Replace(c.t.Str(v[0]), c.t.Str(v[1]), c.t.Str(v[2]), count)
	}
	text := c.softStr(v[0])
	if isMarked(v[1]) || isMarked(v[2]) {
		text = c.t.Escape(v[0])
	}
	return c.t.CallMethod(text, "replace", c.softStr(v[1]), c.softStr(v[2]), count)
}

func indent(c *Context, v []Value) Value {
	margin, isText := py.Text(v[1])
	if !isText {
		margin = c.t.Repeat(" ", py.MustInt(v[1]))
	}
	first, blank := py.Truth(v[2]), py.Truth(v[3])
	start := len(c.out)
	for i, line := range py.SplitLines(py.MustText(v[0])+"\n", false) {
		if i > 0 {
			c.write("\n")
		}
		if (i == 0 && first) || (i > 0 && (blank || line != "")) {
			c.write(margin)
		}
		c.write(line)
	}
	return py.Like(v[0], c.cut(start))
}

func truncate(c *Context, v []Value) Value {
	const defaultLeeway = 5
	t, length, leeway := &c.t, v[1], v[4]
	if leeway == nil {
		leeway = defaultLeeway
	}
	room := t.Sub(length, t.Len(v[3]))
	if t.Less(room, 0) || t.Less(leeway, 0) {
		panic(py.Errorf("FilterArgumentError", "truncate needs a length that holds the end, and a leeway of 0 or more"))
	}
	if !t.Less(t.Add(length, leeway), t.Len(v[0])) {
		return v[0]
	}
	kept := t.Slice(v[0], nil, room, nil)
	if !py.Truth(v[2]) {
		py.MustText(kept)
		kept = t.CallMethod(kept, "rsplit", " ", 1).(*data.List).Items[0]
	}
	return t.Add(kept, v[3])
}

func join(c *Context, v []Value) Value {
	items := c.t.Items(c.attributes(v[0], v[2]))
	if c.frame.vars.autoescape && (isMarked(v[1]) || slices.ContainsFunc(items, isMarked)) {
		return c.t.CallMethod(c.t.Escape(v[1]), "join", data.Tuple(items))
	}
	return c.t.Join(items, c.t.Str(v[1]), c.t.Str)
}

func wordwrap(c *Context, v []Value) Value {
	newline := v[3]
	if newline == nil {
		newline = cmp.Or(c.frame.template.newline, "\n")
	}
	py.MustText(newline)
	text := py.MustText(v[0])
	c.t.Step(len(text))
	var lines data.Tuple
	for _, paragraph := range py.SplitLines(text, false) {
		w := wrapper{width: py.MustInt(v[1]), breakWords: py.Truth(v[2]), breakAtHyphens: py.Truth(v[4])}
		if w.width <= 0 {
			panic(py.ValueError("wordwrap's width must be more than 0"))
		}
		lines = append(lines, w.wrap(paragraph)...)
	}
	return c.t.CallMethod(newline, "join", lines)
}
