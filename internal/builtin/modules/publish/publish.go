// Package publish is the publish module: one minion's calls on others, and on the master.
package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Register adds the publish functions, and saltutil.runner, which is publish.runner with typed arguments.
func Register(r *fn.Registry) {
	fn.Add(r, "publish.publish", "Run a function on other minions, as the master's peer setting allows.", publisher(false))
	fn.Add(r, "publish.full_data", "Like publish.publish, with each minion's retcode and the jid.", publisher(true))
	fn.Add(r, "publish.runner", "Call a runner, as the master's peer_run setting allows.", runner)
	fn.Add(r, "saltutil.runner", "Call a runner: from pillar freely, and from a minion as peer_run allows.", typedRunner)
}

// arguments reads arg as Salt does: one argument or a list, where text such as name=value is a keyword.
func arguments(arg data.Value) fn.Args {
	if text, ok := arg.(string); ok {
		arg = yaml.Argument(text)
	}
	items, isList := data.Items(arg)
	if !isList && arg != nil {
		items = []data.Value{arg}
	}
	args := fn.Args{Keyword: &data.Map{}}
	for _, item := range items {
		var parsed fn.Args
		if text, ok := item.(string); ok {
			parsed = fn.ParseWords([]string{text}, nil)
		} else {
			parsed = fn.ParseItems([]data.Value{item})
		}
		args.Positional = append(args.Positional, parsed.Positional...)
		args.Keyword.Update(parsed.Keyword)
	}
	return args
}

type publishArgs struct {
	Tgt      data.Value    `arg:"tgt,required" doc:"the minions to run it on"`
	Fun      string        `arg:"fun,required" doc:"the function"`
	Arg      data.Value    `arg:"arg" doc:"its argument, or a list of them"`
	TgtType  string        `arg:"tgt_type" alias:"expr_form" default:"glob" doc:"the kind of target"`
	Returner string        `arg:"returner" doc:"must be empty: there are no returners"`
	Timeout  time.Duration `arg:"timeout" default:"5" doc:"seconds to wait for minions that are still running"`
	Strict   bool          `arg:"strict,keyword" doc:"fail unless every minion that may match has returned"`
}

func publisher(full bool) func(context.Context, fn.Env, publishArgs) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, a publishArgs) (data.Value, error) {
		if a.Returner != "" {
			return nil, errors.New("there are no returners; every return is stored on the master")
		}
		spec, err := target.SpecOf(a.Tgt, a.TgtType, "")
		if err != nil {
			return nil, err
		}
		answer, err := env.Fleet().Publish(ctx, fn.PeerCall{Target: spec, Function: a.Fun, Args: arguments(a.Arg), Timeout: a.Timeout})
		if err != nil {
			return nil, err
		}
		for _, gap := range gaps(answer) {
			if a.Strict {
				return nil, errors.New(gap)
			}
			env.Notify("publish: " + gap)
		}
		returns := &data.Map{}
		for _, id := range slices.Sorted(maps.Keys(answer.Returned)) {
			if result := answer.Returned[id]; full {
				returns.Set(id, data.MapOf("ret", result.Value, "retcode", result.Retcode, "jid", answer.JID))
			} else {
				returns.Set(id, result.Value)
			}
		}
		return returns, nil
	}
}

// gaps accounts for the minions that are not in the value.
func gaps(answer fn.PeerAnswer) (notices []string) {
	if len(answer.Unknown) > 0 {
		notices = append(notices, target.UnknownNotice(answer.Unknown))
	}
	var missing []string
	for _, id := range slices.Sorted(maps.Keys(answer.Missing)) {
		missing = append(missing, fmt.Sprintf("%s (%s)", id, answer.Missing[id]))
	}
	if len(missing) > 0 {
		notices = append(notices, "job "+answer.JID+" has no return from "+strings.Join(missing, ", "))
	}
	return notices
}

type runnerArgs struct {
	Fun     string        `arg:"fun,required" doc:"the runner"`
	Arg     data.Value    `arg:"arg" doc:"its argument, or a list of them"`
	Timeout time.Duration `arg:"timeout" default:"5" doc:"seconds that minions have to answer the runner"`
}

func runner(ctx context.Context, env fn.Env, a runnerArgs) (data.Value, error) {
	return callRunner(ctx, env, a.Fun, arguments(a.Arg), a.Timeout)
}

func callRunner(ctx context.Context, env fn.Env, name string, args fn.Args, timeout time.Duration) (data.Value, error) {
	result, notices, err := env.Fleet().Runner(ctx, name, args, timeout)
	for _, notice := range notices {
		env.Notify(notice)
	}
	return result, err
}

type typedRunnerArgs struct {
	Name       string       `arg:"name,required" doc:"the runner"`
	Arg        []data.Value `arg:"arg" doc:"its arguments by position"`
	Kwarg      *data.Map    `arg:"kwarg" doc:"its arguments by name"`
	FullReturn bool         `arg:"full_return" doc:"return a map with the value and whether it succeeded"`
	Saltenv    string       `arg:"saltenv" default:"base" doc:"ignored: pass it in kwarg"`
	More       *data.Map    `arg:"**kwargs" doc:"more arguments by name"`
}

func typedRunner(ctx context.Context, env fn.Env, a typedRunnerArgs) (data.Value, error) {
	args := fn.Args{Positional: a.Arg, Keyword: a.Kwarg.Copy()}
	args.Keyword.Update(a.More)
	value, err := callRunner(ctx, env, a.Name, args, 0)
	if result, ok := value.(fn.Result); ok && a.FullReturn {
		value = data.MapOf("fun", "runner."+a.Name, "return", result.Value, "success", result.Retcode == 0)
	}
	return value, err
}
