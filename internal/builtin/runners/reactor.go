package runners

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerReactor(r *fn.Registry) {
	add(r, "reactor.list", "List the reactor's patterns of tags, each with its files.", listReactors)
	add(r, "reactor.test", "Show the reactions that an event would have. The files are rendered, and no reaction is started.", testReactor)
}

type listReactorsArgs struct {
	Saltenv string     `arg:"saltenv" default:"base" doc:"ignored: each file names its own"`
	Test    data.Value `arg:"test" doc:"ignored: it only reads"`
}

func listReactors(ctx context.Context, e *Env, _ listReactorsArgs) (data.Value, error) {
	rules := &data.List{}
	for _, rule := range e.Master.Config.Rules {
		rules.Items = append(rules.Items, data.MapOf(rule.Tags, data.ListOf(rule.Files...)))
	}
	for _, fault := range e.Master.Reactor.Missing(ctx) {
		e.Notify(fault.File + ": " + fault.String())
	}
	return rules, nil
}

type testReactorArgs struct {
	Tag  string    `arg:"tag,required" doc:"the event's tag"`
	Data *data.Map `arg:"data" doc:"its payload, as state.event shows it"`
}

func testReactor(ctx context.Context, e *Env, a testReactorArgs) (data.Value, error) {
	plan, shown := e.Master.Reactor.Try(ctx, a.Tag, a.Data.Copy()), &data.List{}
	for _, r := range plan.Reactions {
		each := data.MapOf("file", r.File, "id", r.ID, "fun", r.Kind+"."+r.Function, "arg", &data.List{Items: r.Args.Positional}, "kwarg", r.Args.Keyword)
		if target := r.Request.GetTarget(); target != nil {
			each.Update(data.MapOf("tgt", target.GetExpr(), "tgt_type", target.GetType()))
		}
		shown.Items = append(shown.Items, each)
	}
	for _, fault := range append(plan.Warnings, plan.Faults...) {
		e.Notify(fault.File + ": " + fault.String())
	}
	return fn.Result{Value: shown, Retcode: min(len(plan.Faults), 1)}, nil
}
