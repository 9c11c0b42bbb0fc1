package filters

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// A definition is a filter, test or global with its name.
type definition struct {
	name string
	run  jinja.Func
}

func byName(definitions ...definition) map[string]jinja.Func {
	named := make(map[string]jinja.Func, len(definitions))
	for _, d := range definitions {
		named[d.name] = d.run
	}
	return named
}

// A live value is an argument just as the template holds it, which may be more than data.
type live any

// define makes a definition from a Python signature, and a Go function with the same parameters
// after an optional *jinja.Context. It returns a value, and perhaps an error. A parameter's type
// says how its argument is read:
//
//	string        text or bytes
//	bool          anything, by its truth
//	int           a whole number
//	[]data.Value  the members of anything iterable, live
//	*data.Map     a dict, live, so that changes show in the template
//	data.Value    anything, reduced to data
//	live          anything
func define(signature string, body any) definition {
	name, _, _ := strings.Cut(signature, "(")
	f := reflect.ValueOf(body)
	return definition{name, jinja.Def(signature, func(c *jinja.Context, args []jinja.Value) (jinja.Value, error) {
		in := make([]reflect.Value, 0, len(args)+1)
		if f.Type().NumIn() > len(args) {
			in = append(in, reflect.ValueOf(c))
		}
		for _, arg := range args {
			param := reflect.New(f.Type().In(len(in)))
			if err := read(c, arg, param.Interface()); err != nil {
				return nil, named(name, err)
			}
			in = append(in, param.Elem())
		}
		out := f.Call(in)
		if len(out) == 2 && !out[1].IsNil() {
			return nil, named(name, out[1].Interface().(error))
		}
		return out[0].Interface(), nil
	})}
}

func read(c *jinja.Context, arg jinja.Value, param any) (err error) {
	switch param := param.(type) {
	case *live:
		*param = arg
	case *data.Value:
		*param, err = c.Plain(arg)
	case *bool:
		*param, err = c.Truth(arg)
	case *[]data.Value:
		*param, err = c.Items(arg)
	case *string:
		*param, err = asText(c, arg)
	case *int:
		*param, err = as[int](c, arg, "a whole number")
	case **data.Map:
		*param, err = as[*data.Map](c, arg, "a dict")
	}
	return err
}

func as[T any](c *jinja.Context, v jinja.Value, want string) (T, error) {
	if typed, ok := v.(T); ok {
		return typed, nil
	}
	// An undefined says what is missing, and Markup turns out to be text.
	plain, err := c.Plain(v)
	typed, ok := plain.(T)
	if err == nil && !ok {
		err = misusef("got %s, want %s", jinja.TypeName(v), want)
	}
	return typed, err
}

func asText(c *jinja.Context, v jinja.Value) (string, error) {
	if raw, ok := v.([]byte); ok {
		return string(raw), nil
	}
	return as[string](c, v, "text")
}

// A misuse is an error in how a filter was used.
type misuse string

func (m misuse) Error() string { return string(m) }

func misusef(format string, args ...any) error { return misuse(fmt.Sprintf(format, args...)) }

// named says which filter was misused. Other errors already say where they come from.
func named(filter string, err error) error {
	if m, ok := errors.AsType[misuse](err); ok {
		return misusef("%s: %s", filter, m)
	}
	return err
}
