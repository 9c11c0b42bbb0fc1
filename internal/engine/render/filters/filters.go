// Package filters holds the filters, tests and globals that Salt adds to Jinja.
package filters

import (
	"errors"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// A Host is the jinja.Run.Host of every render that uses these filters.
type Host interface {
	// Call runs an execution function, as salt[name](...) does.
	Call(c *jinja.Context, name string, a jinja.Args) (jinja.Value, error)
	// LoadYAML returns a value of the caller's own.
	LoadYAML(text string) (jinja.Value, error)
}

// Environment returns a new environment with all that Salt adds.
func Environment() *jinja.Environment {
	env := &jinja.Environment{
		Tests: byName(
			define("match(txt, rgx, ignorecase=False, multiline=False)", regexMatches),
			define("list(value)", isList),
		),
		Globals: map[string]jinja.Value{"ifelse": function("match.ifelse"), "odict": jinja.Func(orderedDict)},
	}
	for name, global := range byName(define("raise(msg)", raise), define("show_full_context()", showFullContext)) {
		env.Globals[name] = global
	}
	env.Filters = byName(slices.Concat(
		textFilters(), regexFilters(), hashFilters(), listFilters(), combinationFilters(), dictFilters(),
		formatFilters(), networkFilters(), hostFilters(), randomFilters(),
	)...)
	return env
}

// function makes a filter of an execution function that does the same work.
func function(name string) jinja.Func {
	return func(c *jinja.Context, a jinja.Args) (jinja.Value, error) { return c.Host.(Host).Call(c, name, a) }
}

func raise(message data.Value) (data.Value, error) { return nil, errors.New(data.Str(message)) }

// orderedDict is dict(), for a map whose order the yaml filter keeps.
func orderedDict(c *jinja.Context, a jinja.Args) (jinja.Value, error) {
	m := &data.Map{Ordered: true}
	_, err := callMethod(c, m, "update", a)
	return m, err
}

func callMethod(c *jinja.Context, receiver jinja.Value, name string, a jinja.Args) (jinja.Value, error) {
	method, err := c.Attr(receiver, name)
	if err != nil {
		return nil, err
	}
	return c.Call(method, a)
}

func showFullContext(c *jinja.Context) (data.Value, error) {
	variables, err := c.Variables()
	if err != nil {
		return nil, err
	}
	shown := &data.Map{}
	for name, value := range variables.All() {
		plain, err := c.Plain(value)
		if err != nil {
			plain = "<" + jinja.TypeName(value) + ">"
		}
		shown.Set(name, plain)
	}
	return shown, nil
}
