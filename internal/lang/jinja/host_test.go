package jinja_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// modules answers modules['a.b'], modules.a.b and 'a.b' in modules, as Salt's variable salt does.
type modules struct{ prefix string }

func (modules) TypeName() string { return "modules" }

func (m modules) Contains(v jinja.Value) bool { return v == "test.echo" }

func (m modules) Item(_ *jinja.Context, key jinja.Value) (jinja.Value, bool, error) {
	name := m.prefix + data.Str(key)
	if !strings.Contains(name, ".") {
		return modules{name + "."}, true, nil
	}
	return defPlain("echo(first, sep=', ', *rest, last=False, **options)", func(_ *jinja.Context, v []jinja.Value) (jinja.Value, error) {
		return data.Repr(data.Tuple(v)), nil
	}), m.Contains(name), nil
}

var errSecret = errors.New("cannot use hunter2")

func hostEnvironment() *jinja.Environment {
	tagged := func(tag string) jinja.Func {
		return defPlain(tag+"(text)", func(c *jinja.Context, v []jinja.Value) (jinja.Value, error) {
			return tag + c.Host.(string) + v[0].(string), nil
		})
	}
	return &jinja.Environment{
		Filters: map[string]jinja.Func{"load_yaml": tagged("yaml"), "load_json": tagged("json"), "upper": tagged("own")},
		Globals: map[string]jinja.Value{
			"salt": modules{},
			"fail": jinja.Def("fail()", func(*jinja.Context, []jinja.Value) (jinja.Value, error) { return nil, errSecret }),
			"attempt": jinja.Def("attempt(macro)", func(c *jinja.Context, v []jinja.Value) (jinja.Value, error) {
				_, err := c.Call(v[0], jinja.Args{})
				return err != nil, nil
			}),
			"names": jinja.Def("names()", func(c *jinja.Context, _ []jinja.Value) (jinja.Value, error) { return c.Variables() }),
		},
	}
}

func renderForHost(t *testing.T, source string) (string, error) {
	t.Helper()
	run := jinja.Run{Host: ":", Vars: map[string]jinja.Value{"secret": "hunter2", "d": &data.Map{}}}
	return sample{Files: library(source)}.renderWith(t, hostEnvironment(), run)
}

func TestHostFunctions(t *testing.T) {
	for _, c := range [][2]string{
		{"{{ salt['test.echo'](1) }} {{ 'test.echo' in salt }} {{ salt.no.such is defined }}", "(1, ', ', (), False, {}) True False"},
		{"{{ salt.test.echo(1, 2, 3, k=4, last=5) }}", "(1, 2, (3,), 5, {'k': 4})"},
		{"{{ salt.test.echo(*[{'a': range(2)}], **{'sep': ['x'|safe]}) }}", "({'a': [0, 1]}, ['x'], (), False, {})"},
		{"{{ 'a'|upper }} {{ ['b']|map('upper')|first }}", "own:a own:b"},
		{"{% import_yaml 'lib' as y %}{% load_json as j %}{{ 1 + 1 }}{% endload %}{{ y }} {{ j }}", "yaml:body json:2"},
		{"{% macro m() %}lost{{ ghost }}{% endmacro %}a{{ attempt(m) }}b", "aTrueb"},
		{"{% set own = 1 %}{{ names().own }} {{ names().secret }}", "1 hunter2"},
	} {
		if got, err := renderForHost(t, c[0]); got != c[1] || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", c[0], got, err, c[1])
		}
	}
}

