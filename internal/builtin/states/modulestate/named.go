package modulestate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// runNamed plans the older syntax, in which name is the function and the other keys are its arguments.
func runNamed(ctx context.Context, env fn.Env, a runArgs) (state.Plan, error) {
	f, err := env.Functions().Lookup(ctx, env, a.Name)
	if err != nil {
		return state.Plan{}, fmt.Errorf("Module function %s is not available%s", a.Name, hint(err))
	}
	args, unused, misfit := namedArguments(f, a.Rest)
	plan := state.Plan{Comment: fmt.Sprintf("Module function %s is set to execute", a.Name)}
	if len(unused) > 0 {
		plan.Warnings = []string{fmt.Sprintf("%s was not given these, since it has no such arguments: %s", a.Name, strings.Join(unused, ", "))}
	}
	plan.Apply = func(ctx context.Context, r *state.Result) error {
		if misfit != nil {
			return misfit
		}
		result, err := env.Functions().CallNested(ctx, env, a.Name, args)
		if err != nil {
			return fmt.Errorf("Module function %s threw an exception. Exception: %w", a.Name, err)
		}
		r.Changes, r.Comment = data.MapOf("ret", result.Value), fmt.Sprintf("Module function %s executed", a.Name)
		if reportsFailure(result.Value) {
			return errors.New(r.Comment)
		}
		return nil
	}
	return plan, nil
}

func hint(err error) string {
	unknown, ok := errors.AsType[*fn.UnknownFunctionError](err)
	switch {
	case ok && unknown.Reason != nil:
		return ": " + unknown.Reason.Error()
	case ok && unknown.Nearest != "":
		return fmt.Sprintf(". Did you mean '%s'?", unknown.Nearest)
	}
	return ""
}

// spelled returns the key for an argument, which has a prefix if the state itself uses the name.
func spelled(argument string) string {
	switch argument {
	case "name", "names", "fun", "state", "saltenv":
		return "m_" + argument
	}
	return argument
}

// namedArguments picks those of f out of given. Only the map under kwargs reaches its **kwargs.
func namedArguments(f *fn.Function, given *data.Map) (args fn.Args, unused []string, err error) {
	starArgs, starKeywords := f.Variadic()
	args.Keyword = &data.Map{}
	var rest []data.Value
	for k, value := range given.All() {
		key := data.Str(k)
		name := key
		if bare := strings.TrimPrefix(key, "m_"); spelled(bare) == key {
			name = bare
		}
		i := slices.IndexFunc(f.Params(), func(p fn.Param) bool { return p.Is(name) })
		switch {
		case i >= 0:
			args.Keyword.Set(f.Params()[i].Name, value)
		case name == starArgs.Name:
			var isList bool
			if rest, isList = data.Items(value); !isList {
				return args, nil, fmt.Errorf("'%s' must be a list.", key)
			}
		case name == starKeywords.Name || name == "kwargs":
			named, isMap := value.(*data.Map)
			if !isMap {
				return args, nil, fmt.Errorf("'%s' must be a dict.", key)
			}
			args.Keyword.Update(named)
		default:
			unused = append(unused, key)
		}
	}

	var missing []string
	for _, p := range f.Params() {
		value, found := args.Keyword.Get(p.Name)
		if !found {
			value = p.Default
			if p.Required {
				missing = append(missing, spelled(p.Name))
			}
		}
		if len(rest) > 0 && !p.KeywordOnly { // All that comes before *args has to go by position too.
			args.Positional = append(args.Positional, value)
			args.Keyword.Delete(p.Name)
		}
	}
	if len(missing) > 0 {
		return args, unused, fmt.Errorf("The following arguments are missing: %s", strings.Join(missing, " "))
	}
	args.Positional = append(args.Positional, rest...)
	return args, unused, nil
}

// reportsFailure looks for False, a retcode other than 0, or a result of False at any depth.
func reportsFailure(value data.Value) bool {
	if value == false || hasFailingRetcode(value) {
		return true
	}
	m, _ := value.(*data.Map)
	return m.Value("result") != true && holdsFalseResult(m)
}

func holdsFalseResult(m *data.Map) bool {
	for key, value := range m.All() {
		if inner, ok := value.(*data.Map); (ok && holdsFalseResult(inner)) || (key == "result" && value == false) {
			return true
		}
	}
	return false
}
