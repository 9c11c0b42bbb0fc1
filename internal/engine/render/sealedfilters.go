package render

import (
	"maps"
	"sync"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

var sealedEnvironments sync.Map

// sealedEnvironment returns the environment whose filters tell the Seals what they have encoded.
func sealedEnvironment(plain *jinja.Environment) *jinja.Environment {
	sealed, made := sealedEnvironments.Load(plain)
	if !made {
		env := *plain
		env.Filters = maps.Clone(env.Filters)
		for _, name := range []string{"json", "tojson", "yaml", "yaml_encode", "python"} {
			watchFilter(&env, name, func(_ *Seals, subject data.Value) (data.Value, bool) { return data.Clone(subject), true })
		}
		for _, name := range []string{"yaml_dquote", "yaml_squote"} {
			watchFilter(&env, name, func(_ *Seals, subject data.Value) (data.Value, bool) { return data.Str(subject), true })
		}
		for _, name := range []string{"indent", "trim"} {
			watchFilter(&env, name, func(s *Seals, subject data.Value) (data.Value, bool) {
				value, encoded := s.encoded[data.Str(subject)]
				return value, encoded
			})
		}
		sealed, _ = sealedEnvironments.LoadOrStore(plain, &env)
	}
	return sealed.(*jinja.Environment)
}

// watchFilter makes a filter note the value that its output stands for, if meaning gives one.
func watchFilter(env *jinja.Environment, name string, meaning func(*Seals, data.Value) (data.Value, bool)) {
	filter := env.Filters[name]
	if filter == nil {
		filter = jinja.Filter(name)
	}
	env.Filters[name] = func(c *jinja.Context, a jinja.Args) (jinja.Value, error) {
		subject, _ := c.Plain(a.Pos[0]) // The filter itself refuses what is not data, or takes it as None.
		if _, isList := subject.(*data.List); isList {
			a.Pos[0] = subject // A generator can be read only once.
		}
		output, err := filter(c, a)
		if err != nil {
			return nil, err
		}
		s := c.Host.(*job).Seals
		text, err := c.Str(output)
		if value, stands := meaning(s, subject); stands {
			s.encoded[text] = value
		}
		return output, err
	}
}
