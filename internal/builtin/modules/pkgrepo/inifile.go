package pkgrepo

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A repoFile is a .repo file in pieces, so that an edit leaves the rest of it byte for byte.
type repoFile struct {
	path     string
	before   string
	sections []*section // the first, without an id, is what precedes the first heading
}

type section struct {
	id    string
	lines []setting
}

// A setting is a key with its continuation lines. With no key, it is a heading, a comment or an empty line.
type setting struct{ key, value, text string }

func parseRepoFile(path, text string) *repoFile {
	current := &section{}
	f := &repoFile{path: path, before: text, sections: []*section{current}}
	for line := range strings.Lines(text) {
		bare, next := strings.TrimSpace(line), setting{text: terminated(line)}
		switch last := len(current.lines) - 1; {
		case bare == "" || bare[0] == '#' || bare[0] == ';':
		case (line[0] == ' ' || line[0] == '\t') && last >= 0 && current.lines[last].key != "":
			current.lines[last].value = strings.TrimSpace(current.lines[last].value + "\n" + bare)
			current.lines[last].text += next.text
			continue
		case bare[0] == '[':
			id, _, _ := strings.Cut(bare[1:], "]")
			current = &section{id: id}
			f.sections = append(f.sections, current)
		default:
			key, value, _ := strings.Cut(bare, "=")
			next.key, next.value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		}
		current.lines = append(current.lines, next)
	}
	return f
}

func (f *repoFile) text() string {
	var text strings.Builder
	for _, s := range f.sections {
		for _, line := range s.lines {
			text.WriteString(line.text)
		}
	}
	return text.String()
}

// settings returns the keys, and under "comments" the text of each comment.
func (s *section) settings() *data.Map {
	all, comments := &data.Map{}, &data.List{}
	for _, line := range s.lines {
		if line.key != "" {
			all.Set(line.key, line.value)
		} else if text, ok := line.comment(); ok {
			comments.Items = append(comments.Items, text)
		}
	}
	if len(comments.Items) > 0 {
		all.Set("comments", comments)
	}
	return all
}

func (s setting) comment() (string, bool) {
	text, ok := strings.CutPrefix(strings.TrimSpace(s.text), "#")
	return strings.TrimSpace(text), ok
}

// set removes the key if value is empty. Further lines of a value are indented, so none can be a key or a heading.
func (s *section) set(key, value string) {
	isKey := func(line setting) bool { return line.key == key }
	at := slices.IndexFunc(s.lines, isKey)
	if s.lines = slices.DeleteFunc(s.lines, isKey); at < 0 {
		at = s.after(func(line setting) bool { return line.key != "" })
	}
	if value != "" {
		s.lines = slices.Insert(s.lines, at, setting{key, value, key + "=" + strings.ReplaceAll(value, "\n", "\n ") + "\n"})
	}
}

func (s *section) setComments(comments []string) {
	s.lines = slices.DeleteFunc(s.lines, func(line setting) bool { _, is := line.comment(); return is })
	for _, comment := range comments {
		s.lines = slices.Insert(s.lines, s.after(func(line setting) bool { return strings.TrimSpace(line.text) != "" }), setting{text: "# " + comment + "\n"})
	}
}

// after returns the place behind the last line of some kind, or behind the heading.
func (s *section) after(kind func(setting) bool) int {
	for i, line := range slices.Backward(s.lines) {
		if kind(line) {
			return i + 1
		}
	}
	return 1
}
