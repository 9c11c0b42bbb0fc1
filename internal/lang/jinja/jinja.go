// Package jinja renders Jinja 3.1 templates as Salt does, with Python's semantics.
//
// Parse compiles a template to a tree of Go closures, in which each variable is a slot of a frame.
// An Environment holds the host's filters, tests and globals, and renders a template with the
// variables and loader of a Run. The package does no I/O, and every render is bounded by the
// limits below.
package jinja

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// The limits of a template, and of one render with all that it loads.
const (
	MaxNesting   = syntax.MaxNesting // levels of tags, brackets and chained operators in the source
	MaxSteps     = py.MaxSteps       // statements, calls, and items visited
	MaxMemory    = py.MaxMemory      // bytes of all the values made
	MaxText      = py.MaxText        // bytes of one string, and of the output
	MaxItems     = py.MaxItems       // of one list, tuple, dict or set
	MaxDepth     = py.MaxDepth       // of calls and nested values
	MaxLoadDepth = 100               // of templates that import, include or extend one another
	MaxRange     = 100_000           // members of a range, as in Jinja's sandbox
)

// A Value is a data.Value, a Markup, a Func, an Object, or something that only templates make,
// such as a macro, a range, a generator or an undefined. Context.Plain reduces any to a data.Value.
type Value = data.Value

// Markup is a string that autoescape leaves alone, and that escapes what is added to it with +.
type Markup = py.Markup

// Syntax holds the lexer's settings of jinja_env. It is comparable, and the zero value is the default.
type Syntax = syntax.Options

// A Template is compiled, never changes, and may be rendered by several goroutines at once.
type Template struct {
	name, source string
	newline      string
	root         *routine
	topLevel     map[string]int // the slots of what the root assigns
	blocks       map[string]*routine
	uses         []use
	linked       atomic.Pointer[linkage]
}

// Parse compiles a template. The name appears in errors, which are of type *Error.
func Parse(name, source string, o Syntax) (*Template, error) {
	t := &Template{name: name, source: source, newline: o.NewlineSequence}
	body, err := syntax.Parse(source, o)
	if err == nil {
		err = compile(t, body)
	}
	if malformed, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, t.errorAt(malformed.Line, py.Errorf("TemplateSyntaxError", "%s", malformed.Problem))
	}
	return t, nil
}

// Name returns the name given to Parse.
func (t *Template) Name() string { return t.name }

// An Environment adds to, or overrides, Jinja's own filters, tests and globals. It must not change
// after its first render. A filter or test gets its subject as the first positional argument.
type Environment struct {
	Filters map[string]Func
	Tests   map[string]Func
	Globals map[string]Value
	Lenient bool // allow_undefined
}

// A Run is what one render is given. Its maps are only read. Any variable may be a Lazy or a Shared.
type Run struct {
	Vars    map[string]Value // seen by the template, and by what it loads with context
	Globals map[string]Value // seen by every template, under Vars

	// Load is called for every import, include and extends. An fs.ErrNotExist is TemplateNotFound.
	// Returning the same *Template lets a second import without context reuse the first.
	Load func(name string, from *Template) (*Template, error)

	// FileVars, if set, is called just after Load for a template that runs without context. What
	// it returns covers Globals there, and in what that template loads with context.
	FileVars func(t *Template) map[string]Value

	Host   any
	Sealer Sealer // nil for none
}

// buffers are the scratch space of a render.
type buffers struct {
	out   []byte
	stack []Value
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

const maxSpareBytes = 1 << 20

// Render returns the template's output. An error is an *Error.
func (e *Environment) Render(ctx context.Context, t *Template, run Run) (output string, err error) {
	spare := spareBuffers.Get().(*buffers)
	c := &Context{Ctx: ctx, Host: run.Host, env: e, run: run, out: spare.out}
	c.t = py.Thread{Ctx: ctx, Runtime: (*engine)(c), Stack: spare.stack}
	c.given, c.globals, c.envGlobals = table{values: run.Vars}, table{values: run.Globals}, table{values: e.Globals}
	defer func() {
		if failure := recover(); failure != nil {
			err = c.report(exceptionOf(failure))
		}
		if cap(c.out) <= maxSpareBytes {
			clear(c.t.Stack[:cap(c.t.Stack)])
			*spare = buffers{c.out[:0], c.t.Stack[:0]}
			c.out, c.t.Stack = nil, nil
			spareBuffers.Put(spare)
		}
	}()
	c.runTemplate(t, &variables{given: &c.given})
	return string(c.out), nil
}
