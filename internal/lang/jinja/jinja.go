// Package jinja renders Jinja 3.1 templates as Salt does.
package jinja

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

var errNotYet = errors.New("jinja: the evaluator is not in this commit")

// A Value is a data.Value, a Markup, a Func, an Object, or something that only templates make,
// such as a macro, a range, a generator or an undefined. Context.Plain reduces any to a data.Value.
type Value = data.Value

// Markup is a string that autoescape leaves alone, and that escapes what is added to it with +.
type Markup string

// Syntax holds the lexer's settings of jinja_env. It is comparable, and the zero value is the default.
type Syntax = syntax.Options

// A Template is compiled, never changes, and may be rendered by several goroutines at once.
type Template struct{ name string }

// Parse compiles a template. The name appears in errors, which are of type *Error.
func Parse(name, source string, o Syntax) (*Template, error) { return &Template{name}, nil }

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

// A Run is what one render is given. Its maps are only read. Any variable may be a Lazy.
type Run struct {
	Vars    map[string]Value // seen by the template, and by what it loads with context
	Globals map[string]Value // seen by every template, under Vars

	// Load is called for every import, include and extends. An fs.ErrNotExist is TemplateNotFound.
	// Returning the same *Template lets a second import without context reuse the first.
	Load func(name string, from *Template) (*Template, error)

	// FileVars, if set, is called just after Load for a template that runs without context. What
	// it returns covers Globals there, and in what that template loads with context.
	FileVars func(t *Template) map[string]Value

	Host any
}

// Render returns the template's output. An error is an *Error.
func (e *Environment) Render(ctx context.Context, t *Template, run Run) (string, error) {
	return "", errNotYet
}

// A Lazy is a variable that is computed on first use, at most once in a render.
type Lazy func(c *Context) (Value, error)

// A Func is a function, filter or test. The slices of Args are reused once it returns.
// If its error has a method Brief() string, Error.Brief includes that text.
type Func func(c *Context, a Args) (Value, error)

// Args are the arguments of a call.
type Args struct {
	Pos   []Value
	Names []string // of the keyword arguments
	Named []Value  // their values
}

// Keywords returns the keyword arguments as a new map.
func (a Args) Keywords() *data.Map { return nil }

// Def makes a Func from a Python signature, such as "regex_replace(txt, rgx, val, ignorecase=False)"
// or "zip(*lists, **options)". Body gets a value for each parameter, in a slice that is reused once
// it returns: a data.Tuple for *lists, a *data.Map for **options. A default is None, True, False,
// a number, or text in single quotes. The signature is parsed at the first call.
func Def(signature string, body func(c *Context, v []Value) (Value, error)) Func { return nil }

// DefPlain is Def for a body that wants only data: each argument has been through Context.Plain.
func DefPlain(signature string, body func(c *Context, v []Value) (Value, error)) Func { return nil }

// Filter returns one of Jinja's own filters, or nil, for a host that wraps it.
func Filter(name string) Func { return nil }

// An Object is a value of the host's. It may also be any of the interfaces below, or a fmt.Stringer.
// As in Jinja, x.a falls back on x['a'], and x['a'] on x.a.
type Object interface{ TypeName() string }

// HasAttrs is an Object that answers x.name.
type HasAttrs interface {
	Attr(c *Context, name string) (v Value, found bool, err error)
}

// HasItems is an Object that answers x[key].
type HasItems interface {
	Item(c *Context, key Value) (v Value, found bool, err error)
}

// Callable is an Object that answers x(...).
type Callable interface {
	Call(c *Context, a Args) (Value, error)
}

// Iterable is an Object that has members and a length.
type Iterable interface{ Members() []Value }

// Container is an Object that answers "v in x".
type Container interface{ Contains(v Value) bool }

// A Context is one render in progress.
type Context struct {
	Ctx  context.Context
	Host any
}

// Plain reduces v to data. Markup and an imported template become text; views, ranges, sets and
// generators become lists; a lenient undefined becomes None. A strict undefined, a macro, an Object
// or a cycle is an error. A list or map that is data already is returned itself, not a copy.
func (c *Context) Plain(v Value) (data.Value, error) { return nil, errNotYet }

// Items returns what a for loop over v would see. The slice must not be changed.
func (c *Context) Items(v Value) ([]Value, error) { return nil, errNotYet }

// Str is what {{ v }} prints.
func (c *Context) Str(v Value) (string, error) { return "", errNotYet }

// Truth is Python's bool.
func (c *Context) Truth(v Value) (bool, error) { return false, errNotYet }

// Equal is Python's ==.
func (c *Context) Equal(a, b Value) (bool, error) { return false, errNotYet }

// Less is Python's <.
func (c *Context) Less(a, b Value) (bool, error) { return false, errNotYet }

// Attr is v.name in a template: an undefined if there is none. It finds methods too.
func (c *Context) Attr(v Value, name string) (Value, error) { return nil, errNotYet }

// Call calls a macro, method or function.
func (c *Context) Call(callee Value, a Args) (Value, error) { return nil, errNotYet }

// Set returns a Python set of the items.
func (c *Context) Set(items []Value) (Value, error) { return nil, errNotYet }

// Undefined returns a value whose use fails with the given problem, which Error.Brief leaves out.
func (c *Context) Undefined(problem string) Value { return nil }

// Reserve counts items that the host is about to make against the render's limits.
func (c *Context) Reserve(items int) error { return errNotYet }

// Variables returns the variables that the running template can see, other than those local to
// its loops and macros.
func (c *Context) Variables() (*data.Map, error) { return nil, errNotYet }

// IsUndefined reports whether v is an undefined.
func IsUndefined(v Value) bool { return false }

// TypeName returns Python's name for the type of v.
func TypeName(v Value) string { return data.TypeName(v) }

// A Place is a line of a template.
type Place struct {
	File string
	Line int
}

// An Error reports a template that could not be parsed or rendered.
type Error struct {
	File    string
	Line    int
	Kind    string // Python's name, such as UndefinedError or TemplateSyntaxError
	Problem string
	Chain   []Place // the imports, includes and calls that led here, innermost first
	Cause   error   // what the host returned, if it did
}

func (e *Error) Error() string { return e.Problem }

func (e *Error) Unwrap() error { return e.Cause }

// Brief describes the error with no run-time value, and no source text but names.
func (e *Error) Brief() string { return e.File }
