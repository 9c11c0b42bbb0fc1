package hosts

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// A Table is the hosts file. An edit changes only the lines of its address.
type Table struct {
	file  *textfile.File
	lines []string
}

// Open reads the file that the setting hosts.file names.
func Open(ctx context.Context, env fn.Env) (*Table, error) {
	f, err := textfile.ReadConfigured(ctx, env, "hosts.file")
	if err != nil {
		return nil, err
	}
	return &Table{f, textedit.Lines(f.Text)}, nil
}

// Save writes the file, if it has changed.
func (t *Table) Save(context.Context) error { return t.file.Update(strings.Join(t.lines, "")) }

// A record is a line, in parts.
type record struct {
	address string // empty for a line without one
	names   []string
	comment string
	end     int // where the last name ends
}

func parse(line string) (r record) {
	body, comment, _ := strings.Cut(line, "#")
	if fields := strings.Fields(body); len(fields) > 0 {
		r.address, r.names = fields[0], fields[1:]
	}
	r.comment, r.end = strings.TrimSpace(comment), len(strings.TrimRight(body, textedit.Space))
	return r
}

// places returns the numbers of an address's lines.
func (t *Table) places(address string) (places []int) {
	for i, line := range t.lines {
		if address != "" && strings.Contains(line, address) && parse(line).address == address {
			places = append(places, i)
		}
	}
	return places
}

// Names returns all the names of an address.
func (t *Table) Names(address string) (names []string) {
	for _, i := range t.places(address) {
		names = append(names, parse(t.lines[i]).names...)
	}
	return names
}

// Has reports whether an address has all of names.
func (t *Table) Has(address string, names ...string) bool {
	known := t.Names(address)
	return known != nil && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) })
}

// Addresses returns those of a name, in order.
func (t *Table) Addresses(name string) (addresses []string) {
	for _, line := range t.lines {
		if !strings.Contains(line, name) {
			continue
		}
		if r := parse(line); slices.Contains(r.names, name) && !slices.Contains(addresses, r.address) {
			addresses = append(addresses, r.address)
		}
	}
	return addresses
}

func check(address string, names []string) error {
	if _, err := netip.ParseAddr(address); err != nil || textedit.CheckWord("", address, "#") != nil {
		return fn.SaltError("Invalid IP Address for %s (%s)", strings.Join(names, " "), address)
	}
	for _, name := range names {
		if err := textedit.CheckWord("the host name", name, "#"); err != nil {
			return err
		}
	}
	return nil
}

// Words returns the names in a text that has one or more, parted by spaces.
func Words(text string) []string {
	return strings.FieldsFunc(strings.TrimSpace(text), func(r rune) bool { return r == ' ' || r == '\t' })
}

// Add gives an address the names that it lacks, on its first line.
func (t *Table) Add(address string, names ...string) error {
	if err := check(address, names); err != nil {
		return err
	}
	for _, name := range names {
		switch places := t.places(address); {
		case t.Has(address, name):
		case places == nil:
			t.addLine(address + "\t\t" + name)
		default:
			line := t.lines[places[0]]
			end := parse(line).end
			t.lines[places[0]] = line[:end] + " " + name + line[end:]
		}
	}
	return nil
}

func (t *Table) addLine(line string) {
	newline := textedit.Newline(t.file.Text)
	if last := len(t.lines) - 1; last >= 0 && t.lines[last] != "" && textedit.Ending(t.lines[last]) == "" {
		t.lines[last] += newline
	}
	t.lines = append(t.lines, line+newline)
}

// Remove takes names from an address. A line that is left without any goes.
func (t *Table) Remove(address string, names ...string) {
	for _, i := range t.places(address) {
		line := t.lines[i]
		r := parse(line)
		kept := slices.DeleteFunc(slices.Clone(r.names), func(name string) bool { return slices.Contains(names, name) })
		switch len(kept) {
		case len(r.names):
		case 0:
			t.lines[i] = ""
		default:
			start := strings.Index(line, address) + len(address)
			t.lines[i] = line[:start] + textedit.Indent(line[start:]) + strings.Join(kept, " ") + line[r.end:]
		}
	}
}

// Set leaves an address one line with just these names, or no line without any.
func (t *Table) Set(address string, names []string) error {
	if err := check(address, names); err != nil {
		return err
	}
	line, places := address+"\t\t"+strings.Join(names, " "), t.places(address)
	for _, i := range places {
		t.lines[i] = ""
	}
	switch {
	case len(names) == 0:
	case places == nil:
		t.addLine(line)
	default:
		t.lines[places[0]] = line + textedit.Newline(t.file.Text)
	}
	return nil
}

// SetComment replaces the comment of an address, which is the last on its lines, and reports whether it changed.
func (t *Table) SetComment(address, comment string) (changed bool, err error) {
	comment = strings.TrimSpace(comment)
	places := t.places(address)
	if err := textedit.CheckOneLine("comment", comment); err != nil || places == nil {
		return false, err
	}
	at := places[0]
	for _, i := range places {
		if parse(t.lines[i]).comment != "" {
			at = i
		}
	}
	line := t.lines[at]
	if r := parse(line); r.comment != comment {
		t.lines[at] = line[:r.end] + "\t\t# " + comment + textedit.Ending(line)
	}
	return t.lines[at] != line, nil
}
