package state

import (
	"errors"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// CheckArgument returns what a run would say of an argument's name. It gives the state the
// benefit of a template and a condition, with which more names have a meaning.
func (r *Registry) CheckArgument(f *fn.Function, name string) (warning string, err error) {
	low := data.MapOf("onlyif", true, name, true)
	if f.Takes("template") {
		low.Set("template", "jinja")
	}
	c := sls.NewChunk(sls.Origin{File: &top.File{}}, "", f.Name, low)
	_, warnings, err := (&run{Runner: Runner{Registry: r}}).arguments(f, invocation{chunk: c})
	if err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), c.Where()+": "))
	}
	return strings.Join(warnings, "; "), nil
}

// CheckValues reports a value that a chunk's function would refuse for its type, or one that is
// missing. It runs nothing, and the error quotes no value.
func CheckValues(f *fn.Function, c *sls.Chunk) error {
	args := data.NewMap(c.Low.Len())
	for key, value := range c.Low.All() {
		if name := data.Str(key); name != "state" && name != "fun" && f.Takes(name) {
			if hasSlot(value, 2) {
				return nil
			}
			args.Set(name, value)
		}
	}
	return f.Check(fn.Args{Keyword: args})
}
