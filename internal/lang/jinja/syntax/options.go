// Package syntax turns the text of a Jinja template into a tree. It knows Jinja's tags, those of
// its do and loopcontrols extensions, and Salt's, which it rewrites in terms of the others.
package syntax

import (
	"cmp"
	"fmt"
)

// MaxNesting bounds the depth of a tree, so that walking one cannot exhaust the stack. Each open
// tag, each bracket, and each operator or filter of a chain is a level.
const MaxNesting = 500

// Options are the settings of Jinja's lexer. The zero value has Jinja's defaults.
type Options struct {
	BlockStart, BlockEnd       string // {% and %}
	VariableStart, VariableEnd string // {{ and }}
	CommentStart, CommentEnd   string // {# and #}

	LineStatementPrefix string // empty for none
	LineCommentPrefix   string // empty for none

	TrimBlocks          bool
	LstripBlocks        bool
	NewlineSequence     string // \n, \r\n or \r
	KeepTrailingNewline bool
}

func (o Options) withDefaults() (Options, error) {
	o.BlockStart, o.BlockEnd = cmp.Or(o.BlockStart, "{%"), cmp.Or(o.BlockEnd, "%}")
	o.VariableStart, o.VariableEnd = cmp.Or(o.VariableStart, "{{"), cmp.Or(o.VariableEnd, "}}")
	o.CommentStart, o.CommentEnd = cmp.Or(o.CommentStart, "{#"), cmp.Or(o.CommentEnd, "#}")
	o.NewlineSequence = cmp.Or(o.NewlineSequence, "\n")
	switch {
	case o.BlockStart == o.VariableStart || o.BlockStart == o.CommentStart || o.VariableStart == o.CommentStart:
		return o, &Error{Line: 1, Problem: "the block, variable and comment start strings must differ"}
	case o.NewlineSequence != "\n" && o.NewlineSequence != "\r\n" && o.NewlineSequence != "\r":
		return o, &Error{Line: 1, Problem: `newline_sequence must be \n, \r\n or \r`}
	}
	return o, nil
}

// An Error reports a malformed template. Of the source, it quotes only names and punctuation.
type Error struct {
	Line    int
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// fail abandons the parse. Parse recovers.
func fail(line int, format string, args ...any) {
	panic(&Error{Line: line, Problem: fmt.Sprintf(format, args...)})
}
