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

	brief, source string
}

// Error gives the place, the problem, the lines around it and the chain.
func (e *Error) Error() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%v: %s", Place{e.File, e.Line}, e.Problem)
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

// Brief describes the error in one line, with no run-time value, and no source text but names.
func (e *Error) Brief() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%v: %s", Place{e.File, e.Line}, e.brief)
	for _, place := range e.Chain {
		fmt.Fprintf(&out, ", reached from %v", place)
	}
	return out.String()
}

func (t *Template) errorAt(line int, e *py.Exception) *Error {
	return &Error{File: t.name, Line: line, Kind: e.Kind, Problem: e.Problem, Cause: e.Cause, brief: e.Brief, source: t.source}
}

// exceptionOf converts what recover returned. A bug in a host function fails one render, not a daemon.
func exceptionOf(failure any) *py.Exception {
	if e, ok := failure.(*py.Exception); ok {
		return e
	}
	return &py.Exception{Kind: "InternalError", Problem: fmt.Sprint("internal error: ", failure), Brief: "internal error"}
}

// hostFailure describes an error from the host, which may say anything, in what it was doing.
func hostFailure(err error, doing string) *py.Exception {
	e := &py.Exception{Kind: "Error", Problem: err.Error(), Brief: doing + " failed", Cause: err}
	var explained interface{ Brief() string }
	if errors.As(err, &explained) {
		e.Brief += ": " + explained.Brief()
	} else if own, ok := errors.AsType[*py.Exception](err); ok {
		e.Kind, e.Brief = own.Kind, own.Brief
	}
	return e
}

// parseFailure is the kind of exception whose Cause is the *Error of a loaded template.
const parseFailure = "parse"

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
