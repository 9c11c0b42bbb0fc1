package py

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Args are the arguments of a call.
type Args struct {
	Pos   []Value
	Names []string // of the keyword arguments
	Named []Value  // their values
}

// ArgsOf returns positional arguments, and the keyword arguments in a map.
func ArgsOf(pos []Value, keywords *data.Map) Args {
	a := Args{Pos: pos}
	for name, v := range keywords.All() {
		a.Names, a.Named = append(a.Names, MustText(name)), append(a.Named, v)
	}
	return a
}

type (
	required struct{}

	// absent is the value of a parameter with the default "..." that was not given.
	absent struct{}
)

// A Signature matches arguments to parameters.
type Signature struct {
	Name     string
	names    []string
	defaults []Value
	star     int // the position of *args, or -1
	starStar bool
	leading  int // parameters that may be given by position
}

// ParseSignature reads a signature such as "split(sep=None, maxsplit=-1)" or "format(*args, **kwargs)".
// A default is None, True, False, a number, or text in single quotes. A method's may also be "...".
func ParseSignature(text string) *Signature {
	name, params, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	s := &Signature{Name: name, star: -1}
	for _, param := range splitParams(params) {
		switch {
		case strings.HasPrefix(param, "**"):
			s.starStar = true
		case strings.HasPrefix(param, "*"):
			s.star = len(s.names)
		case s.star < 0:
			s.leading++
		}
		param, literal, optional := strings.Cut(param, "=")
		var byDefault Value = required{}
		if optional {
			byDefault = parseDefault(literal)
		}
		s.names, s.defaults = append(s.names, param), append(s.defaults, byDefault)
	}
	return s
}

// splitParams splits at the commas that are outside quotes.
func splitParams(text string) (params []string) {
	start, quoted := 0, false
	for i, c := range text + "," {
		if quoted = quoted != (c == '\''); c == ',' && !quoted && i > start {
			params, start = append(params, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return params
}

func parseDefault(literal string) Value {
	switch literal {
	case "None":
		return nil
	case "True", "False":
		return literal == "True"
	case "...":
		return absent{}
	}
	if n, err := strconv.Atoi(literal); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(literal, 64); err == nil {
		return f
	}
	return strings.TrimSuffix(strings.TrimPrefix(literal, "'"), "'")
}

// Bind returns a value for each parameter. They may be on t.Stack, which the caller cuts back.
func (s *Signature) Bind(t *Thread, a Args) []Value {
	if len(a.Pos) == len(s.names) && s.leading == len(s.names) && len(a.Names) == 0 {
		return a.Pos
	}
	mark := len(t.Stack)
	t.Stack = append(t.Stack, s.defaults...)
	v := t.Stack[mark:]
	given := copy(v[:s.leading], a.Pos)
	if s.star >= 0 {
		v[s.star] = data.Tuple(slices.Clone(a.Pos[given:]))
	} else if len(a.Pos) > given {
		panic(TypeError("%s() takes at most %d arguments, got %d", s.Name, s.leading, len(a.Pos)))
	}
	var extra *data.Map
	if s.starStar {
		extra = &data.Map{}
		v[len(v)-1] = extra
	}
	for k, name := range a.Names {
		switch i := slices.Index(s.names, name); {
		case i >= given && name[0] != '*':
			v[i] = a.Named[k]
		case s.starStar:
			extra.Set(name, a.Named[k])
		case i >= 0:
			panic(TypeError("%s() got two values for '%s'", s.Name, s.names[i]))
		default:
			panic(TypeError("%s() got an unexpected keyword argument", s.Name).About(name))
		}
	}
	for i := given; i < len(v); i++ {
		if _, lacking := v[i].(required); lacking {
			panic(TypeError("%s() needs the argument '%s'", s.Name, s.names[i]))
		}
	}
	return v
}
