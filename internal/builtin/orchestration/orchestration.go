// Package orchestration runs states on the master, where their steps send jobs to minions.
package orchestration

import (
	"context"
	"errors"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// RegisterRunners adds the runners that orchestrate.
func RegisterRunners(r *fn.Registry) {
	for _, name := range []string{"orchestrate", "orch", "sls"} {
		fn.Add(r, "state."+name, "Apply some SLS files on the master, as an orchestration.", orchestrate)
	}
	for _, name := range []string{"orchestrate_show_sls", "orch_show_sls"} {
		fn.Add(r, "state."+name, "Return the high data of an orchestration.", showSLS)
	}
	fn.Add(r, "state.orchestrate_single", "Apply one state function on the master, as an orchestration.", single)
	fn.Add(r, "state.orchestrate_high", "Apply high data on the master, as an orchestration.", high)
}

// A Run is an orchestration under way. Those that it starts in turn share it.
type Run struct {
	Master *master.Master
	Began  events.Position

	mu   sync.Mutex
	used map[[2]string]events.Position
}

type runKey struct{}

// Of returns the orchestration that ctx belongs to.
func Of(ctx context.Context) (*Run, error) {
	if run, ok := ctx.Value(runKey{}).(*Run); ok {
		return run, nil
	}
	return nil, errors.New("this state runs only in an orchestration; on the master, use salt-run state.orchestrate")
}

// Use reports whether an event may end a wait for some tags and an id. It may not if an earlier such
// wait has used it, or a second reboot would be taken for done because of the first.
func (r *Run) Use(tags, id string, at events.Position) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := [2]string{tags, id}
	if at <= r.used[key] {
		return false
	}
	r.used[key] = at
	return true
}

// call runs a function of the state module on the master, and returns its result under the master's id.
func call(ctx context.Context, env fn.Env, function string, args fn.Args) (fn.Result, error) {
	caller := master.EnvOf(env)
	if caller == nil {
		return fn.Result{}, errors.New("an orchestration runs only on a master")
	}
	if _, err := Of(ctx); err != nil {
		now, err := caller.Master.Events.Position()
		if err != nil {
			return fn.Result{}, err
		}
		ctx = context.WithValue(ctx, runKey{}, &Run{Master: caller.Master, Began: now, used: map[[2]string]events.Position{}})
	}
	own := caller.Own()
	args.Keyword.Set("concurrent", true) // Orchestrations do not exclude each other.
	result, err := own.Functions().Call(ctx, own, function, args)
	result.Value, result.Retcode = data.MapOf(own.Opts().Value("id"), result.Value), min(result.Retcode, 1)
	return result, err
}

type slsArgs struct {
	Mods      data.Value `arg:"mods,required" doc:"SLS names or globs, with commas"`
	Saltenv   data.Value `arg:"saltenv" default:"base" doc:"the environment of the SLS files"`
	Test      data.Value `arg:"test" doc:"change nothing, and report what would change"`
	Exclude   data.Value `arg:"exclude" doc:"SLS files to leave out, with commas; or a list of {sls: name} and {id: name}"`
	Pillar    data.Value `arg:"pillar" doc:"a map to lay over the master's pillar"`
	Pillarenv data.Value `arg:"pillarenv" doc:"the environment of the pillar"`
	PillarEnc data.Value `arg:"pillar_enc" doc:"gpg, if pillar is encrypted"`
	JID       data.Value `arg:"orchestration_jid" doc:"ignored: the master gives every jid"`
}

func orchestrate(ctx context.Context, env fn.Env, a slsArgs) (data.Value, error) {
	result, err := call(ctx, env, "state.sls", fn.Args{Keyword: data.MapOf(
		"mods", a.Mods, "saltenv", a.Saltenv, "test", a.Test, "exclude", a.Exclude, "pillar", a.Pillar, "pillarenv", a.Pillarenv, "pillar_enc", a.PillarEnc)})
	result.Value = data.MapOf("data", result.Value, "outputter", "highstate", "retcode", result.Retcode)
	return result, err
}

type commonArgs struct {
	Test   data.Value `arg:"test" doc:"change nothing, and report what would change"`
	Queue  data.Value `arg:"queue" doc:"wait for this master's other orchestrations"`
	Pillar data.Value `arg:"pillar" doc:"a map to lay over the master's pillar"`
}

func (a commonArgs) with(rest *data.Map, positional ...data.Value) fn.Args {
	keyword := data.MapOf("test", a.Test, "queue", a.Queue, "pillar", a.Pillar)
	keyword.Update(rest)
	return fn.Args{Positional: positional, Keyword: keyword}
}

type showArgs struct {
	Mods    data.Value `arg:"mods,required" doc:"SLS names or globs, with commas"`
	Saltenv data.Value `arg:"saltenv" default:"base" doc:"the environment of the SLS files"`
	commonArgs
	Pillarenv data.Value `arg:"pillarenv" doc:"the environment of the pillar"`
	PillarEnc data.Value `arg:"pillar_enc" doc:"gpg, if pillar is encrypted"`
}

func showSLS(ctx context.Context, env fn.Env, a showArgs) (data.Value, error) {
	return call(ctx, env, "state.show_sls", a.with(data.MapOf("saltenv", a.Saltenv, "pillarenv", a.Pillarenv, "pillar_enc", a.PillarEnc), a.Mods))
}

type singleArgs struct {
	Function string `arg:"fun,required" doc:"the state function, such as salt.function"`
	Name     string `arg:"name,required" doc:"its name argument, and the state's ID"`
	commonArgs
	Rest *data.Map `arg:"**kwargs" doc:"its other arguments"`
}

func single(ctx context.Context, env fn.Env, a singleArgs) (data.Value, error) {
	return call(ctx, env, "state.single", a.with(a.Rest, a.Function, a.Name))
}

type highArgs struct {
	Data *data.Map `arg:"data,required" doc:"IDs and their states, as an SLS file has them"`
	commonArgs
	Rest *data.Map `arg:"**kwargs" doc:"as for state.high"`
}

func high(ctx context.Context, env fn.Env, a highArgs) (data.Value, error) {
	return call(ctx, env, "state.high", a.with(a.Rest, a.Data))
}
