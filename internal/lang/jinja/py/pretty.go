package py

import (
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const prettyWidth = 80

// Pretty is Python's pprint.pformat.
func (t *Thread) Pretty(v Value) string {
	p := prettyPrinter{printer{t: t}}
	p.value(v, 0, 0)
	return string(p.out)
}

type prettyPrinter struct{ printer }

// sortedForPrint sorts by key, with keys of different types in the order of the types' names.
func (t *Thread) sortedForPrint(m *data.Map) *data.Map {
	sorted := &data.Map{}
	for _, key := range t.Sorted(m.Keys(), func(key Value) Value {
		switch key.(type) {
		case string:
			return data.Tuple{"str", key}
		case bool, int, float64, Big:
			return data.Tuple{"int", key}
		}
		return data.Tuple{TypeName(key), t.Repr(key)}
	}, false) {
		value, _ := m.Get(key)
		sorted.Set(key, value)
	}
	return sorted
}

func (p *prettyPrinter) oneLine(v Value) string {
	line := printer{t: p.t, sortDicts: true}
	line.repr(v)
	p.t.AllocText(len(line.out))
	return string(line.out)
}

// value writes v, which starts at the column indent and has allowance characters after it.
func (p *prettyPrinter) value(v Value, indent, allowance int) {
	line := p.oneLine(v)
	if utf8.RuneCountInString(line) <= prettyWidth-indent-allowance {
		p.write(line)
		return
	}
	switch v := v.(type) {
	case *data.Map:
		sorted := p.t.sortedForPrint(v)
		p.lines("{", sorted.Len(), "}", indent, allowance, func(i, allowance int) {
			key, value := sorted.Entry(i)
			label := p.oneLine(key) + ": "
			p.write(label)
			p.value(value, indent+1+utf8.RuneCountInString(label), allowance)
		})
	case *data.List:
		p.lines("[", len(v.Items), "]", indent, allowance, func(i, allowance int) { p.value(v.Items[i], indent+1, allowance) })
	case data.Tuple:
		p.lines("(", len(v), tupleEnd(v), indent, allowance, func(i, allowance int) { p.value(v[i], indent+1, allowance) })
	case string:
		p.text(v, indent, allowance)
	default:
		p.write(line)
	}
}

func (p *prettyPrinter) lines(opening string, n int, closing string, indent, allowance int, member func(i, allowance int)) {
	p.t.Enter()
	p.write(opening)
	for i := range n {
		if i == n-1 {
			member(i, allowance+len(closing))
			break
		}
		member(i, 1)
		p.write(",\n" + strings.Repeat(" ", indent+1))
	}
	p.write(closing)
	p.t.Leave()
}

// text splits a long string into adjacent literals, at line ends and then after spaces.
func (p *prettyPrinter) text(text string, indent, allowance int) {
	outermost := indent == 0
	if outermost {
		indent, allowance = 1, allowance+1
	}
	var chunks []string
	lines := SplitLines(text, true)
	for i, line := range lines {
		chunk := ""
		for line != "" {
			rest := strings.TrimLeftFunc(strings.TrimLeftFunc(line, isNotSpace), data.IsSpace)
			word, room := line[:len(line)-len(rest)], prettyWidth-indent
			if line = rest; line == "" && i == len(lines)-1 {
				room -= allowance
			}
			if chunk != "" && utf8.RuneCountInString(p.oneLine(chunk+word)) > room {
				chunks, chunk = append(chunks, data.Repr(chunk)), ""
			}
			chunk += word
		}
		chunks = append(chunks, data.Repr(chunk))
	}
	CheckText(len(chunks) * indent)
	switch joined := strings.Join(chunks, "\n"+strings.Repeat(" ", indent)); {
	case len(chunks) < 2:
		p.write(data.Repr(text))
	case outermost:
		p.write("(" + joined + ")")
	default:
		p.write(joined)
	}
}
