package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

const (
	// printed stands for whatever a template prints.
	printed = "\x00"
	// maxReadings bounds the ways through a template's branches that are followed at once.
	maxReadings = 32
)

// An outliner finds the states in the text between a template's tags, by its indentation. It
// follows every branch, so it holds a set of readings: one for each way to come to a line.
type outliner struct {
	*checker
	unit *unit
	// An argument is at fault only if it is so in every reading, since two ifs often share a condition.
	arguments map[place]*Finding
	accepted  map[int]bool
}

func (c *checker) readOutline(u *unit, body []syntax.Node) {
	o := &outliner{checker: c, unit: u, arguments: map[place]*Finding{}, accepted: map[int]bool{}}
	o.document(body, place{})
	for at, f := range o.arguments {
		if !o.accepted[at.line] {
			u.add(f, at)
		}
	}
}

func (o *outliner) document(body []syntax.Node, at place) {
	for _, r := range o.follow(body, []reading{{}}, at) {
		o.endLine(&r)
		o.endDeclaration(&r)
	}
}

func (o *outliner) follow(nodes []syntax.Node, readings []reading, at place) []reading {
	for _, node := range nodes {
		at.line = max(node.Line(), 1)
		switch n := node.(type) {
		case *syntax.Text:
			readings = o.write(readings, n.Text, at)
		case *syntax.Print:
			readings = o.write(readings, cmp.Or(constant(n.Value), printed), at)
		case *syntax.Include:
			readings = o.write(readings, printed, at)
		case *syntax.If:
			var after []reading
			for i, branch := range n.Branches {
				after = append(after, o.follow(branch.Body, slices.Clone(readings), at.within(n, i))...)
			}
			if n.Branches[len(n.Branches)-1].Test != nil {
				after = append(after, readings...)
			}
			readings = o.distinct(after)
		case *syntax.For:
			readings = o.distinct(append(o.follow(n.Body, slices.Clone(readings), at), o.follow(n.Else, readings, at)...))
		case *syntax.Macro:
			if !strings.HasPrefix(n.Name, "_load.") { // The body of load_yaml is data.
				o.document(n.Body, at)
			}
		case *syntax.Capture:
			if n.Target == nil {
				readings = o.write(readings, printed, at)
			}
		case *syntax.With:
			readings = o.follow(n.Body, readings, at)
		case *syntax.Block:
			readings = o.follow(n.Body, readings, at)
		case *syntax.Autoescape:
			readings = o.follow(n.Body, readings, at)
		}
	}
	return readings
}

func (o *outliner) write(readings []reading, text string, at place) []reading {
	for i := range readings {
		r, here := &readings[i], at
		for line := range strings.Lines(text) {
			content, ends := strings.CutSuffix(line, "\n")
			if strings.TrimSpace(r.text) == "" {
				r.at = here
			}
			if r.text += content; ends {
				o.endLine(r)
				here.line++
			}
		}
	}
	return o.distinct(readings)
}

func (o *outliner) distinct(readings []reading) (kept []reading) {
	for _, r := range readings {
		switch {
		case slices.Contains(kept, r):
		case len(kept) < maxReadings:
			kept = append(kept, r)
		default: // Its line is complete if, as is usual, the next text starts another.
			o.endLine(&r)
			o.endDeclaration(&r)
		}
	}
	return kept
}
