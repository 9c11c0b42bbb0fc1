package filters

import (
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// toXML writes a map as Salt does. Its last key is the root. In each map, scalars are attributes,
// and maps and lists are elements; a list repeats its element.
func toXML(v data.Value) (jinja.Markup, error) {
	m, _ := v.(*data.Map)
	if m.Len() == 0 {
		return "", misuse("want a dict with the root element as its key")
	}
	root := m.Keys()[m.Len()-1]
	content, _ := m.Get(root)
	if isList(content) {
		return "", misuse("the root element cannot be a list")
	}
	w := xmlWriter{escaper: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")}
	w.element("", root, content)
	return jinja.Markup(`<?xml version="1.0" ?>` + "\n" + w.out.String()), w.err
}

type xmlWriter struct {
	out     strings.Builder
	escaper *strings.Replacer
	err     error
}

func (w *xmlWriter) name(v data.Value) string {
	name, _ := v.(string)
	stray := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:", r)
	}
	if name == "" || strings.ContainsFunc(name, stray) || strings.ContainsAny(name[:1], "0123456789-.") {
		w.err = misuse("a key is not a valid XML name")
	}
	return name
}

func (w *xmlWriter) element(indent string, key, content data.Value) {
	if list, ok := content.(*data.List); ok {
		for _, item := range list.Items {
			w.element(indent, key, item)
		}
		return
	}
	tag := w.name(key)
	w.out.WriteString(indent + "<" + tag)
	m, isMap := content.(*data.Map)
	children := &data.Map{}
	for key, value := range m.All() {
		if _, nested := value.(*data.Map); nested || isList(value) {
			children.Set(key, value)
		} else {
			w.out.WriteString(" " + w.name(key) + `="` + w.escaper.Replace(data.Str(value)) + `"`)
		}
	}
	switch {
	case children.Len() > 0:
		w.out.WriteString(">\n")
		for key, value := range children.All() {
			w.element(indent+" ", key, value)
		}
		w.out.WriteString(indent + "</" + tag + ">\n")
	case isMap || content == nil || content == "":
		w.out.WriteString("/>\n")
	default:
		w.out.WriteString(">" + w.escaper.Replace(data.Str(content)) + "</" + tag + ">\n")
	}
}
