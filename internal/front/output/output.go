// Package output prints values as Salt's outputters do.
//
// Minions choose what is printed, so no format lets a key or value act on the terminal: the text
// formats show control characters as escapes, and JSON and YAML use their own.
package output

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Options are the output flags of a command.
type Options struct {
	Format string // --out; empty means nested
	Indent *int   // --out-indent; nil for the format's own, and negative for none
	Color  bool
	Width  int // of the terminal; 0 if there is none
	States StateOptions
}

// maxIndent keeps a slip of the hand from filling memory with spaces.
const maxIndent = 1000

// A Printer formats values. Several goroutines may share one.
type Printer struct {
	options Options
	format  func(*page, data.Value) error
}

// New returns a Printer for a format that Salt knows by that name.
func New(o Options) (*Printer, error) {
	formats := []struct {
		name   string
		format func(*page, data.Value) error
	}{
		{"nested", (*page).nested},
		{"highstate", (*page).highstate},
		{"json", (*page).json},
		{"jsonl", (*page).jsonLines},
		{"yaml", (*page).yaml},
		{"txt", (*page).txt},
		{"raw", (*page).raw},
		{"pprint", (*page).pprint},
		{"quiet", func(*page, data.Value) error { return nil }},
		{"newline_values_only", (*page).values},
		{"summary", (*page).groups},
		{"key", (*page).keys},
		{"topology", (*page).topology},
	}
	if o.Indent != nil && *o.Indent > maxIndent {
		return nil, fmt.Errorf("an indent of %d is too wide; the most is %d", *o.Indent, maxIndent)
	}
	if err := o.States.Check(); err != nil {
		return nil, err
	}
	if o.Format == "text" {
		o.Format = "txt"
	}
	var names []string
	for _, f := range formats {
		if f.name == cmp.Or(o.Format, "nested") {
			return &Printer{options: o, format: f.format}, nil
		}
		names = append(names, f.name)
	}
	if nearest := spelling.Nearest(o.Format, names); nearest != "" {
		return nil, fmt.Errorf("unknown output format %q; did you mean %q?", o.Format, nearest)
	}
	return nil, fmt.Errorf("unknown output format %q; the formats are %s", o.Format, strings.Join(names, ", "))
}

// Append appends what Salt prints for v: nothing, or text that ends in one newline. Failed marks
// the return of a job that failed. After an error it returns buf as it was.
func (p *Printer) Append(buf []byte, v data.Value, failed bool) ([]byte, error) {
	out := page{Options: p.options, failed: failed, buf: buf}
	if err := p.format(&out, v); err != nil {
		return buf, err
	}
	printed := bytes.TrimRightFunc(out.buf[len(buf):], unicode.IsSpace)
	if len(printed) == 0 {
		return buf, nil
	}
	return append(out.buf[:len(buf)+len(printed)], '\n'), nil
}

// A page is the output of one value.
type page struct {
	Options
	failed bool
	buf    []byte
}

// Salt's colours.
const (
	red         = "\x1b[0;31m"
	green       = "\x1b[0;32m"
	blue        = "\x1b[0;34m"
	magenta     = "\x1b[0;35m"
	cyan        = "\x1b[0;36m"
	boldRed     = "\x1b[0;1;31m"
	boldGreen   = "\x1b[0;1;32m"
	boldYellow  = "\x1b[0;1;33m"
	boldBlue    = "\x1b[0;1;34m"
	boldMagenta = "\x1b[0;1;35m"
	endColor    = "\x1b[0;0m"
)

// write appends texts that are already safe.
func (p *page) write(texts ...string) {
	for _, text := range texts {
		p.buf = append(p.buf, text...)
	}
}

// paint is write, in a colour if colours are wanted.
func (p *page) paint(color string, texts ...string) {
	if !p.Color {
		p.write(texts...)
		return
	}
	p.write(color)
	p.write(texts...)
	p.write(endColor)
}

func (p *page) indent(width int) { p.write(strings.Repeat(" ", width)) }

// indentOr returns --out-indent, or the format's own.
func (p *page) indentOr(usual int) int {
	if p.Indent == nil {
		return usual
	}
	return *p.Indent
}

func (p *page) json(v data.Value) (err error) {
	o := data.JSONOptions{EscapeControls: true}
	if indent := p.indentOr(4); indent >= 0 {
		o.Indent = &indent
	}
	p.buf, err = data.AppendJSON(p.buf, v, o)
	return err
}

// jsonLines prints a line of JSON for each item of a list, or one for any other value.
func (p *page) jsonLines(v data.Value) (err error) {
	items, isList := data.Items(v)
	if !isList {
		items = []data.Value{v}
	}
	for _, item := range items {
		if p.buf, err = data.AppendJSON(p.buf, item, data.JSONOptions{EscapeControls: true}); err != nil {
			break
		}
		p.write("\n")
	}
	return err
}

func (p *page) yaml(v data.Value) error {
	o := yaml.DumpOptions{Indent: p.indentOr(0)}
	if o.Indent < 0 {
		o.Flow = yaml.FlowAlways
	}
	text, err := yaml.Dump(v, o)
	p.write(text)
	return err
}
