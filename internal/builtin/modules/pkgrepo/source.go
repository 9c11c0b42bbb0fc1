package pkgrepo

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/deb822"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A source is one entry of sources.list(5).
type source struct {
	kind, uri, suite string
	components       []string
	options          []string // as name=value
	disabled         bool
	comment          string
}

// parseSource reads the one-line form. A line that is commented out is a disabled source.
func parseSource(line string) (s source, ok bool) {
	line = strings.TrimSpace(line)
	s.disabled = strings.HasPrefix(line, "#")
	line, s.comment, _ = strings.Cut(strings.TrimLeft(line, "#"), "#")
	s.comment = strings.TrimSpace(s.comment)
	words := splitWords(line)
	if len(words) > 1 && strings.HasPrefix(words[1], "[") {
		s.options = strings.Fields(strings.Trim(words[1], "[]"))
		words = slices.Delete(words, 1, 2)
	}
	if len(words) < 3 || words[0] != "deb" && words[0] != "deb-src" || !strings.Contains(words[1], ":") {
		return source{}, false
	}
	s.kind, s.uri, s.suite, s.components = words[0], words[1], words[2], words[3:]
	return s, true
}

// splitWords keeps what is in brackets together: options, and the label in a cdrom: URI.
func splitWords(line string) []string {
	var words []string
	open := false
	for word := range strings.FieldsSeq(line) {
		if open {
			words[len(words)-1] += " " + word
		} else {
			words = append(words, word)
		}
		last := words[len(words)-1]
		open = strings.LastIndexByte(last, '[') > strings.LastIndexByte(last, ']')
	}
	return words
}

// parseStanza reads the deb822 form, which has a source for each type, URI and suite.
func parseStanza(p deb822.Paragraph) []source {
	shared := source{components: strings.Fields(p.Get("Components"))}
	shared.disabled = slices.Contains([]string{"no", "false", "off", "0", "disable", "without"}, strings.ToLower(p.Get("Enabled")))
	for _, names := range [][2]string{
		{"Architectures", "arch"}, {"Languages", "lang"}, {"Targets", "target"}, {"Signed-By", "signed-by"},
		{"Trusted", "trusted"}, {"Allow-Insecure", "allow-insecure"}, {"Check-Valid-Until", "check-valid-until"},
	} {
		if value := p.Get(names[0]); !strings.Contains(value, "-----BEGIN") {
			shared.setOption(names[1], strings.Join(strings.Fields(value), ","))
		}
	}
	var all []source
	for shared.kind = range strings.FieldsSeq(p.Get("Types")) {
		for shared.uri = range strings.FieldsSeq(p.Get("URIs")) {
			for shared.suite = range strings.FieldsSeq(p.Get("Suites")) {
				all = append(all, shared)
			}
		}
	}
	return all
}

func (s source) String() string {
	words := []string{s.kind}
	if s.disabled {
		words = []string{"#", s.kind}
	}
	if len(s.options) > 0 {
		words = append(words, "["+strings.Join(s.options, " ")+"]")
	}
	words = append(append(words, s.uri, s.suite), s.components...)
	if s.comment != "" {
		words = append(words, "#"+s.comment)
	}
	return strings.Join(words, " ")
}

func (s source) option(name string) string {
	for _, option := range s.options {
		if value, ok := strings.CutPrefix(option, name+"="); ok {
			return value
		}
	}
	return ""
}

// setOption does nothing for an empty value.
func (s *source) setOption(name, value string) {
	if value == "" {
		return
	}
	s.options = slices.Clone(s.options)
	if i := slices.IndexFunc(s.options, func(option string) bool { return strings.HasPrefix(option, name+"=") }); i >= 0 {
		s.options[i] = name + "=" + value
	} else {
		s.options = append(s.options, name+"="+value)
	}
}

// place is the URI without the differences that do not matter.
func (s source) place() string {
	return strings.NewReplacer("http://ppa.launchpad.net/", ppaSite, "http://ppa.launchpadcontent.net/", ppaSite).Replace(strings.TrimRight(s.uri, "/"))
}

// overlaps reports whether other names some of the same packages.
func (s source) overlaps(other source) bool {
	return s.kind == other.kind && s.suite == other.suite && s.place() == other.place() && (len(other.components) == 0 || len(s.components) == 0 ||
		slices.ContainsFunc(other.components, func(c string) bool { return slices.Contains(s.components, c) }))
}

// same reports whether two sources mean the same, whatever the order of their options and components.
func (s source) same(other source) bool {
	sorted := func(words []string) []string { return slices.Sorted(slices.Values(words)) }
	return s.overlaps(other) && s.disabled == other.disabled && s.comment == other.comment &&
		slices.Equal(sorted(s.components), sorted(other.components)) && slices.Equal(sorted(s.options), sorted(other.options))
}

func (s source) describe(file string) *data.Map {
	return data.MapOf("file", file, "comps", data.ListOf(s.components...), "disabled", s.disabled, "enabled", !s.disabled,
		"dist", s.suite, "type", s.kind, "uri", s.uri, "line", s.String(),
		"architectures", data.ListOf(commaList(s.option("arch"))...), "signedby", s.option("signed-by"))
}

// commaList splits items at commas and spaces.
func commaList(items ...string) []string {
	return strings.FieldsFunc(strings.Join(items, ","), func(r rune) bool { return r == ',' || r == ' ' })
}
