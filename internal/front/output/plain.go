package output

import "github.com/brine-fleet/brine/internal/lang/data"

// txt puts the key before each line of its value, for grep.
func (p *page) txt(v data.Value) error {
	switch v := v.(type) {
	case string:
		return p.raw(v)
	case *data.Map:
		for key, value := range v.All() {
			label := Text(data.Str(key))
			for line := range safeLines(data.Str(value)) {
				p.write(label, ": ", line, "\n")
			}
		}
		return nil
	}
	return p.pretty(v, 1)
}

func (p *page) raw(v data.Value) error {
	p.write(Lines(data.Str(v)))
	return nil
}

// values is newline_values_only: a line for each value of a map, or for each item of one that is a list.
func (p *page) values(v data.Value) error {
	m, ok := v.(*data.Map)
	if !ok {
		return p.nested(v)
	}
	for _, value := range m.All() {
		items := []data.Value{value}
		if list, ok := value.(*data.List); ok {
			items = list.Items
		}
		for _, item := range items {
			p.write(Lines(data.Str(item)), "\n")
		}
	}
	return nil
}
