package ini

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// A Document is the text of an INI file. The options above its first header are in the section "".
// Of two options with one name the last counts, and sections with one name are one.
type Document struct {
	mark      string // the byte order mark, if any
	separator string // without the space around it, unless that is all of it
	newline   string
	sections  []*section
}

type section struct {
	name    string
	header  string
	entries []entry
}

// An entry is an option with its continuation lines, or else one line of another kind.
type entry struct {
	text    string
	key     string // empty unless it is an option
	valueAt int    // in text
}

func (e entry) value() string {
	return strings.TrimRight(strings.ReplaceAll(e.text[e.valueAt:], "\r\n", "\n"), textedit.Space)
}

func (e entry) blank() bool { return strings.TrimSpace(e.text) == "" }

// Parse reads text whose keys and values are parted by separator.
func Parse(text, separator string) *Document {
	body := strings.TrimPrefix(text, textedit.ByteOrderMark)
	current := &section{}
	d := &Document{
		mark: text[:len(text)-len(body)], separator: cmp.Or(strings.TrimSpace(separator), separator, "="),
		newline: textedit.Newline(text), sections: []*section{current},
	}
	for _, line := range textedit.Lines(body) {
		bare, last := strings.TrimSpace(line), len(current.entries)-1
		switch {
		case len(bare) > 2 && bare[0] == '[' && bare[len(bare)-1] == ']':
			current = &section{name: bare[1 : len(bare)-1], header: line}
			d.sections = append(d.sections, current)
		case bare == "" || bare[0] == '#' || bare[0] == ';':
			current.entries = append(current.entries, entry{text: line})
		case last >= 0 && current.entries[last].key != "" && depth(line) > depth(current.entries[last].text):
			current.entries[last].text += line
		default:
			current.entries = append(current.entries, d.parseOption(line))
		}
	}
	return d
}

func depth(line string) int { return len(strings.ReplaceAll(textedit.Indent(line), "\t", "    ")) }

func (d *Document) parseOption(line string) entry {
	rest := line[len(textedit.Indent(line)):]
	key, value, found := strings.Cut(rest, d.separator)
	if at := strings.IndexAny(rest, " \t"); strings.TrimSpace(d.separator) == "" && at >= 0 {
		key, value, found = rest[:at], rest[at:], true
	}
	if !found {
		return entry{text: line}
	}
	return entry{line, strings.TrimSpace(key), len(line) - len(strings.TrimLeft(value, " \t"))}
}

func (d *Document) String() string {
	var out strings.Builder
	out.WriteString(d.mark)
	open := false // the last line of the file as it was read may have no ending
	write := func(text string) {
		if text == "" {
			return
		}
		if open {
			out.WriteString(d.newline)
		}
		out.WriteString(text)
		open = textedit.Ending(text) == ""
	}
	for _, s := range d.sections {
		write(s.header)
		for _, e := range s.entries {
			write(e.text)
		}
	}
	return out.String()
}

func (d *Document) named(name string) (found []*section) {
	for _, s := range d.sections {
		if s.name == name {
			found = append(found, s)
		}
	}
	return found
}

// Section returns the options of a section, or nil if there is no such section.
func (d *Document) Section(name string) *data.Map {
	parts := d.named(name)
	if parts == nil {
		return nil
	}
	options := &data.Map{}
	for _, s := range parts {
		for _, e := range s.entries {
			if e.key != "" {
				options.Set(e.key, e.value())
			}
		}
	}
	return options
}

// All returns the top options, and then each section as a map.
func (d *Document) All() *data.Map {
	all := d.Section("")
	for _, s := range d.sections[1:] {
		all.Set(s.name, d.Section(s.name))
	}
	return all
}

// addSection adds a section at the end, after a blank line.
func (d *Document) addSection(name string) error {
	if name == "" || textedit.CheckOneLine("", name) != nil {
		return fmt.Errorf("%q cannot be the name of a section", name)
	}
	last := d.sections[len(d.sections)-1]
	if n := len(last.entries); n == 0 && last.header != "" || n > 0 && !last.entries[n-1].blank() {
		last.entries = append(last.entries, entry{text: d.newline})
	}
	d.sections = append(d.sections, &section{name: name, header: "[" + name + "]" + d.newline})
	return nil
}

