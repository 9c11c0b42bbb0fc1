package target

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	maxShown = 200 // characters of a term, a fact or a word in an error

	// maxDataDepth keeps Data, at two levels for each term, within what can be encoded.
	maxDataDepth = data.MaxDepth/2 - 10

	noFacts     = "no facts"
	regexGaveUp = "the regex took too long"
)

// An Explanation shows how a target, or a part of one, came to its value for a minion.
// It quotes the grains and pillar that were read, so it is as secret as they are.
type Explanation struct {
	Text  string // a term as written, an operator, or N@ and a nodegroup's name
	Value Match
	Fact  string        // what a term went by, such as "role = 'web'"
	Terms []Explanation // the operands, or a nodegroup's definition where it is first used
}

// Explain is Match with its reasons. It also shows terms that could not change the answer.
func (t *Target) Explain(f Facts) Explanation {
	var why Explanation
	t.newEvaluator().run(f, &why)
	return why
}

// addTerm returns a new operand to fill in, or nil if no explanation is wanted.
func (e *Explanation) addTerm() *Explanation {
	if e == nil {
		return nil
	}
	e.Terms = append(e.Terms, Explanation{})
	return &e.Terms[len(e.Terms)-1]
}

func note(fact *string, text string) {
	if fact != nil {
		*fact = text
	}
}

func noteValue[T any](fact *string, name string, value T) {
	if fact != nil {
		*fact = name + " = " + shorten(data.Repr(value))
	}
}

// Data returns the tree as maps with the keys term and value, and fact or terms where there are any.
func (e Explanation) Data() data.Value { return e.data(0) }

func (e Explanation) data(depth int) *data.Map {
	m := data.MapOf("term", shorten(e.Text), "value", e.Value.String())
	m.Ordered = true
	switch {
	case e.Fact != "":
		m.Set("fact", e.Fact)
	case len(e.Terms) > 0 && depth == maxDataDepth:
		m.Set("fact", "nested too deeply to show")
	case len(e.Terms) > 0:
		terms := &data.List{}
		for _, term := range e.Terms {
			terms.Items = append(terms.Items, term.data(depth+1))
		}
		m.Set("terms", terms)
	}
	return m
}

// String returns a line for each term, with operands indented under their operator.
// It holds no control characters but the newlines between them.
func (e Explanation) String() string { return strings.Join(e.lines(nil, ""), "\n") }

func (e Explanation) lines(lines []string, indent string) []string {
	line := fmt.Sprintf("%-7s  %s%s", e.Value, indent, printable(shorten(e.Text)))
	if e.Fact != "" {
		line += "  (" + printable(e.Fact) + ")"
	}
	lines = append(lines, line)
	for _, term := range e.Terms {
		lines = term.lines(lines, indent+"  ")
	}
	return lines
}

func shorten(text string) string {
	count := 0
	for offset := range text {
		if count++; count > maxShown {
			return text[:offset] + "..."
		}
	}
	return text
}

func printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return text
	}
	return strconv.Quote(text)
}
