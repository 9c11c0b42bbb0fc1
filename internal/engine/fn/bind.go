package fn

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// Bind returns the argument struct A filled from args, for settings that belong to no function.
func Bind[A any](args Args) (bound A, err error) {
	err = cachedSignature(reflect.TypeFor[A]()).bind(reflect.ValueOf(&bound).Elem(), args)
	return bound, err
}

// ParamNames returns the names and aliases that Bind takes for A.
func ParamNames[A any]() (names []string) {
	for _, p := range cachedSignature(reflect.TypeFor[A]()).params {
		if names = append(names, p.Name); p.Alias != "" {
			names = append(names, p.Alias)
		}
	}
	return names
}

var signatures sync.Map

func cachedSignature(t reflect.Type) *signature {
	s, found := signatures.Load(t)
	if !found {
		s, _ = signatures.LoadOrStore(t, signatureOf(t))
	}
	return s.(*signature)
}

func (s *signature) bind(dest reflect.Value, args Args) error {
	values := make([]data.Value, len(s.params))
	given := make([]bool, len(s.params))
	rest := args.Positional
	for i, p := range s.params {
		if !p.KeywordOnly && len(rest) > 0 {
			values[i], given[i], rest = rest[0], true, rest[1:]
		}
	}
	if len(rest) > 0 && s.rest == nil {
		return fmt.Errorf("it takes %d by position, and got %d", len(args.Positional)-len(rest), len(args.Positional))
	}

	extra := &data.Map{}
	for key, value := range args.Keyword.All() {
		name := data.Str(key)
		i := s.find(name)
		switch {
		case i >= 0 && given[i]:
			return fmt.Errorf("argument %q is given twice", s.params[i].Name)
		case i >= 0:
			values[i], given[i] = value, true
		case s.keyword == nil:
			return s.unknownArgument(name)
		default:
			extra.Set(name, value)
		}
	}

	for i, p := range s.params {
		if !given[i] {
			if p.Required {
				return fmt.Errorf("missing required argument %q", p.Name)
			}
			values[i] = data.Clone(p.Default)
		}
		if err := p.assign(dest, values[i]); err != nil {
			return err
		}
	}
	if s.keyword != nil {
		dest.FieldByIndex(s.keyword.field).Set(reflect.ValueOf(extra))
	}
	if s.rest != nil {
		return s.rest.assign(dest, &data.List{Items: rest})
	}
	return nil
}

// find returns the place of the argument with a name or alias, or -1.
func (s *signature) find(name string) int {
	for i := range s.params {
		if s.params[i].Is(name) {
			return i
		}
	}
	return -1
}

func (p *Param) assign(dest reflect.Value, v data.Value) error {
	field := dest.FieldByIndex(p.field)
	if v == nil && !holdsNone(field.Type()) { // It asks for the default.
		if p.Required {
			return fmt.Errorf("argument %q: got None, want a value", p.Name)
		}
		v = p.Default
	}
	if err := data.Assign(field, v); err != nil {
		return fmt.Errorf("argument %q: %w", p.Name, err)
	}
	return nil
}

// holdsNone reports whether t is a data.Value or a pointer to a scalar. A nil map or list would pass for an empty one.
func holdsNone(t reflect.Type) bool {
	return t.Kind() == reflect.Interface || (t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Struct)
}

func (s *signature) unknownArgument(name string) error {
	names := make([]string, len(s.params))
	for i, p := range s.params {
		names[i] = p.Name
	}
	if nearest := spelling.Nearest(name, names); nearest != "" {
		return fmt.Errorf("unknown argument %q; did you mean %q?", name, nearest)
	}
	return fmt.Errorf("unknown argument %q", name)
}
