// Package deb822 reads Debian's control format, which dpkg's and debconf's databases and apt's
// .sources files are in.
package deb822

import (
	"iter"
	"strings"
)

// A Paragraph is a run of lines, with the empty lines that follow it.
type Paragraph string

// Paragraphs cuts text into paragraphs. Joined, they give the text back.
func Paragraphs(text string) iter.Seq[Paragraph] {
	return func(yield func(Paragraph) bool) {
		start, end, ended := 0, 0, false
		for line := range strings.Lines(text) {
			empty := line == "\n" || line == "\r\n"
			if ended && !empty {
				if !yield(Paragraph(text[start:end])) {
					return
				}
				start = end
			}
			end, ended = end+len(line), empty
		}
		if start < end {
			yield(Paragraph(text[start:end]))
		}
	}
}

// Get returns the value of a field, or "" if there is none.
func (p Paragraph) Get(name string) string {
	value, _ := p.Lookup(name)
	return value
}

// Lookup finds a field whatever the case of its name. The lines of a value are joined by a space.
func (p Paragraph) Lookup(name string) (value string, found bool) {
	for line := range strings.Lines(string(p)) {
		switch {
		case line[0] == '#':
		case found && (line[0] == ' ' || line[0] == '\t'):
			value += " " + strings.TrimSpace(line)
		case found:
			return strings.TrimSpace(value), true
		case len(line) > len(name) && line[len(name)] == ':' && strings.EqualFold(line[:len(name)], name):
			value, found = strings.TrimSpace(line[len(name)+1:]), true
		}
	}
	return strings.TrimSpace(value), found
}
