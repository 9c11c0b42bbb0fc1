// Package fn registers and calls functions such as cmd.run and manage.up.
//
// A function's argument struct is its signature: it gives binding, type errors and sys.doc.
// Fields follow Salt's argument order, and carry these tags:
//
//	arg:"name"            may be given by position or by name
//	arg:"name,required"   must be given, and may be None only for a data.Value or a pointer to a scalar
//	arg:"name,keyword"    may be given only by name
//	arg:"*args"           a []data.Value or []string that takes the remaining positions
//	arg:"**kwargs"        a *data.Map that takes unknown names, which are otherwise an error
//	alias:"old_name"      another name for the argument
//	default:"[1, 2]"      the default, as YAML
//	doc:"..."             what it means
//
// A field is a data.Value, string, bool, int, float64, time.Duration (in seconds), []string,
// *data.List or *data.Map, or a pointer to a scalar, which is nil if the argument is absent or None.
// Embedded structs are flattened. A function may read its arguments but must not change them.
package fn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// Args are the arguments of one call. Keyword may be nil.
type Args struct {
	Positional []data.Value
	Keyword    *data.Map
}

// A Result is a value with an exit status. A function returns one as its value when it has
// something to show for a failure, as cmd.run does; a template sees only the Value.
type Result struct {
	Value     data.Value
	Retcode   int
	Outputter string // the format that suits Value, if not the default
}

// A Function is one registered function.
type Function struct {
	Name    string
	Summary string
	Origin  any // for the Overlay that defined it; nil for a built-in function

	signature func() *signature // built on first use, to keep start-up short
	run       func(context.Context, Env, Args) (data.Value, error)
}

// A Registry holds functions by name. The zero Registry is empty; fill it before sharing it.
type Registry struct {
	functions map[string]*Function
	overlay   Overlay // nil for none
	filters   []func(name string) bool
	lacking   []string // modules and functions that only other systems have
}

// An Overlay supplies functions that are found at run time, such as custom modules. Which ones
// exist may depend on the Env, which is nil if the caller has none.
type Overlay interface {
	// Find returns the named function. Without one it returns nil, and the reason if it knows one.
	// overriding says that there is a built-in function to fall back on.
	Find(ctx context.Context, env Env, name string, overriding bool) (*Function, error)
	// Names returns the functions of one module, or with "" of all.
	Names(ctx context.Context, env Env, module string) []string
}

// With returns a view of r in which the functions of overlay come first. Nothing may be added to it.
func (r *Registry) With(overlay Overlay) *Registry {
	return &Registry{functions: r.functions, overlay: overlay, filters: slices.Clip(r.filters), lacking: r.lacking}
}

// Add registers run under name. A is its argument struct.
func Add[A any](r *Registry, name, summary string, run func(context.Context, Env, A) (data.Value, error)) {
	f := &Function{Name: name, Summary: summary}
	f.signature = sync.OnceValue(func() *signature { return signatureOf(reflect.TypeFor[A]()) })
	f.run = func(ctx context.Context, env Env, args Args) (data.Value, error) {
		var bound A
		if err := f.signature().bind(reflect.ValueOf(&bound).Elem(), args); err != nil {
			return nil, &ArgumentError{Function: f, Cause: err}
		}
		return run(ctx, env, bound)
	}
	if r.functions == nil {
		r.functions = map[string]*Function{}
	}
	if r.functions[name] != nil {
		panic("fn: " + name + " is registered twice")
	}
	r.functions[name] = f
}

// Lack removes modules and functions that cannot work on this system, and has Lookup say so. An Overlay may still supply them.
func (r *Registry) Lack(names ...string) {
	r.lacking = append(r.lacking, names...)
	maps.DeleteFunc(r.functions, func(name string, _ *Function) bool { return r.lacks(name) })
}

func (r *Registry) lacks(name string) bool {
	module, _, _ := strings.Cut(name, ".")
	return slices.Contains(r.lacking, name) || slices.Contains(r.lacking, module)
}

// Keep removes every function whose name is not wanted, including those of an Overlay.
func (r *Registry) Keep(wanted func(name string) bool) { r.filters = append(r.filters, wanted) }

func (r *Registry) removed(name string) bool {
	return slices.ContainsFunc(r.filters, func(wanted func(string) bool) bool { return !wanted(name) })
}

// Names is List for a caller that has no Env.
func (r *Registry) Names() []string { return r.List(context.Background(), nil) }