// set gives an option of an existing section a value. old is nil for a new option.
func (d *Document) set(name, key, value string) (old data.Value, changed bool, err error) {
	parts := d.named(name)
	for _, s := range slices.Backward(parts) {
		for i, e := range slices.Backward(s.entries) {
			if e.key != key || key == "" {
				continue
			}
			if e.value() == value {
				return value, false, nil
			}
			s.entries[i], err = d.format(e.text[:e.valueAt], key, value, textedit.Ending(e.text))
			return e.value(), true, err
		}
	}
	s := parts[len(parts)-1]
	start, end, indent := d.placeFor(s, key)
	separator := d.separator
	if strings.TrimSpace(separator) != "" {
		separator = " " + separator + " "
	}
	e, err := d.format(indent+key+separator, key, value, d.newline)
	s.entries = slices.Replace(s.entries, start, end, e)
	return nil, true, err
}

// placeFor returns the entries that a new option replaces: itself commented out with #, or none at the
// end of the section. It is indented as the option above is, so that it neither continues nor is continued.
func (d *Document) placeFor(s *section, key string) (start, end int, indent string) {
	start = slices.IndexFunc(s.entries, func(e entry) bool {
		return strings.HasPrefix(e.text, "#") && d.parseOption(strings.TrimLeft(e.text, "#")).key == key
	})
	if end = start + 1; start < 0 {
		for start = len(s.entries); start > 0 && s.entries[start-1].blank(); {
			start--
		}
		end = start
	}
	for i, e := range s.entries {
		if e.key != "" && i <= end {
			indent = textedit.Indent(e.text)
		}
	}
	return start, end, indent
}

// format returns an option's entry, if that would be read back as the same option and nothing else.
func (d *Document) format(prefix, key, value, ending string) (entry, error) {
	text := prefix + strings.ReplaceAll(value, "\n", d.newline) + ending
	again := Parse(text, d.separator).sections
	if len(again) == 1 && len(again[0].entries) == 1 {
		if e := again[0].entries[0]; key != "" && e.key == key && e.value() == value {
			return e, nil
		}
	}
	return entry{}, fmt.Errorf("cannot write the option %q: a key is one line without the separator, and further lines of a value must be indented", key)
}

// Update sets options. A value that is a map is a section. It returns the changes as Salt reports them.
func (d *Document) Update(wanted *data.Map) (*data.Map, error) {
	changes := &data.Map{}
	for key, value := range wanted.All() {
		name := data.Str(key)
		options, isSection := value.(*data.Map)
		if !isSection {
			if err := d.updateOptions("", data.MapOf(name, value), changes); err != nil {
				return nil, err
			}
			continue
		}
		isNew, inSection := d.named(name) == nil, &data.Map{}
		if isNew {
			if err := d.addSection(name); err != nil {
				return nil, err
			}
		}
		if err := d.updateOptions(name, options, inSection); err != nil {
			return nil, err
		}
		if isNew {
			changes.Set(name, Change(nil, d.Section(name)))
		} else if inSection.Len() > 0 {
			changes.Set(name, inSection)
		}
	}
	return changes, nil
}

func (d *Document) updateOptions(name string, options, changes *data.Map) error {
	for key, value := range options.All() {
		if _, nested := value.(*data.Map); nested {
			return fmt.Errorf("the value of %q is a map, but sections cannot be nested", data.Str(key))
		}
		text := strings.TrimLeft(strings.TrimRight(data.Str(value), textedit.Space), " \t")
		old, changed, err := d.set(name, data.Str(key), text)
		if err != nil {
			return err
		}
		if changed {
			changes.Set(data.Str(key), Change(old, text))
		}
	}
	return nil
}

// Change describes a changed option or section.
func Change(before, after data.Value) *data.Map { return data.MapOf("before", before, "after", after) }

// RemoveOption removes an option and returns its value, or nil if there was none.
func (d *Document) RemoveOption(name, key string) (old data.Value) {
	old = d.Section(name).Value(key)
	for _, s := range d.named(name) {
		s.entries = slices.DeleteFunc(s.entries, func(e entry) bool { return e.key == key && key != "" })
		if name == "" && old != nil && !slices.ContainsFunc(s.entries, func(e entry) bool { return !e.blank() }) {
			s.entries = nil // The blank lines only set the first section apart.
		}
	}
	return old
}

// RemoveSection removes a section and returns its options, or nil if there was none.
func (d *Document) RemoveSection(name string) *data.Map {
	old := d.Section(name)
	if name == "" || old == nil {
		return nil
	}
	wasLast := d.sections[len(d.sections)-1].name == name
	d.sections = slices.DeleteFunc(d.sections, func(s *section) bool { return s.name == name })
	if last := d.sections[len(d.sections)-1]; wasLast && len(last.entries) > 0 && last.entries[len(last.entries)-1].blank() {
		last.entries = last.entries[:len(last.entries)-1] // It only set the section apart.
	}
	return old
}
