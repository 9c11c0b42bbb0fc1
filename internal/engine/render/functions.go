package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// functions is the salt variable.
type functions struct{ job *job }

func (functions) TypeName() string { return "AliasedLoader" }

func (f functions) Contains(key jinja.Value) bool {
	return strings.Contains(nameOf(key), ".") && f.job.provides(nameOf(key))
}

func (j *job) provides(name string) bool { return j.Env.Functions().Provides(j.ctx, j.Env, name) }

func (f functions) Members() []jinja.Value {
	return data.ListOf(f.job.Env.Functions().List(f.job.ctx, f.job.Env)...).Items
}

func (f functions) Item(c *jinja.Context, key jinja.Value) (jinja.Value, bool, error) {
	if !strings.Contains(nameOf(key), ".") && f.job.provides(nameOf(key)) {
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
	if _, err := j.Env.Functions().Lookup(j.ctx, j.Env, name); err != nil {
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
	var unusableDefault jinja.Value
	if i := defaultIndex(name, a); i >= 0 && jinja.IsUndefined(values[i]) {
		unusableDefault, values[i] = values[i], absent
	}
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

	j.loans = loans
	defer func() { j.loans = nil }()
	result, err := j.Env.Functions().CallNested(c.Ctx, j.Env, name, args)
	if err != nil {
		return nil, &callError{name, err}
	}
	if unusableDefault != nil && result.Value == absent {
		return unusableDefault, nil
	}
	if own := j.owned(result.Value); own != nil {
		return own, nil
	}
	if m, ok := result.Value.(*data.Map); ok && j.ownsEntry(m) {
		return m, nil
	}
	return data.Clone(result.Value), nil
}

// absent stands in for an undefined default, which is a fault only if the lookup needs it.
const absent = "\x00absent"

// defaultIndex returns the place of a lookup's default among all its arguments, or -1.
func defaultIndex(function string, a jinja.Args) int {
	switch function {
	case "grains.get", "grains.fetch", "config.get":
		if len(a.Pos) > 1 {
			return 1
		}
		if i := slices.Index(a.Names, "default"); i >= 0 {
			return len(a.Pos) + i
		}
	}
	return -1
}

// ownsEntry reports whether m is a value of one of the template's maps, reached through Writable.
func (j *job) ownsEntry(m *data.Map) bool {
	for _, l := range j.loans {
		for _, value := range l.own.All() {
			if entry, ok := value.(*data.Map); ok && entry == m {
				return true
			}
		}
	}
	return false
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
		return "a function failed: " + nested.Brief()
	}
	return "a function failed"
}
