package regex

import (
	"strconv"
	"strings"
)

// Sub replaces the first count matches in s, or all if count is 0, and says how many it replaced.
// The template may hold \1, \g<1>, \g<name> and escapes such as \n. A malformed one gives an *Error.
func (re *Regexp) Sub(s, template string, count int) (string, int, error) {
	parts, err := re.parseTemplate(template)
	if err != nil {
		return "", 0, err
	}
	var result strings.Builder
	done, replaced := 0, 0
	err = re.each(s, count, func(m *Match) {
		start, end := m.Span(0)
		result.WriteString(s[done:start])
		for _, part := range parts {
			text, _ := m.Group(part.group)
			result.WriteString(part.literal)
			result.WriteString(text)
		}
		done, replaced = end, replaced+1
	})
	if err != nil {
		return "", 0, err
	}
	return result.String() + s[done:], replaced, nil
}

// A templatePart is a literal, or a group if that is not -1.
type templatePart struct {
	literal string
	group   int
}

func (re *Regexp) parseTemplate(template string) (parts []templatePart, err error) {
	defer catch(&err)
	s := &scanner{text: template}
	for !s.done() {
		if !s.take(`\`) {
			literal, _, _ := strings.Cut(s.rest(), `\`)
			s.at += len(literal)
			parts = append(parts, templatePart{literal, -1})
			continue
		}
		start := s.at - 1
		part := re.templateEscape(s, start)
		if part.group > re.NumGroups() {
			fail(start, "invalid group reference %d", part.group)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func (re *Regexp) templateEscape(s *scanner, start int) templatePart {
	if group, ok := s.groupReference(); ok {
		return templatePart{group: group}
	}
	if char, ok := s.simpleEscape(start); ok {
		return templatePart{string(char), -1}
	}
	if !s.take("g") {
		s.otherEscape(start)
		return templatePart{s.text[start:s.at], -1}
	}
	if !s.take("<") {
		fail(s.at, "missing <")
	}
	name := s.name(">")
	if isIdentifier(name) {
		return templatePart{group: knownGroup(re.names, name, start)}
	}
	group, err := strconv.Atoi(name)
	if err != nil || group < 0 {
		fail(start, "bad character in group name %q", name)
	}
	return templatePart{group: group}
}
