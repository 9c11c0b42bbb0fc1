package output

import (
	"fmt"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// topology draws what manage.topology returns, and prints anything else as nested does.
func (p *page) topology(v data.Value) error {
	root, ok := v.(*data.Map)
	if !ok || !root.Has("id") || !root.Has("below") {
		return p.nested(v)
	}
	p.branch(root, "", "")
	return nil
}

func (p *page) branch(node *data.Map, first, rest string) {
	line := data.Str(node.Value("id"))
	if role := node.Value("role"); role != "minion" {
		line += " (" + data.Str(role) + ")"
	}
	if state := node.Value("state"); state != nil {
		line += "  " + data.Str(state)
	}
	if ms, ok := node.Value("round_trip_ms").(float64); ok {
		line += fmt.Sprintf(", %.1f ms", ms)
	}
	if count := node.Value("minions"); data.Truthy(count) {
		line += fmt.Sprintf("  [%s of %s minions connected]", data.Str(node.Value("minions_connected")), data.Str(count))
	}
	p.buf = append(p.buf, first+Text(line)+"\n"...)
	below, _ := data.Items(node.Value("below"))
	for i, item := range below {
		child, _ := item.(*data.Map)
		if i < len(below)-1 {
			p.branch(child, rest+"├── ", rest+"│   ")
		} else {
			p.branch(child, rest+"└── ", rest+"    ")
		}
	}
}
