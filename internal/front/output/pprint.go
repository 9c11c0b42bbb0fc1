package output

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const prettyWidth = 80

func (p *page) pprint(v data.Value) error {
	step := p.indentOr(1)
	if step < 0 {
		step = 1
	}
	return p.pretty(v, step)
}

// pretty is Python's pprint.pformat, which indents each level by step.
func (p *page) pretty(v data.Value, step int) error {
	v, err := withSortedMaps(v, 0)
	if err == nil {
		prettyPrinter{p, step}.value(v, 0, 0)
	}
	return err
}

func withSortedMaps(v data.Value, depth int) (data.Value, error) {
	if depth > data.MaxDepth {
		return nil, data.ErrTooDeep
	}
	if m, ok := v.(*data.Map); ok {
		if m.Len() > 0 && !m.Ordered {
			m = m.Sorted()
		}
		sorted := &data.Map{}
		for key, value := range m.All() {
			value, err := withSortedMaps(value, depth+1)
			if err != nil {
				return nil, err
			}
			sorted.Set(key, value)
		}
		return sorted, nil
	}
	items, ok := data.Items(v)
	if !ok {
		return v, nil
	}
	items = slices.Clone(items)
	for i := range items {
		var err error
		if items[i], err = withSortedMaps(items[i], depth+1); err != nil {
			return nil, err
		}
	}
	if _, isTuple := v.(data.Tuple); isTuple {
		return data.Tuple(items), nil
	}
	return &data.List{Items: items}, nil
}

type prettyPrinter struct {
	*page
	step int
}

func reprWidth(v data.Value) int { return utf8.RuneCountInString(data.Repr(v)) }

// value writes v from a column, leaving room for the characters that will follow it on its line.
// Only the outermost value has none.
func (p prettyPrinter) value(v data.Value, column, following int) {
	repr := data.Repr(v)
	if utf8.RuneCountInString(repr) > prettyWidth-column-following {
		switch v := v.(type) {
		case *data.Map:
			p.dict(v, column, following)
			return
		case *data.List:
			p.sequence(v.Items, "[", "]", column, following)
			return
		case data.Tuple:
			closing := ")"
			if len(v) == 1 {
				closing = ",)"
			}
			p.sequence(v, "(", closing, column, following)
			return
		case string:
			repr = wrapped(v, column, following)
		}
	}
	p.write(Lines(repr))
}

// startMember moves to the ith of n members, and returns how many characters will follow it.
func (p prettyPrinter) startMember(i, n, column, afterLast int) int {
	if i == 0 {
		p.indent(max(p.step-1, 0))
	} else {
		p.write(",\n")
		p.indent(column)
	}
	if i == n-1 {
		return afterLast
	}
	return len(",")
}

func (p prettyPrinter) sequence(items []data.Value, opening, closing string, column, following int) {
	column += p.step
	p.write(opening)
	for i, item := range items {
		p.value(item, column, p.startMember(i, len(items), column, following+len(closing)))
	}
	p.write(closing)
}

func (p prettyPrinter) dict(m *data.Map, column, following int) {
	column += p.step
	p.write("{")
	i := 0
	for key, value := range m.All() {
		after := p.startMember(i, m.Len(), column, following+len("}"))
		p.write(data.Repr(key), ": ")
		p.value(value, column+reprWidth(key)+len(": "), after)
		i++
	}
	p.write("}")
}

// wrapped writes a long string as adjacent literals, cut after line breaks and between words.
func wrapped(text string, column, following int) string {
	outermost := following == 0
	if outermost {
		column, following = 1, 1 // for the parentheses
	}
	var literals []string
	for start, end := 0, 0; end < len(text); {
		next := end + wordLength(text[end:])
		room := prettyWidth - column
		if next == len(text) {
			room -= following
		}
		if end > start && reprWidth(text[start:next]) > room {
			literals, start = append(literals, data.Repr(text[start:end])), end
		}
		if end = next; end == len(text) || text[end-1] == '\n' {
			literals, start = append(literals, data.Repr(text[start:end])), end
		}
	}
	if len(literals) < 2 {
		return data.Repr(text)
	}
	joined := strings.Join(literals, "\n"+strings.Repeat(" ", column))
	if outermost {
		return "(" + joined + ")"
	}
	return joined
}

// wordLength measures the first word with the white space after it, up to the end of its line.
func wordLength(text string) int {
	afterSpace := false
	for i, r := range text {
		switch {
		case r == '\n':
			return i + 1
		case afterSpace && !unicode.IsSpace(r):
			return i
		}
		afterSpace = unicode.IsSpace(r)
	}
	return len(text)
}
