package py

import (
	"html"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func defineMarkupMethods(m methodTable) {
	plain := func(_ *Thread, v Value) Value { return Base(v) }
	escaped := func(t *Thread, v Value) Value {
		if _, ok := Text(v); ok {
			return string(t.Escape(v))
		}
		return v
	}
	asMarkup := func(text string) Value { return Markup(text) }
	for name := range strings.FieldsSeq(`capitalize center expandtabs ljust lower lstrip partition replace rjust
		rpartition rstrip strip swapcase title translate upper zfill`) {
		borrow(m, ofMarkup, name, escaped, asMarkup)
	}
	for name := range strings.FieldsSeq("rsplit split splitlines") {
		borrow(m, ofMarkup, name, plain, asMarkup)
	}
	define(m, ofMarkup, "join(iterable)", func(t *Thread, s Markup, v []Value) Value {
		return Markup(t.Join(t.Items(v[0]), string(s), func(item Value) string { return string(t.Escape(item)) }))
	})
	define(m, ofMarkup, "unescape()", func(_ *Thread, s Markup, _ []Value) Value { return html.UnescapeString(string(s)) })
	define(m, ofMarkup, "striptags()", func(_ *Thread, s Markup, _ []Value) Value {
		text := removeSpans(removeSpans(string(s), "<!--", "-->"), "<", ">")
		return html.UnescapeString(strings.Join(strings.FieldsFunc(text, data.IsSpace), " "))
	})
	for name, methods := range m {
		if methods[ofString] != nil && methods[ofMarkup] == nil {
			borrow(m, ofMarkup, name, plain, func(text string) Value { return text })
		}
	}
}

func removeSpans(text, opening, closing string) string {
	var out strings.Builder
	for {
		before, inside, _ := strings.Cut(text, opening)
		_, after, closed := strings.Cut(inside, closing)
		if !closed {
			return out.String() + text
		}
		out.WriteString(before)
		text = after
	}
}
