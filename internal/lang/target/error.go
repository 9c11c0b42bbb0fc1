package target

import (
	"fmt"
	"unicode/utf8"
)

// A SyntaxError reports a malformed target.
type SyntaxError struct {
	Problem string

	// Column counts characters of the target as typed, from 1. For a fault inside a nodegroup, it is
	// where the target names the group that leads there.
	Column int

	// Group is the nodegroup whose own definition is at fault, if any, and GroupColumn the place in
	// that definition. The items of a list count as if joined by spaces.
	Group       string
	GroupColumn int

	// UndefinedGroup is the name that was used, if the fault is that no nodegroup has it.
	UndefinedGroup string

	hint   string
	offset int // in bytes, in the text being parsed; it becomes a column on the way out
}

func (e *SyntaxError) Error() string {
	if e.Group != "" {
		return fmt.Sprintf("column %d: in nodegroup %s, column %d: %s", e.Column, quoted(e.Group), e.GroupColumn, e.Problem)
	}
	return fmt.Sprintf("column %d: %s", e.Column, e.Problem)
}

// Hint returns the likely fix.
func (e *SyntaxError) Hint() string { return e.hint }

// A word is a piece of a target, or of a nodegroup's definition, that knows where it stands.
type word struct {
	text   string
	offset int
}

func (w word) from(i int) word { return word{w.text[i:], w.offset + i} }
func (w word) end() word       { return w.from(len(w.text)) }

func (w word) fault(hint, format string, args ...any) *SyntaxError {
	return &SyntaxError{Problem: fmt.Sprintf(format, args...), hint: hint, offset: w.offset}
}

func column(text string, offset int) int { return utf8.RuneCountInString(text[:offset]) + 1 }

// quoted shows a user's text in a message. Unlike %q, it leaves a regex's backslashes as typed.
func quoted(text string) string {
	text = shorten(text)
	if safe := printable(text); safe != text {
		return safe
	}
	return `"` + text + `"`
}
