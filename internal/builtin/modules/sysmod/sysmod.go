// Package sysmod is the sys module: it describes the functions that a minion has.
package sysmod

import (
	"context"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// Register adds the sys functions that tell of execution functions.
func Register(r *fn.Registry) {
	c := catalog(fn.Env.Functions)
	fn.Add(r, "sys.doc", "Return the documentation of functions.", c.doc)
	fn.Add(r, "sys.list_functions", "Return the names of functions.", c.listFunctions)
	fn.Add(r, "sys.list_modules", "Return the names of modules.", c.listModules)
	fn.Add(r, "sys.argspec", "Return the arguments and defaults of functions.", c.argspec)
	fn.Add(r, "sys.reload_modules", "Load the custom modules again.", reloadModules)
}

// RegisterStates adds those that tell of state functions. builtin is called only when they are.
func RegisterStates(r *fn.Registry, builtin func() *state.Registry) {
	c := catalog(func(env fn.Env) *fn.Registry { return env.Extensions().States(builtin().Functions()) })
	fn.Add(r, "sys.state_doc", "Return the documentation of state functions.", c.doc)
	fn.Add(r, "sys.list_state_functions", "Return the names of state functions.", c.listFunctions)
	fn.Add(r, "sys.list_state_modules", "Return the names of state modules.", c.listModules)
	fn.Add(r, "sys.state_argspec", "Return the arguments and defaults of state functions.", c.argspec)
}

// A catalog returns the functions to tell of.
type catalog func(fn.Env) *fn.Registry

type selection struct {
	Patterns []string `arg:"*args" doc:"modules, functions or globs such as 'grains.set*'; all if none is given"`
}

// names returns the selected functions, sorted.
func (c catalog) names(ctx context.Context, env fn.Env, s selection) []string {
	return slices.DeleteFunc(c(env).List(ctx, env), func(name string) bool {
		return len(s.Patterns) > 0 && !slices.ContainsFunc(s.Patterns, func(pattern string) bool {
			return pattern == "" || glob.Match(pattern, name) || strings.TrimSuffix(pattern, ".") == moduleOf(name)
		})
	})
}

// describe maps the name of each selected function to what view makes of it.
func (c catalog) describe(ctx context.Context, env fn.Env, s selection, view func(*fn.Function) data.Value) (data.Value, error) {
	described, functions := &data.Map{}, c(env)
	for _, name := range c.names(ctx, env, s) {
		f, err := functions.Lookup(ctx, env, name)
		if err != nil {
			return nil, err
		}
		described.Set(name, view(f))
	}
	return described, nil
}

func moduleOf(function string) string {
	module, _, _ := strings.Cut(function, ".")
	return module
}

func (c catalog) doc(ctx context.Context, env fn.Env, s selection) (data.Value, error) {
	return c.describe(ctx, env, s, func(f *fn.Function) data.Value { return f.Doc() })
}

func (c catalog) listFunctions(ctx context.Context, env fn.Env, s selection) (data.Value, error) {
	return data.ListOf(c.names(ctx, env, s)...), nil
}

func (c catalog) listModules(ctx context.Context, env fn.Env, s selection) (data.Value, error) {
	names := c.names(ctx, env, s)
	for i, name := range names {
		names[i] = moduleOf(name)
	}
	return data.ListOf(slices.Compact(names)...), nil
}

type argspecArgs struct {
	Module string `arg:"module" default:"" doc:"a module, function or glob; all if empty"`
}

func (c catalog) argspec(ctx context.Context, env fn.Env, a argspecArgs) (data.Value, error) {
	return c.describe(ctx, env, selection{[]string{a.Module}}, signature)
}

// signature follows Python, where the arguments that only a name can give are part of **kwargs.
func signature(f *fn.Function) data.Value {
	rest, keyword := f.Variadic()
	names, defaults, takesNames := &data.List{}, data.Tuple{}, keyword.Name != ""
	for _, p := range f.Params() {
		if p.KeywordOnly {
			takesNames = true
			continue
		}
		names.Items = append(names.Items, p.Name)
		if !p.Required {
			defaults = append(defaults, data.Clone(p.Default))
		}
	}
	return data.MapOf("args", orNone(names), "defaults", orNone(defaults),
		"varargs", orNone(rest.Name != ""), "kwargs", orNone(takesNames))
}

func orNone(v data.Value) data.Value {
	if data.Truthy(v) {
		return v
	}
	return nil
}

func reloadModules(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return true, env.RefreshGrains(ctx)
}