// Find is Lookup for a caller that has no Env.
func (r *Registry) Find(name string) (*Function, error) {
	return r.Lookup(context.Background(), nil, name)
}

// List returns the names of all functions that env can call, sorted.
func (r *Registry) List(ctx context.Context, env Env) []string {
	names := slices.Collect(maps.Keys(r.functions))
	if r.overlay != nil {
		names = append(names, r.overlay.Names(ctx, env, "")...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), r.removed)
}

// Lookup returns the function that env would call by name, or an *UnknownFunctionError.
func (r *Registry) Lookup(ctx context.Context, env Env, name string) (*Function, error) {
	unknown := UnknownFunctionError{Name: name}
	if !r.removed(name) {
		f := r.functions[name]
		if r.overlay != nil {
			var custom *Function
			custom, unknown.Reason = r.overlay.Find(ctx, env, name, f != nil)
			f = cmp.Or(custom, f)
		}
		if f != nil {
			return f, nil
		}
	}
	if unknown.Reason == nil && r.lacks(name) {
		unknown.Reason = SaltError("Brine does not have it on %s.", hostos.Name)
	} else if unknown.Reason == nil {
		unknown.Nearest = spelling.Nearest(name, r.neighbours(ctx, env, name))
	}
	return nil, new(unknown)
}

// Provides reports whether env can call a function or, given a name without a dot, any function
// of a module. Unlike Lookup, it is quick when the answer is no.
func (r *Registry) Provides(ctx context.Context, env Env, name string) bool {
	if !strings.Contains(name, ".") {
		prefix := name + "."
		member := func(function string) bool { return strings.HasPrefix(function, prefix) && !r.removed(function) }
		for function := range r.functions {
			if member(function) {
				return true
			}
		}
		return r.overlay != nil && name != "" && slices.ContainsFunc(r.overlay.Names(ctx, env, name), member)
	}
	found := r.functions[name]
	if found == nil && r.overlay != nil {
		found, _ = r.overlay.Find(ctx, env, name, false)
	}
	return found != nil && !r.removed(name)
}

// neighbours returns the names that name may be a slip for, without loading unrelated extensions.
func (r *Registry) neighbours(ctx context.Context, env Env, name string) []string {
	names := slices.Collect(maps.Keys(r.functions))
	if module, _, ok := strings.Cut(name, "."); ok && r.overlay != nil {
		names = append(names, r.overlay.Names(ctx, env, module)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, r.removed)
}

// Call binds args and runs the named function. A panic costs only this call.
func (r *Registry) Call(ctx context.Context, env Env, name string, args Args) (result Result, err error) {
	f, err := r.Lookup(ctx, env, name)
	if err != nil {
		return Result{}, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			result, err = Result{}, fmt.Errorf("%s crashed: %v", name, cause)
		}
	}()
	value, err := f.run(ctx, env, args)
	if result, ok := value.(Result); ok {
		return result, err
	}
	return Result{Value: value}, err
}

// An UnknownFunctionError reports a name that is not registered.
type UnknownFunctionError struct {
	Name    string
	Nearest string // empty if nothing is close
	Reason  error  // why an extension that might have had it did not load; nil if none
}

func (e *UnknownFunctionError) Error() string {
	message := fmt.Sprintf("'%s' is not available.", e.Name)
	if e.Nearest != "" {
		message += fmt.Sprintf(" Did you mean '%s'?", e.Nearest)
	}
	if e.Reason != nil {
		message += " " + e.Reason.Error()
	}
	return message
}

func (e *UnknownFunctionError) Unwrap() error { return e.Reason }

// IsMisuse reports whether err is about a call's function or its arguments. Such an error quotes no value.
func IsMisuse(err error) bool {
	_, unknown := errors.AsType[*UnknownFunctionError](err)
	_, misfit := errors.AsType[*ArgumentError](err)
	return unknown || misfit
}

// SaltError words an error exactly as Salt does, capitals and all, since people and scripts search for it.
func SaltError(format string, args ...any) error { return fmt.Errorf(format, args...) }

// An ArgumentError reports arguments that do not fit a function's signature.
type ArgumentError struct {
	Function *Function
	Cause    error
}

func (e *ArgumentError) Error() string {
	return fmt.Sprintf("Passed invalid arguments to %s: %v", e.Function.Name, e.Cause)
}

// Hint returns the function's documentation.
func (e *ArgumentError) Hint() string { return e.Function.Doc() }
