package runners

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/modules/mine"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerExecute(r *fn.Registry) {
	add(r, "salt.cmd", "Run an execution function on the master itself.", runOnMaster)
	add(r, "salt.execute", "Run an execution function on minions, and return their results.", execute)

	mine.RegisterGet(r)
	for _, name := range []string{"update", "send", "delete", "flush", "valid"} {
		add(r, "mine."+name, "Run mine."+name+" on the minions of a target.", func(ctx context.Context, e *Env, a forwardArgs) (data.Value, error) {
			if name == "update" && len(a.Args) > 0 { // Salt's has tgt_type here.
				a.TgtType, a.Args = data.Str(a.Args[0]), a.Args[1:]
			}
			return e.onMinions(ctx, anyTarget{a.Tgt, a.TgtType}, "mine."+name, fn.Args{Positional: a.Args, Keyword: a.Keyword}, 0)
		})
	}
}

type forwardArgs struct {
	Tgt     data.Value   `arg:"tgt,required" doc:"the minions to run it on"`
	Args    []data.Value `arg:"*args" doc:"for the function"`
	TgtType string       `arg:"tgt_type" alias:"expr_form" default:"glob" doc:"the kind of target"`
	Keyword *data.Map    `arg:"**kwargs" doc:"for the function"`
}

type cmdArgs struct {
	Fun     string       `arg:"fun,required" doc:"the function"`
	Args    []data.Value `arg:"*args" doc:"for the function"`
	Keyword *data.Map    `arg:"**kwargs" doc:"for the function"`
}

func runOnMaster(ctx context.Context, e *Env, a cmdArgs) (data.Value, error) {
	env := e.Master.ModuleEnv()
	result, err := env.Functions().Call(ctx, env, a.Fun, fn.Args{Positional: a.Args, Keyword: a.Keyword})
	for _, notice := range env.Notices() {
		e.Notify(notice)
	}
	return result, err
}

type executeArgs struct {
	Tgt     data.Value    `arg:"tgt,required" doc:"the minions to run it on"`
	Fun     string        `arg:"fun,required" doc:"the function"`
	Arg     []data.Value  `arg:"arg" doc:"its arguments by position"`
	Timeout time.Duration `arg:"timeout" doc:"seconds that a connected minion has to acknowledge"`
	TgtType string        `arg:"tgt_type" alias:"expr_form" default:"glob" doc:"the kind of target"`
	Kwarg   *data.Map     `arg:"kwarg,keyword" doc:"its arguments by name"`
}

func execute(ctx context.Context, e *Env, a executeArgs) (data.Value, error) {
	return e.onMinions(ctx, anyTarget{a.Tgt, a.TgtType}, a.Fun, fn.Args{Positional: a.Arg, Keyword: a.Kwarg}, a.Timeout)
}

// gather runs a call on a target's minions, and returns an outcome for each.
func (e *Env) gather(ctx context.Context, t anyTarget, call *wire.Call, timeout time.Duration) (*master.Resolution, []*wire.Outcome, error) {
	asker := master.AskerOf(ctx)
	asker.Timeout = e.timeout(ctx, timeout)
	r, err := e.resolve(master.WithAsker(ctx, asker), t)
	if err != nil {
		return nil, nil, err
	}
	_, outcomes, err := e.Master.Gather(ctx, r, call, asker.User, asker.Timeout)
	return r, outcomes, err
}

// onMinions returns the results by minion. It fails unless all returned and succeeded.
func (e *Env) onMinions(ctx context.Context, t anyTarget, function string, args fn.Args, timeout time.Duration) (data.Value, error) {
	call, err := wire.NewCall(function, args)
	if err != nil {
		return nil, err
	}
	_, outcomes, err := e.gather(ctx, t, call, timeout)
	if err == nil && len(outcomes) == 0 {
		err = errNoMatch
	}
	values, retcode := &data.Map{}, 0
	for _, outcome := range outcomes {
		if outcome.GetKind() == wire.Outcome_RETURNED {
			result := outcome.GetResult().Decode()
			values.Set(outcome.GetId(), result.Value)
			retcode = cmp.Or(retcode, result.Retcode)
		}
		for _, notice := range outcome.GetResult().GetNotices() {
			e.Notify(outcome.GetId() + ": " + notice)
		}
	}
	if e.noteAbsent(outcomes) {
		retcode = 1
	}
	return fn.Result{Value: values, Retcode: retcode}, err
}

// noteAbsent names the minions that did not return, and reports whether there are any.
func (e *Env) noteAbsent(outcomes []*wire.Outcome) bool {
	var absent []string
	for _, outcome := range outcomes {
		if outcome.GetKind() != wire.Outcome_RETURNED {
			absent = append(absent, fmt.Sprintf("%s (%s)", outcome.GetId(), outcome.GetKind().Label()))
		}
	}
	if len(absent) > 0 {
		e.Notify("no return from " + strings.Join(absent, ", "))
	}
	return len(absent) > 0
}
