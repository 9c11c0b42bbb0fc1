package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// globals are the arguments, other than requisites, that any state may have.
var globals = []string{
	"state", "fun", "order", "onlyif", "unless", "creates", "check_cmd", "cmd_opts_exclude", "retry", "failhard", "onfail_stop",
	"parallel", "runas", "runas_password", "umask", "saltenv", "reload_modules", "force_reload_modules", "reload_grains",
	"reload_pillar", "fire_event", "aggregate",
}

// IsGlobal reports whether any state may have an argument.
func IsGlobal(name string) bool {
	return slices.Contains(globals, name) || sls.TiesStates(name) || strings.HasPrefix(name, "__")
}

// arguments picks from a chunk's low data what its function is given.
func (r *run) arguments(f *fn.Function, v invocation) (args *data.Map, warnings []string, err error) {
	c, name := v.chunk, v.chunk.Module+"."+v.chunk.Function
	_, keyword := f.Variadic()
	traits := r.Registry.Traits(name)
	if f.Origin != nil {
		traits = Traits{Strict: true}
	}
	args = data.NewMap(c.Low.Len())
	for key, value := range c.Low.All() {
		switch argument := data.Str(key); {
		case argument == "state" || argument == "fun":
		case f.Takes(argument):
			args.Set(argument, value)
		case IsGlobal(argument) || (f.Origin == nil && !hostos.Windows && strings.HasPrefix(argument, "win_")):
		case slices.Contains(traits.Lacks, argument) || (f.Origin == nil && (argument == "provider" || argument == "beacon" || strings.HasPrefix(argument, "win_"))):
			if value != nil {
				return nil, nil, fmt.Errorf("%s: Brine does not have the argument '%s' of %s, which Salt acts on", c.Where(argument), argument, name)
			}
		case keyword.Name != "":
			args.Set(argument, value)
			if warning := doubt(f, c, argument); warning != "" && f.Origin == nil {
				warnings = append(warnings, warning)
			}
		case v.reaction || (shapesConditions(argument) && hasConditions(c.Low) && !traits.Strict):
		case traits.Strict:
			return nil, nil, fmt.Errorf("'%s' is an invalid keyword argument for '%s'%s", argument, name, suggestion(f, argument))
		default:
			warnings = append(warnings, ignored(f, argument))
		}
	}
	if v.reaction && f.Origin != nil && (keyword.Name != "" || f.Takes("sfun")) {
		args.Set("sfun", c.Function)
	}
	return args, warnings, nil
}

func ignored(f *fn.Function, argument string) string {
	return fmt.Sprintf("'%s' is not an argument of %s, and was ignored%s", argument, f.Name, suggestion(f, argument))
}

// doubt warns of an argument that goes to a function's **kwargs, if it is most likely a slip.
// Where the function takes a template, those are its variables.
func doubt(f *fn.Function, c *sls.Chunk, argument string) string {
	switch meant := suggestion(f, argument); {
	case shapesConditions(argument) && hasConditions(c.Low):
	case f.Takes("template") && !data.Truthy(c.Low.Value("template")):
		return ignored(f, argument)
	case f.Takes("template") && meant != "":
		return fmt.Sprintf("'%s' is not an argument of %s, and was given to the template%s", argument, f.Name, meant)
	case len(argument) > 4 && spelling.Within(argument, commonGlobals(), 1) != "":
		return fmt.Sprintf("'%s' is not an argument that all states have%s", argument, meant)
	}
	return ""
}

func commonGlobals() []string {
	return strings.Fields(`require require_in watch watch_in onchanges onchanges_in onfail onfail_in prereq prereq_in listen listen_in
		onlyif unless creates check_cmd retry failhard parallel runas order`)
}

func suggestion(f *fn.Function, argument string) string {
	known := commonGlobals()
	for _, p := range f.Params() {
		known = append(known, p.Name)
	}
	if meant := spelling.Nearest(argument, known); meant != "" {
		return fmt.Sprintf("; did you mean '%s'?", meant)
	}
	return ""
}
