// Package state runs compiled states.
//
// A state function only looks, and returns a Plan. It never sees test=True: the runner reports the
// plan and, in a real run, calls Apply. A prereq reads the same plan.
package state

import (
	"context"
	"reflect"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Plan is what a state function would do. Without Apply, there is nothing to do.
// A function that returns an error has failed, in test mode too; the error's text is the comment.
type Plan struct {
	Changes  *data.Map // what Apply would change
	Comment  string    // what is already so or, with Apply, what would be done
	Done     string    // the comment once Apply has succeeded, unless it sets its own
	Warnings []string

	// Apply makes the change. It may add what only running reveals, such as a command's output.
	// After an error, only the changes that it has put in the Result are reported.
	Apply func(context.Context, *Result) error

	// Preview is for the rare state that can say more without acting: a command with a test_name, or
	// packages by lists that Apply would refresh first. Test mode and prereq report what it returns instead.
	Preview func(context.Context) (Plan, error)
}

// A Result is what Apply has to say. It starts empty.
type Result struct {
	Changes  *data.Map // nil for those of the plan
	Comment  string    // empty for the plan's Done
	Warnings []string

	Pending bool      // it was told to run something else in test mode, and that has changes to make
	Extra   *data.Map // further keys of the state's result
}

// Blocked returns the plan of a state that needs something that an earlier state may yet supply,
// such as a user. Test mode reports it as pending, and a real run fails with cause.
func Blocked(changes *data.Map, comment string, cause error) Plan {
	return Plan{Changes: changes, Comment: comment, Apply: func(context.Context, *Result) error { return cause }}
}

// A Call tells a state function which state it is serving.
type Call struct {
	ID, SLS, Saltenv string
	// Low holds all that the state was given. Its requisites include those that other states gave it with _in.
	Low *data.Map
	// Triggers holds "module: id" for each state under watch that changed. It is set only for a reaction.
	Triggers []string

	shared *sync.Map
	run    *run
	chunk  *sls.Chunk
}

// Required returns the low data of the states that this one requires or watches.
func (c Call) Required() (lows []*data.Map) {
	if c.chunk == nil {
		return nil
	}
	for _, need := range c.chunk.Needs {
		if need.Kind == sls.Require || need.Kind == sls.Watch {
			for _, other := range need.Chunks {
				lows = append(lows, other.Low)
			}
		}
	}
	return lows
}

type callKey struct{}

// Current returns the state that ctx belongs to. Outside a run, it is an empty one in base.
func Current(ctx context.Context) Call {
	if c, ok := ctx.Value(callKey{}).(*Call); ok {
		return *c
	}
	return Call{Saltenv: "base", shared: &sync.Map{}}
}

// Shared returns the one T of the present run, which starts as its zero value. States may run in
// parallel, so T must guard itself.
func Shared[T any](ctx context.Context) *T {
	shared, key := Current(ctx).shared, reflect.TypeFor[T]()
	value, found := shared.Load(key)
	if !found {
		value, _ = shared.LoadOrStore(key, new(T))
	}
	return value.(*T)
}