func TestBriefHoldsNoValues(t *testing.T) {
	for _, c := range [][2]string{
		{"ab{{hunter2}}cd", "main:1: a variable, key or attribute is undefined"},
		{"ab{%hunter2 cd", "main:1: invalid Jinja syntax"},
		{"{{ 1|hunter2 }}", "main:1: invalid Jinja syntax"},
		{"{{ d['hunter2'] }}", "main:1: a variable, key or attribute is undefined"},
		{"{{ d.pop(secret) }}", "main:1: the template raised KeyError"},
		{"{{ secret.split(hunter2=1) }}", "main:1: the template raised TypeError"},
		{"{% include 'hunter2' %}", "main:1: the template was not found"},
		{"{{ fail() }}", "main:1: a function or filter failed"},
		{"{{ salt.test.echo(hunter2) }}", "main:1: a variable, key or attribute is undefined"},
		{"{{ range(10 ** 6) }}", "main:1: a range has more than 100000 members"},
		{"\n{% import 'broken' as b %}", "broken:2: invalid Jinja syntax, reached from main:2"},
	} {
		_, err := renderForHost(t, c[0])
		if e, ok := errors.AsType[*jinja.Error](err); !ok {
			t.Errorf("%s: got %v", c[0], err)
		} else if e.Brief() != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], e.Brief(), c[1])
		}
	}
}

func TestErrorShowsTheLinesAndTheChain(t *testing.T) {
	s := sample{Files: map[string]string{
		"main":   "\n{% include 'middle' %}",
		"middle": "{% import 'inner' as i %}",
		"inner":  "1\r\n2\r\n3\r\n4\r\n{{ fail() }}\r\n\r\n7\r\n8\r\n9\r\n",
	}}
	const want = `inner:5: cannot use hunter2
     2 | 2
     3 | 3
     4 | 4
>    5 | {{ fail() }}
     6 |
     7 | 7
     8 | 8
reached from middle:1
reached from main:2`
	if _, err := s.renderWith(t, hostEnvironment(), jinja.Run{}); !errors.Is(err, errSecret) || err.Error() != want {
		t.Errorf("got:\n%v", err)
	}
	if _, err := renderForHost(t, "{% include 'no' %}"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestLazyVariablesAreComputedOnceAndOnlyIfUsed(t *testing.T) {
	calls := 0
	run := jinja.Run{Globals: map[string]jinja.Value{
		"pillar": jinja.Lazy(func(*jinja.Context) (jinja.Value, error) {
			calls++
			return &data.Map{}, nil
		}),
		"grains": jinja.Lazy(func(*jinja.Context) (jinja.Value, error) { return nil, errSecret }),
	}}
	s := sample{Files: map[string]string{
		"main": "{% import 'lib' as lib %}{{ pillar }}{% if false %}{{ grains }}{% endif %}",
		"lib":  "{% do pillar.update(a=1) %}",
	}}
	if got, err := s.renderWith(t, &jinja.Environment{}, run); got != "{'a': 1}" || err != nil || calls != 1 {
		t.Errorf("got %q, %v after %d calls", got, err, calls)
	}
	s.Files["main"] = "{{ grains is defined }}"
	if _, err := s.renderWith(t, &jinja.Environment{}, run); !errors.Is(err, errSecret) {
		t.Errorf("got %v", err)
	}
}

func TestFileVarsApplyOnlyWithoutContext(t *testing.T) {
	s := sample{Files: map[string]string{
		"main": "{% import 'lib' as a %}{% import 'lib' as b with context %}{{ a }} {{ b }} {{ tplfile }}",
		"lib":  "{{ tplfile }}/{{ own is defined }}",
	}}
	run := jinja.Run{
		Vars: map[string]jinja.Value{"own": 1}, Globals: map[string]jinja.Value{"tplfile": "main"},
		FileVars: func(t *jinja.Template) map[string]jinja.Value { return map[string]jinja.Value{"tplfile": t.Name()} },
	}
	if got, err := s.renderWith(t, &jinja.Environment{}, run); got != "lib/False main/True main" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// defPlain is jinja.Def for a body that wants only data.
func defPlain(signature string, body func(*jinja.Context, []jinja.Value) (jinja.Value, error)) jinja.Func {
	return jinja.Def(signature, func(c *jinja.Context, args []jinja.Value) (_ jinja.Value, err error) {
		plain := make([]jinja.Value, len(args))
		for i, arg := range args {
			if plain[i], err = c.Plain(arg); err != nil {
				return nil, err
			}
		}
		return body(c, plain)
	})
}
