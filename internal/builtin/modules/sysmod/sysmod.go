// Package sysmod is the sys module: it describes the functions that a minion has.
package sysmod

import (
	"context"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// Register adds the sys functions.
func Register(r *fn.Registry) {
	fn.Add(r, "sys.doc", "Return the documentation of functions.", doc)
	fn.Add(r, "sys.list_functions", "Return the names of functions.", listFunctions)
	fn.Add(r, "sys.list_modules", "Return the names of modules.", listModules)
	fn.Add(r, "sys.argspec", "Return the arguments and defaults of functions.", argspec)
	fn.Add(r, "sys.reload_modules", "Load the custom modules again.", reloadModules)
}

type selection struct {
	Patterns []string `arg:"*args" doc:"modules, functions or globs such as 'grains.set*'; all if none is given"`
}

// names returns the selected functions, sorted.
func (s selection) names(ctx context.Context, env fn.Env) []string {
	return slices.DeleteFunc(env.Functions().List(ctx, env), func(name string) bool {
		return len(s.Patterns) > 0 && !slices.ContainsFunc(s.Patterns, func(pattern string) bool {
			return pattern == "" || glob.Match(pattern, name) || strings.TrimSuffix(pattern, ".") == moduleOf(name)
		})
	})
}

// describe maps the name of each selected function to what view makes of it.
func (s selection) describe(ctx context.Context, env fn.Env, view func(*fn.Function) data.Value) (data.Value, error) {
	described := &data.Map{}
	for _, name := range s.names(ctx, env) {
		f, err := env.Functions().Lookup(ctx, env, name)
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

func doc(ctx context.Context, env fn.Env, s selection) (data.Value, error) {
	return s.describe(ctx, env, func(f *fn.Function) data.Value { return f.Doc() })
}

func listFunctions(ctx context.Context, env fn.Env, s selection) (data.Value, error) {
	return data.ListOf(s.names(ctx, env)...), nil
}

func listModules(ctx context.Context, env fn.Env, s selection) (data.Value, error) {
	names := s.names(ctx, env)
	for i, name := range names {
		names[i] = moduleOf(name)
	}
	return data.ListOf(slices.Compact(names)...), nil
}

type argspecArgs struct {
	Module string `arg:"module" default:"" doc:"a module, function or glob; all if empty"`
}

func argspec(ctx context.Context, env fn.Env, a argspecArgs) (data.Value, error) {
	return selection{[]string{a.Module}}.describe(ctx, env, signature)
}

// signature follows Python, where the arguments that only a name can give are part of **kwargs.
func signature(f *fn.Function) data.Value {
	rest, keyword := f.Variadic()
	names, defaults, takesNames := &data.List{}, data.Tuple{}, keyword != ""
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
		"varargs", orNone(rest != ""), "kwargs", orNone(takesNames))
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
