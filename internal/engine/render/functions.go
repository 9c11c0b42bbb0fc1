package render

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// functions is the salt variable.
type functions struct{ job *job }

func (functions) TypeName() string { return "AliasedLoader" }

func (f functions) Contains(key jinja.Value) bool { return f.job.Env.Functions().Has(nameOf(key)) }

func (f functions) Members() []jinja.Value {
	return data.ListOf(f.job.Env.Functions().Names()...).Items
}

func (f functions) Item(c *jinja.Context, key jinja.Value) (jinja.Value, bool, error) {
	if f.job.Env.Functions().HasModule(nameOf(key)) {
		return module{f.job, nameOf(key)}, true, nil
	}
	return f.job.function(c, nameOf(key)), true, nil
}

func (f functions) Attr(c *jinja.Context, name string) (jinja.Value, bool, error) {
	switch name {
	case "get":
		return jinja.Def("get(key, default=None)", func(c *jinja.Context, v []jinja.Value) (jinja.Value, error) {
			if f.Contains(v[0]) {
				return f.job.function(c, nameOf(v[0])), nil
			}
			return v[1], nil
		}), true, nil
	case "keys":
		return jinja.Def("keys()", func(*jinja.Context, []jinja.Value) (jinja.Value, error) {
			return &data.List{Items: f.Members()}, nil
		}), true, nil
	}
	return f.Item(c, name)
}

func nameOf(key jinja.Value) string {
	if markup, ok := key.(jinja.Markup); ok {
		return string(markup)
	}
	name, _ := key.(string)
	return name
}

// A module is salt.NAME.
type module struct {
	job  *job
	name string
}

func (module) TypeName() string { return "LoadedMod" }

func (m module) Attr(c *jinja.Context, name string) (jinja.Value, bool, error) {
	return m.job.function(c, m.name+"."+name), true, nil
}

// function returns the named function, or an undefined that suggests the nearest.
func (j *job) function(c *jinja.Context, name string) jinja.Value {
	if _, err := j.Env.Functions().Find(name); err != nil {
		return c.Undefined(err.Error())
	}
	return jinja.Func(func(c *jinja.Context, a jinja.Args) (jinja.Value, error) { return j.Call(c, name, a) })
}

// A loan is a template's map, and the copy of it that a function was given.
type loan struct{ own, lent *data.Map }

// Writable returns the map that a function should change when it is asked to change its argument m
// in place. That is the template's own, if one passed m. Any other may be shared, so it is a copy.
func Writable(ctx context.Context, m *data.Map) *data.Map {
	if j, ok := ctx.Value(jobKey{}).(*job); ok {
		if own := j.owned(m); own != nil {
			return own
		}
	}
	return m.Clone()
}

// owned returns the template's map if v is that or its copy, and otherwise nil.
func (j *job) owned(v data.Value) *data.Map {
	m, _ := v.(*data.Map)
	for _, l := range j.loans {
		if m == l.lent || m == l.own {
			return l.own
		}
	}
	return nil
}

// Call runs a function for a template. Copies go each way, since the function may keep what it is
// given or return what is shared, and the template may then change either.
func (j *job) Call(c *jinja.Context, name string, a jinja.Args) (jinja.Value, error) {
	var loans []loan
	values := slices.Concat(a.Pos, a.Named)
	for i, value := range values {
		plain, err := c.Plain(value)
		if err != nil {
			return nil, err
		}
		values[i] = data.Clone(plain)
		if own, ok := value.(*data.Map); ok {
			loans = append(loans, loan{own, values[i].(*data.Map)})
		}
	}
	args := fn.Args{Positional: values[:len(a.Pos):len(a.Pos)], Keyword: &data.Map{}}
	for i, key := range a.Names {
		args.Keyword.Set(key, values[len(a.Pos)+i])
	}
	j.withoutShell(name, args)

	j.loans = loans
	defer func() { j.loans = nil }()
	result, err := j.Env.Functions().Call(c.Ctx, j.Env, name, args)
	if err != nil {
		return nil, &callError{name, err}
	}
	if own := j.owned(result.Value); own != nil {
		return own, nil
	}
	return data.Clone(result.Value), nil
}

// withoutShell keeps Salt's rule that a command from a template gets a shell only if it asks, or
// if cmd_safe is off. Templates paste grains into commands, and on the master those are a minion's words.
func (j *job) withoutShell(name string, args fn.Args) {
	switch name {
	case "cmd.run", "cmd.run_stdout", "cmd.run_stderr", "cmd.run_all", "cmd.run_bg", "cmd.retcode", "cmd.script":
	default:
		return
	}
	f, err := j.Env.Functions().Find(name)
	if err != nil || j.opts.Value("cmd_safe") == false || args.Keyword.Value("python_shell") != nil {
		return
	}
	switch i := slices.IndexFunc(f.Params(), func(p fn.Param) bool { return p.Name == "python_shell" }); {
	case i >= len(args.Positional):
		args.Keyword.Set("python_shell", false)
	case i >= 0 && args.Positional[i] == nil:
		args.Positional[i] = false
	}
}

// A callError reports a function that failed. Its own message may hold its arguments.
type callError struct {
	function string
	cause    error
}

func (e *callError) Error() string { return fmt.Sprintf("%s: %v", e.function, e.cause) }
func (e *callError) Unwrap() error { return e.cause }

func (e *callError) Brief() string {
	if nested, ok := errors.AsType[briefError](e.cause); ok {
		return e.function + ": " + nested.Brief()
	}
	return e.function + " failed"
}
