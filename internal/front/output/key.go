package output

import (
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

type keySection struct{ title, titleColor, color string }

// sectionOf returns the zero section for a name that salt-key does not have.
func sectionOf(name data.Value) keySection {
	switch data.Str(name) {
	case "local":
		return keySection{"Local Keys:", boldMagenta, magenta}
	case "minions":
		return keySection{"Accepted Keys:", boldGreen, green}
	case "minions_denied":
		return keySection{"Denied Keys:", boldMagenta, magenta}
	case "minions_pre":
		return keySection{"Unaccepted Keys:", boldRed, red}
	case "minions_rejected":
		return keySection{"Rejected Keys:", boldBlue, blue}
	}
	return keySection{}
}

// keys is salt-key's format, for a map from sections to lists of ids, or to maps from ids to
// fingerprints or keys. As in Salt, anything else is printed nested.
func (p *page) keys(v data.Value) error {
	m, ok := v.(*data.Map)
	if !ok || slices.ContainsFunc(m.Keys(), func(name data.Value) bool { return sectionOf(name).title == "" }) {
		return p.nested(v)
	}
	for name, members := range m.Sorted().All() {
		section := sectionOf(name)
		p.line(0, section.titleColor, section.title)
		details, _ := members.(*data.Map)
		for id, detail := range details.Sorted().All() {
			p.line(0, section.color, Text(data.Str(id)), ":  ", Lines(data.Str(detail)))
		}
		items, _ := data.Items(members)
		ids := make([]string, len(items))
		for i, id := range items {
			ids[i] = data.Str(id)
		}
		slices.Sort(ids)
		for _, id := range ids {
			p.line(0, section.color, Text(id))
		}
	}
	return nil
}
