package render

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// An Error reports a text that could not be rendered; a fault in a template is a *jinja.Error
// instead. Either may quote the text and values from it, so it is only for whoever may read those.
// Brief is for everyone else.
type Error struct {
	Path     string // "" for a bare string
	Line     int    // from 1; 0 if the fault has no line
	Rendered bool   // Line counts in what an earlier renderer made of the file
	Problem  string // holds no values

	Cause   error  // may be nil
	Excerpt string // the lines around Line
}

func (e *Error) Error() string {
	message := e.Brief()
	if e.Cause != nil {
		message += ": " + e.Cause.Error()
	}
	if e.Excerpt != "" {
		message += "\n" + e.Excerpt
	}
	return message
}

func (e *Error) Unwrap() error { return e.Cause }

// Brief describes the error with no source lines or values.
func (e *Error) Brief() string {
	place := cmp.Or(e.Path, "<string>")
	if e.Line > 0 {
		place += fmt.Sprintf(", line %d", e.Line)
	}
	if e.Rendered {
		place += " of the rendered text"
	}
	return place + ": " + e.Problem
}

type briefError interface {
	error
	Brief() string
}

// Brief describes an error of this package by file, line and chain of imports, with no source
// lines or run-time values. It is safe to log, and to send to a minion.
func Brief(err error) string {
	if e, ok := errors.AsType[briefError](err); ok {
		return e.Brief()
	}
	return "rendering failed"
}

// excerpt returns the numbered lines around one, which is marked.
func excerpt(text string, line int) string {
	const around = 2
	var lines []string
	number := 0
	for content := range strings.Lines(text) {
		if number++; number > line+around {
			break
		}
		mark := ' '
		if number == line {
			mark = '>'
		}
		if number >= line-around {
			lines = append(lines, fmt.Sprintf("%c %4d | %.200s", mark, number, strings.TrimSuffix(content, "\n")))
		}
	}
	return strings.Join(lines, "\n")
}
