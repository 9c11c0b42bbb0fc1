package output

import (
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// nested is Salt's default format.
func (p *page) nested(v data.Value) error { return p.tree(v, 0, "", 0) }

func (p *page) tree(v data.Value, indent int, bullet string, depth int) error {
	if depth > data.MaxDepth {
		return data.ErrTooDeep
	}
	switch v := v.(type) {
	case string:
		p.textLines(v, indent, bullet)
	case []byte:
		p.textLines(string(v), indent, bullet)
	case *data.List:
		return p.listTree(v.Items, indent, depth)
	case data.Tuple:
		return p.listTree(v, indent, depth)
	case *data.Map:
		return p.mapTree(v, indent, depth)
	default:
		p.line(indent, boldYellow, bullet, Text(data.Str(v)))
	}
	return nil
}

func (p *page) line(indent int, color string, texts ...string) {
	p.indent(indent)
	p.paint(color, texts...)
	p.write("\n")
}

func (p *page) textLines(text string, indent int, bullet string) {
	for line := range safeLines(text) {
		p.line(indent, green, bullet, line)
		bullet = strings.Repeat(" ", len(bullet))
	}
}

// frameColor is the colour of keys and rules, which alone show that a job failed.
func (p *page) frameColor(usual string) string {
	if p.failed {
		return red
	}
	return usual
}

func (p *page) listTree(items []data.Value, indent, depth int) error {
	for _, item := range items {
		itemIndent := indent
		switch item.(type) {
		case *data.List, data.Tuple, *data.Map:
			p.line(indent, p.frameColor(green), "|_")
			itemIndent += 2
		}
		if err := p.tree(item, itemIndent, "- ", depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (p *page) mapTree(m *data.Map, indent, depth int) error {
	color := p.frameColor(cyan)
	if indent > 0 {
		p.line(indent, color, "----------")
	}
	for key, value := range inNestedOrder(m).All() {
		p.indent(indent)
		p.paint(color, Text(data.Str(key)))
		p.write(":\n")
		if err := p.tree(value, indent+4, "", depth+1); err != nil {
			return err
		}
	}
	return nil
}

// inNestedOrder sorts a map that is not Ordered, by their text if its keys are of mixed types.
func inNestedOrder(m *data.Map) *data.Map {
	switch {
	case m.Len() < 2 || m.Ordered:
		return m
	case m.Sortable():
		return m.Sorted()
	}
	byText := &data.Map{}
	for key, value := range m.All() {
		byText.Set(data.Str(key), value)
	}
	return byText.Sorted()
}
