package jinja

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

func addHTMLFilters(filters catalog) {
	filters.add("escape(s)", func(c *Context, v []Value) Value { return c.t.Escape(v[0]) }, "e")
	filters.add("forceescape(value)", func(c *Context, v []Value) Value { return c.t.Escape(c.t.Str(v[0])) })
	filters.add("safe(value)", func(c *Context, v []Value) Value { return Markup(c.t.Str(v[0])) })
	filters.add("striptags(value)", func(c *Context, v []Value) Value { return c.t.CallMethod(Markup(c.t.Str(v[0])), "striptags") })
	filters.add("urlencode(value)", urlEncode)
	filters.add("xmlattr(d, autospace=True)", xmlAttributes)
	filters.add("urlize(value, trim_url_limit=None, nofollow=False, target=None, rel=None, extra_schemes=None)", urlize)
}

func urlEncode(c *Context, v []Value) Value {
	quote := func(part Value) string {
		if b, ok := part.([]byte); ok {
			part = string(b)
		}
		return url.QueryEscape(c.t.Str(part))
	}
	pairs := v[0]
	if _, isText := py.Text(pairs); isText || !py.IsIterable(pairs) {
		return strings.ReplaceAll(strings.ReplaceAll(quote(pairs), "+", "%20"), "%2F", "/")
	}
	if m, ok := pairs.(*data.Map); ok {
		pairs = py.View{Map: m, Kind: py.Pairs}
	}
	return c.t.Join(c.t.Items(pairs), "&", func(item Value) string {
		pair := c.t.Unpack(item, 2)
		return quote(pair[0]) + "=" + quote(pair[1])
	})
}

func mustDict(v Value) *data.Map {
	m, ok := v.(*data.Map)
	if !ok {
		panic(py.WrongType("expected a dict, got", v))
	}
	return m
}

func xmlAttributes(c *Context, v []Value) Value {
	start := len(c.out)
	for key, value := range mustDict(v[0]).All() {
		if value == nil || py.IsUndefined(value) {
			continue
		}
		if strings.ContainsAny(py.MustText(key), " \t\n\r\f\v/>=") {
			panic(py.ValueError("an attribute's name has a character that is not allowed").About(key))
		}
		c.write(" " + string(c.t.Escape(key)) + `="` + string(c.t.Escape(value)) + `"`)
	}
	text := c.cut(start)
	if text != "" && !py.Truth(v[1]) {
		text = text[1:]
	}
	return markIf(c.frame.vars.autoescape, text)
}

type linkPatterns struct{ word, parts, web, email, scheme *regexp.Regexp }

var links = sync.OnceValue(func() linkPatterns {
	const (
		letter = `\pL\pN_`
		label  = `[` + letter + `%-]`
		named  = `(https?://|www\.)(` + label + `+\.)*([a-z]{2,63}|xn--[` + letter + `%]{2,59})`
		bare   = `(` + label + `{2,63}\.)+(com|net|int|edu|gov|org|info|mil)`
		ip     = `https?://(\d{1,3}(\.\d{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}])`
	)
	return linkPatterns{
		word:   regexp.MustCompile(`[^\s\v\x1c-\x1f\x85\pZ]+`),
		parts:  regexp.MustCompile(`^((?:[(<]|&lt;)*)(.*?)((?:[)>.,]|&gt;)*)$`),
		web:    regexp.MustCompile(`(?i)^(` + named + `|` + bare + `|` + ip + `)(:\d{1,5})?([/?#].*)?$`),
		email:  regexp.MustCompile(`^.+@[` + letter + `][` + letter + `.-]*\.[` + letter + `]+$`),
		scheme: regexp.MustCompile(`^[` + letter + `.+-]{2,}:/{0,2}$`),
	}
})

// A linker turns the addresses in a text into links.
type linker struct {
	t          *py.Thread
	limit      Value // of the characters shown, or nil
	attributes string
	schemes    []string
}

func urlize(c *Context, v []Value) Value {
	l, rel := linker{t: &c.t, limit: v[1]}, []string{"noopener"}
	if py.Truth(v[2]) {
		rel = append(rel, "nofollow")
	}
	if py.Truth(v[4]) {
		rel = append(rel, strings.Fields(py.MustText(v[4]))...)
	}
	slices.Sort(rel)
	l.attributes = ` rel="` + string(c.t.Escape(strings.Join(slices.Compact(rel), " "))) + `"`
	if py.Truth(v[3]) {
		l.attributes += ` target="` + string(c.t.Escape(v[3])) + `"`
	}
	if v[5] != nil {
		for _, scheme := range c.t.Items(v[5]) {
			if l.schemes = append(l.schemes, py.MustText(scheme)); !links().scheme.MatchString(py.MustText(scheme)) {
				panic(py.Errorf("FilterArgumentError", "a scheme is not valid").About(scheme))
			}
		}
	}
	return markIf(c.frame.vars.autoescape, links().word.ReplaceAllStringFunc(string(c.t.Escape(v[0])), l.word))
}

// word links a word, leaving out the punctuation around it but for brackets that it opens.
func (l linker) word(word string) string {
	const stepsPerByte = 8
	l.t.Step(stepsPerByte * len(word))
	parts := links().parts.FindStringSubmatch(word)
	head, middle, tail := parts[1], parts[2], parts[3]
	for _, pair := range [][2]string{{"(", ")"}, {"<", ">"}, {"&lt;", "&gt;"}} {
		if opened := strings.Count(middle, pair[0]); opened > strings.Count(middle, pair[1]) {
			pieces := strings.SplitAfterN(tail, pair[1], opened+1)
			middle, tail = middle+strings.Join(pieces[:len(pieces)-1], ""), pieces[len(pieces)-1]
		}
	}
	linked := head + l.link(middle) + tail
	l.t.AllocText(len(linked))
	return linked
}

func (l linker) link(text string) string {
	anchor := func(href, attributes, shown string) string {
		return `<a href="` + href + `"` + attributes + `>` + shown + `</a>`
	}
	address, isMailto := strings.CutPrefix(text, "mailto:")
	switch {
	case links().web.MatchString(text):
		href := text
		if !strings.HasPrefix(text, "http://") && !strings.HasPrefix(text, "https://") {
			href = "https://" + text
		}
		if l.limit != nil && l.t.Less(l.limit, l.t.Len(text)) {
			text = py.MustText(l.t.Slice(text, nil, l.limit, nil)) + "..."
		}
		return anchor(href, l.attributes, text)
	case links().email.MatchString(address) && (isMailto || (!strings.HasPrefix(text, "www.") && !strings.Contains(text, ":"))):
		return anchor("mailto:"+address, "", address)
	case slices.ContainsFunc(l.schemes, func(scheme string) bool { return text != scheme && strings.HasPrefix(text, scheme) }):
		return anchor(text, l.attributes, text)
	}
	return text
}
