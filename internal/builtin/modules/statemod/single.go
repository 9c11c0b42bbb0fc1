package statemod

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

type singleArgs struct {
	Function string `arg:"fun,required" doc:"the state function, such as pkg.installed"`
	Name     string `arg:"name,required" doc:"its name argument, and the state's ID"`
	scopeArgs
	Args *data.Map `arg:"**kwargs" doc:"its other arguments"`
}

func (m module) single(ctx context.Context, env fn.Env, a singleArgs) (data.Value, error) {
	if !strings.Contains(a.Function, ".") {
		return nil, fmt.Errorf("%q is not a state function; want one such as pkg.installed", a.Function)
	}
	return exclusively(ctx, env, a.scopeArgs, func(ctx context.Context, s *scope) (fn.Result, error) {
		f, err := m.functions(s).Lookup(ctx, s, a.Function)
		if err != nil {
			return fn.Result{}, sls.Faults{fmt.Sprintf("Specified state '%s' was not found", a.Function), err.Error()}
		}
		for key := range a.Args.All() {
			if name := data.Str(key); !f.Takes(name) && spelling.Within(name, []string{"test"}, 2) != "" {
				return fn.Result{}, fmt.Errorf("unknown argument %q; did you mean \"test\"?", name)
			}
		}
		origin := sls.Origin{Saltenv: s.saltenv(), File: &top.File{Name: "state.single"}}
		return m.run(ctx, s, a.scopeArgs, []*sls.Chunk{sls.NewChunk(origin, a.Name, a.Function, a.stateArgs(f))}, nil)
	})
}

// stateArgs adds the run's options that the state has as arguments too, such as force for file.copy.
func (a singleArgs) stateArgs(f *fn.Function) *data.Map {
	args := a.Args.Copy()
	for name, value := range data.MapOf("force", a.Force, "pillar", a.Pillar, "pillarenv", a.Pillarenv, "concurrent", a.Concurrent).All() {
		if data.Truthy(value) && f.Takes(data.Str(name)) && !args.Has(name) {
			args.Set(name, value)
		}
	}
	return args
}

type lowArgs struct {
	Data *data.Map `arg:"data,required" doc:"state, fun, name and the other arguments"`
	scopeArgs
}

func (m module) low(ctx context.Context, env fn.Env, a lowArgs) (data.Value, error) {
	if !a.Data.Has("state") || !a.Data.Has("fun") || !a.Data.Has("name") {
		return nil, errors.New("low data needs the keys state, fun and name")
	}
	function := data.Str(a.Data.Value("state")) + "." + data.Str(a.Data.Value("fun"))
	a.Terse = false
	value, err := m.single(ctx, env, singleArgs{function, data.Str(a.Data.Value("name")), a.scopeArgs, a.Data})
	result, _ := value.(fn.Result)
	if outcomes, _ := result.Value.(*data.Map); outcomes.Len() == 1 {
		_, result.Value = outcomes.Entry(0)
	}
	result.Outputter = ""
	return result, err
}
