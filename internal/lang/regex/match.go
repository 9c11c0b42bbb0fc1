package regex

import (
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A subject is the text being searched, in the code points that the engine counts.
type subject struct {
	text    string
	runes   []rune
	offsets []int // of each rune in text, and of the end; nil if each rune is one byte
}

func newSubject(text string) *subject {
	count := utf8.RuneCountInString(text)
	in := &subject{text: text, runes: make([]rune, count)}
	if count != len(text) {
		in.offsets = make([]int, count+1)
	}
	offset := 0
	for i := range in.runes {
		char, size := data.DecodeRune(text[offset:])
		in.runes[i] = char
		if offset += size; in.offsets != nil {
			in.offsets[i+1] = offset
		}
	}
	return in
}

// A Match is one place where a pattern matched. Group 0 is the whole match.
type Match struct {
	re    *Regexp
	in    *subject
	spans []span
}

// A span counts runes. It is -1 for a group that took no part.
type span struct{ start, end int }

// Span returns the byte offsets of a group, or -1 and -1 if it took no part or does not exist.
func (m *Match) Span(group int) (start, end int) {
	if group < 0 || group >= len(m.spans) {
		return -1, -1
	}
	s := m.spans[group]
	if s.start < 0 || m.in.offsets == nil {
		return s.start, s.end
	}
	return m.in.offsets[s.start], m.in.offsets[s.end]
}

// Group returns the text of a group, and whether it took part in the match.
func (m *Match) Group(group int) (string, bool) {
	start, end := m.Span(group)
	if start < 0 {
		return "", false
	}
	return m.in.text[start:end], true
}

// String returns the matched text.
func (m *Match) String() string {
	text, _ := m.Group(0)
	return text
}

// Groups returns the text of each group from 1, with absent in place of those that took no part.
func (m *Match) Groups(absent data.Value) data.Tuple {
	groups := make(data.Tuple, m.re.NumGroups())
	for i := range groups {
		groups[i] = absent
		if text, ok := m.Group(i + 1); ok {
			groups[i] = text
		}
	}
	return groups
}

// FindAll is Python's findall. For each match it gives the matched text if the pattern has no
// group, the group's text if it has one, and otherwise a tuple of the groups.
func (re *Regexp) FindAll(s string) ([]data.Value, error) {
	var found []data.Value
	err := re.each(s, 0, func(m *Match) {
		switch groups := m.Groups(""); len(groups) {
		case 0:
			found = append(found, m.String())
		case 1:
			found = append(found, groups[0])
		default:
			found = append(found, groups)
		}
	})
	return found, err
}

// Split cuts s at the first count matches, or at all if count is 0. The groups of each match stand
// between the pieces, as nil if they took no part.
func (re *Regexp) Split(s string, count int) ([]data.Value, error) {
	var pieces []data.Value
	done := 0
	err := re.each(s, count, func(m *Match) {
		start, end := m.Span(0)
		pieces = append(append(pieces, s[done:start]), m.Groups(nil)...)
		done = end
	})
	if err != nil {
		return nil, err
	}
	return append(pieces, s[done:]), nil
}
