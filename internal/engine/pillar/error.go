package pillar

import (
	"errors"

	"github.com/brine-fleet/brine/internal/engine/render"
)

// A compileError has two texts: one that holds no values, and one for the operator.
type compileError struct {
	brief, full string
	cause       error
}

func (e *compileError) Error() string { return "the pillar failed to render: " + e.full }
func (e *compileError) Unwrap() error { return e.cause }

// failure reports a cause whose text holds no values.
func failure(cause error) error { return &compileError{cause.Error(), cause.Error(), cause} }

// secretFailure reports a cause whose text may hold values, and says brief in its place.
func secretFailure(brief string, cause error) error {
	return &compileError{brief, brief + ": " + cause.Error(), cause}
}

func renderFailure(cause error) error {
	return &compileError{render.Brief(cause), cause.Error(), cause}
}

// within says which part of the pillar a failure belongs to.
func within(part string, err error) error {
	e, ok := err.(*compileError) //nolint:errorlint // A wrapper's text would be lost.
	if !ok {
		e = &compileError{"it failed", err.Error(), err}
		if described, ok := errors.AsType[briefError](err); ok {
			e.brief = described.Brief()
		}
	}
	return &compileError{part + ": " + e.brief, part + ": " + e.full, e.cause}
}

type briefError interface {
	error
	Brief() string
}

// Brief describes an error of Compile or Top by file and line, with no pillar values, source lines
// or command output. It is safe to log, and to send to a minion.
func Brief(err error) string {
	if e, ok := errors.AsType[*compileError](err); ok {
		return e.brief
	}
	return "the cause is not shown"
}
