// Package py gives values the behaviour that they have in Python: operators, iteration, printing,
// formatting and methods, all within the limits of a Thread.
//
// An operation that fails raises, as in Python: it panics with an *Exception. Package jinja, the
// only user, recovers wherever control returns to its own callers.
package py

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Value is a data.Value, one of the types of this package, or an Object.
type Value = data.Value

// The limits of a Thread.
const (
	MaxSteps   = 50_000_000 // statements, calls, and items visited
	MaxMemory  = 512 << 20  // bytes of all the values made, whether or not they are kept
	MaxText    = 64 << 20   // bytes of one string
	MaxItems   = 1 << 20    // of one list, tuple, dict or set
	MaxDepth   = 500        // of calls, chained generators and nested values, taken together
	MaxIntBits = 14_000     // about the 4,300 digits that Python will print
)

const (
	stepsPerCheck = 1 << 12 // how often cancellation is noticed
	bytesPerStep  = 256
	itemsPerStep  = 4 // of a search or a shift
	itemBytes     = 16
)

// A Runtime does what depends on the template engine.
type Runtime interface {
	Attr(v Value, name string) Value
	Item(v, key Value) Value
	Call(callee Value, a Args) Value
}

// A Thread is the account of one render, and its stack of arguments.
type Thread struct {
	Ctx     context.Context
	Runtime Runtime
	Stack   []Value
	Depth   int

	steps, nextCheck, memory int
}

// Step counts work.
func (t *Thread) Step(n int) {
	if t.steps += n; t.steps > t.nextCheck {
		t.check()
	}
}

func (t *Thread) check() {
	if t.steps > MaxSteps {
		panic(LimitError("the template took more than %d steps", MaxSteps))
	}
	if t.Ctx.Err() != nil {
		stopped := Errorf("Cancelled", "the render was stopped: %v", t.Ctx.Err())
		stopped.Cause = t.Ctx.Err()
		panic(stopped)
	}
	t.nextCheck = t.steps + stepsPerCheck
}

// Scan counts a pass over so many bytes.
func (t *Thread) Scan(bytes int) { t.Step(bytes / bytesPerStep) }

// Alloc counts new memory.
func (t *Thread) Alloc(bytes int) {
	if t.memory += bytes; t.memory > MaxMemory {
		panic(LimitError("the template made more than %d MiB of values", MaxMemory>>20))
	}
	t.Scan(bytes)
}

// CheckText raises if a string of this size is too long.
func CheckText(bytes int) {
	if bytes > MaxText {
		panic(LimitError("a string, or the output, is longer than %d MiB", MaxText>>20))
	}
}

// CheckItems raises if a collection of this size is too large.
func CheckItems(n int) {
	if n > MaxItems {
		panic(LimitError("a collection has more than %d items", MaxItems))
	}
}

// AllocText counts a new string.
func (t *Thread) AllocText(bytes int) {
	CheckText(bytes)
	t.Alloc(bytes)
}

// AllocItems counts a new collection.
func (t *Thread) AllocItems(n int) {
	CheckItems(n)
	t.Alloc(n * itemBytes)
}

// AllocJoined counts a string made of parts. The longest is taken to replace itself, so that
// building a string up in a loop costs time but not quadratic memory.
func (t *Thread) AllocJoined(bytes, longest int) {
	CheckText(bytes)
	t.Scan(longest)
	t.Alloc(bytes - longest)
}

// Result counts what a call returned, if it is a string or bytes, and returns it.
func (t *Thread) Result(v Value) Value {
	switch v := v.(type) {
	case string:
		t.AllocText(len(v))
	case Markup:
		t.AllocText(len(v))
	case []byte:
		t.AllocText(len(v))
	}
	return v
}

// keep counts a value stored in a collection that then has n items. Whatever AllocJoined let
// pass can pile up only this way.
func (t *Thread) keep(v Value, n int) {
	CheckItems(n)
	items, _ := data.Items(v)
	t.Alloc((1 + len(items)) * itemBytes)
	t.Result(v)
}

// Enter counts a level of recursion, until Leave.
func (t *Thread) Enter() {
	if t.Depth++; t.Depth > MaxDepth {
		panic(Errorf("RecursionError", "calls, imports or values are nested more than %d levels deep", MaxDepth))
	}
	t.Step(1)
}

// Leave undoes Enter.
func (t *Thread) Leave() { t.Depth-- }

// An Exception is a failed operation.
type Exception struct {
	Kind    string // the name of Python's class
	Problem string
	Cause   error
}

func (e *Exception) Error() string { return e.Problem }

func (e *Exception) Unwrap() error { return e.Cause }

// Errorf returns an exception.
func Errorf(kind, format string, args ...any) *Exception {
	return &Exception{Kind: kind, Problem: fmt.Sprintf(format, args...)}
}

// TypeError is Errorf for a value of the wrong type.
func TypeError(format string, args ...any) *Exception { return Errorf("TypeError", format, args...) }

// ValueError is Errorf for a wrong value of the right type.
func ValueError(format string, args ...any) *Exception { return Errorf("ValueError", format, args...) }

// LimitError is Errorf for a limit that was passed.
func LimitError(format string, args ...any) *Exception { return Errorf("LimitError", format, args...) }

// About names the value at fault in the Problem, cut short if it is long.
func (e *Exception) About(v Value) *Exception {
	e.Problem += ": " + excerpt(v)
	return e
}

func excerpt(v Value) string {
	const longest = 200
	switch v := Base(v).(type) {
	case string:
		if len(v) > longest {
			return data.Repr(v[:longest]) + "..."
		}
		return data.Repr(v)
	case nil, bool, int, float64, Big:
		return data.Repr(v)
	}
	return "a " + TypeName(v)
}

// WrongType returns a TypeError that ends in the types of the values. If one of them is
// undefined, that is the better explanation.
func WrongType(problem string, values ...Value) *Exception {
	for i, v := range values {
		if u, ok := v.(*Undefined); ok {
			return u.Exception()
		}
		if i > 0 {
			problem += " and"
		}
		problem += " '" + TypeName(v) + "'"
	}
	return TypeError("%s", problem)
}
