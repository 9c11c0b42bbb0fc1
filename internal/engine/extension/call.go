package extension

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxNesting bounds the processes that wait for one another on behalf of one call.
const maxNesting = 8

// maxRunning bounds the processes of one extension whose calls do not wait their turn.
const maxRunning = 100

// A call is one request to an extension: to run a function or a script, or to describe all that it has.
type call struct {
	origin
	host     *Host
	env      fn.Env
	describe bool
	args     fn.Args
	script   *fn.Script // what to run instead of a function; nil for that
	pillar   *data.Map  // what it sees instead of the Env's; nil for that

	readEnv bool // set once it has asked for anything
}

// A limit is the time that a call may take, and the key that sets it. The zero limit is none.
type limit struct {
	time time.Duration
	key  string
}

// A chain tells, in a context, which calls are waiting for the present one.
type chain struct {
	depth   int
	loading []*extension
	turn    chan struct{} // what the nearest of them lends to one call at a time; nil if there is none
}

type chainKey struct{}

func chainOf(ctx context.Context) chain {
	c, _ := ctx.Value(chainKey{}).(chain)
	return c
}

// run makes the call in a process of its own. An error is an *Error.
func (c *call) run(ctx context.Context, l limit) (fn.Result, error) {
	above := chainOf(ctx)
	if above.depth >= maxNesting {
		return fn.Result{}, c.broke(fmt.Errorf("calls are nested more than %d deep", maxNesting))
	}
	below := chain{above.depth + 1, above.loading, make(chan struct{}, 1)}
	if c.describe {
		below.loading = append(slices.Clip(above.loading), c.extension)
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, chainKey{}, below))
	defer cancel(nil)
	defer context.AfterFunc(c.host.alive, func() { cancel(errClosed) })()

	leave, err := c.admit(ctx, above)
	if err != nil {
		return fn.Result{}, c.broke(err)
	}
	defer leave()
	if l.time > 0 {
		defer time.AfterFunc(l.time, func() { cancel(fmt.Errorf("timed out after %v (%s)", l.time, l.key)) }).Stop()
	}

	run := c.runExecutable
	if c.python {
		run = c.runPython
	}
	result, err := run(ctx)
	if _, named := errors.AsType[*Error](err); err != nil && !named {
		err = c.broke(err)
	}
	return result, err
}

// admit bounds the calls of one extension. Those for pillar come in thousands, and wait their turn.
// Any other starts at once or fails, since what it would wait for may have hung.
func (c *call) admit(ctx context.Context, above chain) (leave func(), err error) {
	if forPillar := c.kind == pillars || ((c.kind == modules || c.script != nil) && c.host.servesMany()); !forPillar {
		if most := max(maxRunning, c.host.cfg.ExtensionWorkers); c.running.Add(1) > int64(most) {
			c.running.Add(-1)
			return nil, fmt.Errorf("%d calls of it are still running; end those that hang, or raise extension_workers above that", most)
		}
		return func() { c.running.Add(-1) }, nil
	}
	// A nested call may use its caller's turn, since the others may all be waiting for it.
	select {
	case c.turns <- struct{}{}:
		return func() { <-c.turns }, nil
	case above.turn <- struct{}{}:
		return func() { <-above.turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *call) seenPillar(ctx context.Context) (*data.Map, error) {
	if c.pillar != nil {
		return c.pillar, nil
	}
	return c.env.Pillar(ctx)
}
