package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

const (
	linesAround      = 3
	longestLineShown = 200
)

// A Place is a line of a template.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// An Error reports a template that could not be parsed or rendered.
type Error struct {
	File    string
	Line    int
	Kind    string // Python's name, such as UndefinedError or TemplateSyntaxError
	Problem string
	Chain   []Place // the imports, includes and calls that led here, innermost first, each once
	Cause   error   // what the host returned, if it did

	source   string
	rendered bool // source is what the file rendered to
}

// Error gives the place, the problem, the lines around it and the chain.
func (e *Error) Error() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s", e.place(), e.Problem)
	number := 0
	for line := range strings.Lines(syntax.Normalize(e.source)) {
		if number++; number < e.Line-linesAround || number > e.Line+linesAround {
			continue
		}
		marker := ' '
		if number == e.Line {
			marker = '>'
		}
		out.WriteString(strings.TrimRight(fmt.Sprintf("\n%c %4d | %.*s", marker, number, longestLineShown, line), " \n"))
	}
	for _, place := range e.Chain {
		fmt.Fprintf(&out, "\nreached from %v", place)
	}
	return out.String()
}

func (e *Error) Unwrap() error { return e.Cause }

// Brief describes the error in one line, by files, lines and the kind of fault. It has no value and
// no text of a template, not even a name: a password with {{ in it is read as one.
func (e *Error) Brief() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s", e.place(), e.fault())
	for _, place := range e.Chain {
		fmt.Fprintf(&out, ", reached from %v", place)
	}
	return out.String()
}

func (e *Error) place() string {
	if e.rendered {
		return Place{e.File, e.Line}.String() + " of the rendered text"
	}
	return Place{e.File, e.Line}.String()
}

func (e *Error) fault() string {
	var explained interface{ Brief() string }
	if errors.As(e.Cause, &explained) {
		return explained.Brief()
	}
	switch e.Kind {
	case "LimitError", "RecursionError": // These name only the limit, until a host adds its own words.
		if own, ok := errors.AsType[*py.Exception](e.Cause); ok {
			return own.Problem
		}
		return e.Problem
	case "TemplateSyntaxError", "TemplateAssertionError":
		return "invalid Jinja syntax"
	case "UndefinedError":
		return "a variable, key or attribute is undefined"
	case "TemplateNotFound":
		return "the template was not found"
	case hostError:
		return "a function or filter failed"
	}
	return "the template raised " + e.Kind
}

func (t *Template) errorAt(line int, e *py.Exception) *Error {
	return &Error{File: t.name, Line: line, Kind: e.Kind, Problem: e.Problem, Cause: e.Cause, source: t.source}
}

// exceptionOf converts what recover returned. A bug in a host function fails one render, not a daemon.
func exceptionOf(failure any) *py.Exception {
	if e, ok := failure.(*py.Exception); ok {
		return e
	}
	return py.Errorf("InternalError", "internal error: %v", failure)
}

// hostError is the kind of exception for an error from the host.
const hostError = "Error"

func hostFailure(err error) *py.Exception {
	e := &py.Exception{Kind: hostError, Problem: err.Error(), Cause: err}
	if own, ok := errors.AsType[*py.Exception](err); ok {
		e.Kind = own.Kind
	}
	return e
}

// parseFailure is the kind of exception whose Cause is the *Error of a loaded template.
const parseFailure = "parse"

// A TextError is a filter's report of a fault in the text that it was given. If that text is an
// imported template, as with import_yaml, the Error is placed in that file.
type TextError struct {
	Format  string // such as YAML
	Line    int
	Problem string // may quote the text

	placed bool
}

func (e *TextError) Error() string { return e.Brief() + ": " + e.Problem }

// Brief describes the error with nothing of the text.
func (e *TextError) Brief() string {
	if e.placed {
		return "invalid " + e.Format
	}
	return fmt.Sprintf("invalid %s on line %d of the loaded text", e.Format, e.Line)
}

// placeTextError is deferred while a filter reads the module's output.
func (m *module) placeTextError() {
	failure := recover()
	if failure == nil {
		return
	}
	if bad, ok := errors.AsType[*TextError](exceptionOf(failure).Cause); ok && !bad.placed {
		bad.placed = true
		failure = &py.Exception{Kind: parseFailure, Problem: bad.Error(), Cause: &Error{
			File: m.template.name, Line: bad.Line, Kind: hostError, Problem: bad.Error(), Cause: bad,
			source: m.output, rendered: strings.TrimSuffix(m.output, "\n") != strings.TrimSuffix(m.template.source, "\n"),
		}}
	}
	panic(failure)
}

// report places an exception at the line that was running.
func (c *Context) report(raised *py.Exception) *Error {
	f := c.frame
	var e *Error
	if malformed, ok := errors.AsType[*Error](raised.Cause); ok && raised.Kind == parseFailure {
		e = new(*malformed)
		e.Chain = nil
	} else {
		e, f = f.template.errorAt(f.line, raised), f.caller
	}
	for ; f != nil; f = f.caller {
		if place := (Place{f.template.name, f.line}); !slices.Contains(e.Chain, place) {
			e.Chain = append(e.Chain, place)
		}
	}
	return e
}
