package jinja_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

const variablesJSON = `{
	"n": 7, "neg": -3, "zero": 0, "f": 2.5, "yes": true, "nothing": null, "empty": "",
	"s": "Hello, wORLD", "lines": "one\n\n  two three\r\nfour\n", "accents": "çà été ßig", "html": "<b class='x'>a &amp; b</b>",
	"prose": "A well-known so-called text--with dashes, see www.example.com (or http://a.org/x_(y)), me@example.org; supercalifragilistic x-y-z",
	"numbers": [3, 1, 2, 1], "words": ["b", "A", "c", "a"], "mixed": [1, "a", null, [2.0], {"k": true}],
	"d": {"b": 2, "A": 1, "c": 3}, "nested": {"x": {"y": [1, {"z": "deep"}]}, "items": 5},
	"users": [{"name": "bob", "age": 30, "on": true}, {"name": "Al", "age": 25, "on": false}, {"name": "al", "age": 30}],
	"tree": [{"v": 1, "kids": [{"v": 2, "kids": []}, {"v": 3, "kids": [{"v": 4, "kids": []}]}]}, {"v": 5, "kids": []}],
	"g": "global"
}`

// variables returns a new copy of variablesJSON, which a template may change.
func variables(t testing.TB) map[string]jinja.Value {
	t.Helper()
	parsed, err := data.ParseJSON([]byte(variablesJSON))
	if err != nil {
		t.Fatal(err)
	}
	vars := map[string]jinja.Value{}
	for name, v := range parsed.(*data.Map).All() {
		vars[name.(string)] = v
	}
	return vars
}

// loader parses each of the files once.
func (s sample) loader() func(string, *jinja.Template) (*jinja.Template, error) {
	parsed := map[string]*jinja.Template{}
	return func(name string, _ *jinja.Template) (t *jinja.Template, err error) {
		source, ok := s.Files[name]
		if !ok {
			return nil, fs.ErrNotExist
		}
		if parsed[name] == nil {
			parsed[name], err = jinja.Parse(name, source, s.syntax)
		}
		return parsed[name], err
	}
}

func (s sample) renderWith(t testing.TB, env *jinja.Environment, run jinja.Run) (string, error) {
	t.Helper()
	run.Load = s.loader()
	main, err := run.Load("main", nil)
	if err != nil {
		return "", err
	}
	return env.Render(t.Context(), main, run)
}

func (s sample) render(t testing.TB) (string, error) {
	t.Helper()
	output, err := s.renderWith(t, &jinja.Environment{Lenient: s.Lenient}, jinja.Run{Globals: variables(t)})
	if e, ok := errors.AsType[*jinja.Error](err); ok && e.Kind == "InternalError" {
		t.Errorf("%q: %v", s.Files, err)
	}
	return output, err
}

// problemOf gives an error's place, kind and problem, or "" for none.
func problemOf(err error) string {
	if e, ok := errors.AsType[*jinja.Error](err); ok {
		return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Kind, e.Problem)
	}
	return ""
}
