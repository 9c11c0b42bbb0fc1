package filestate

import (
	"context"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type accumulatedArgs struct {
	Name     string     `arg:"name,required" doc:"the accumulator's key in the template variable accumulator"`
	Filename string     `arg:"filename,required" doc:"the name of the file state that uses it, which require_in or watch_in must also name"`
	Text     data.Value `arg:"text,required" doc:"what to add, or a list of it"`
}

// accumulated does its work as it looks, since a test of the later state needs it too.
func accumulated(ctx context.Context, _ fn.Env, a accumulatedArgs) (state.Plan, error) {
	if a.Text == nil {
		return fail("No text supplied for accumulator")
	}
	call, more := state.Current(ctx), filesource.Accumulator{Name: a.Name}
	for _, requisite := range []string{"require_in", "watch_in"} {
		targets, _ := data.Items(call.Low.Value(requisite))
		for _, target := range targets {
			if byModule, isMap := target.(*data.Map); isMap {
				target = byModule.Value("file")
			}
			if target != nil {
				more.For = append(more.For, data.Str(target))
			}
		}
	}
	if more.For == nil {
		return fail("Orphaned accumulator %s in %s:%s", a.Name, call.SLS, call.ID)
	}
	var isList bool
	if more.Chunks, isList = data.Items(a.Text); !isList {
		more.Chunks = []data.Value{a.Text}
	}
	if !filesource.Accumulate(ctx, a.Filename, more) {
		return state.Plan{}, nil
	}
	return fine("Accumulator %s for file %s was charged by text", a.Name, a.Filename)
}
