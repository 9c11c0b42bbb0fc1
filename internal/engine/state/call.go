package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An invocation is one call of a chunk's function, or of its reaction.
type invocation struct {
	chunk    *sls.Chunk
	test     bool
	planning bool // for a prereq
	reaction bool
	triggers []string
}

// call checks a state's conditions, calls its function, and checks the result.
func (r *run) call(ctx context.Context, v invocation) *Outcome {
	low := v.chunk.Low
	f, err := r.function(ctx, v)
	if err != nil {
		return failure("%v", err)
	}
	args, warnings, err := r.arguments(f, v)
	if err != nil {
		return failure("%v", err)
	}
	saltenv := v.chunk.Saltenv
	if given := low.Value("saltenv"); given != nil && !data.Truthy(r.Env.Opts().Value("lock_saltenv")) {
		saltenv = data.Str(given)
	}
	ctx = context.WithValue(ctx, callKey{}, &Call{
		ID: v.chunk.ID, SLS: v.chunk.SLS, Saltenv: saltenv, Low: low, Triggers: v.triggers, shared: &r.shared, run: r, chunk: v.chunk,
	})
	if user := low.Value("runas"); data.Truthy(user) {
		ctx = process.WithUser(ctx, data.Str(user))
	}

	o, remarks, err := r.conditions(ctx, v.chunk)
	if err == nil && o == nil {
		o, err = r.perform(ctx, f, args, v)
	}
	if err != nil {
		o = failure("%v", err)
	}
	if low.Value("check_cmd") != nil && !f.Takes("check_cmd") && !v.planning && !r.Mock && err == nil {
		r.checkCmd(ctx, low.Value("check_cmd"), o)
	}
	o.Warnings = slices.Concat(warnings, remarks, o.Warnings)
	return o
}

func (r *run) perform(ctx context.Context, f *fn.Function, args *data.Map, v invocation) (o *Outcome, err error) {
	if r.Mock {
		return &Outcome{Verdict: Succeeded, Comment: "Not called, mocked"}, nil
	}
	if err := fillSlots(ctx, r.Env, args); err != nil {
		return nil, err
	}
	if f.Origin != nil {
		r.initialize(ctx, v.chunk)
	}
	work := func() { o = r.execute(ctx, f, args, v.test) }
	if given := v.chunk.Low.Value("umask"); given == nil || f.Takes("umask") {
		work()
	} else if mask, invalid := strconv.ParseUint(data.Str(given), 8, 9); invalid != nil {
		return nil, errors.New("Invalid umask: " + data.Str(given))
	} else if err := withUmask(int(mask), work); err != nil {
		return nil, err
	}
	if name := args.Value("name"); o.Name == "" && name != nil {
		o.Name = data.Str(name)
	}
	return o, nil
}

// execute gets a function's plan and, unless this is a test, applies it. A panic costs only this state.
func (r *run) execute(ctx context.Context, f *fn.Function, args *data.Map, test bool) (o *Outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			o = failure("%s crashed: %v", f.Name, cause)
		}
	}()
	env := r.Env
	if test != r.test && f.Origin != nil {
		env = testEnv{env}
	}
	value, err := f.Run(ctx, env, fn.Args{Keyword: args})
	plan, isPlan := value.(Plan)
	if result, ok := value.(fn.Result); ok && err == nil {
		if o, err = customOutcome(result.Value); err != nil {
			return failure("%s returned a malformed result: %v", f.Name, err)
		}
		return o
	}
	if isPlan && err == nil && test && plan.Preview != nil {
		plan, err = plan.Preview(ctx)
	}
	o = &Outcome{Verdict: Succeeded, Changes: plan.Changes, Comment: plan.Comment, Warnings: plan.Warnings}
	switch {
	case err != nil:
		o.Verdict, o.Comment = Failed, err.Error()
	case plan.Apply == nil:
	case test:
		o.Verdict = Pending
	default:
		var result Result
		if err := plan.Apply(ctx, &result); err != nil {
			o.Verdict, o.Changes, o.Comment = Failed, result.Changes, err.Error()
		} else {
			o.Changes, o.Comment = cmp.Or(result.Changes, plan.Changes), cmp.Or(result.Comment, plan.Done)
			if result.Pending {
				o.Verdict = Pending
			}
		}
		o.Warnings, o.extra = slices.Concat(o.Warnings, result.Warnings), result.Extra
	}
	return o
}

// A testEnv tells a custom state to change nothing, in a run that does.
type testEnv struct{ fn.Env }

func (e testEnv) Opts() *data.Map {
	opts := e.Env.Opts().Copy()
	opts.Set("test", true)
	return opts
}

func (r *run) function(ctx context.Context, v invocation) (*fn.Function, error) {
	c := v.chunk
	if c.Function == sls.NoFunction {
		return nil, fmt.Errorf("%s: no function declared in state '%s' of ID '%s'; write it as %[2]s.FUNCTION", c.Where(c.Module), c.Module, c.ID)
	}
	name := c.Module + "." + c.Function
	f, err := r.Functions.Lookup(ctx, r.Env, name)
	if err == nil && v.reaction {
		if f = r.reactionOf(ctx, f, c); f == nil {
			name, err = c.Module+".mod_watch", errors.New(name+" does not react to changes")
		}
	}
	if err != nil && c.SLS == "" {
		return nil, fmt.Errorf("Specified state '%s' was not found\nReason: %w", name, err) //nolint:staticcheck // Salt's words.
	} else if err != nil {
		return nil, fmt.Errorf("State '%s' was not found in SLS '%s'\nReason: %w", name, c.SLS, err) //nolint:staticcheck // Salt's words.
	}
	return f, nil
}

// reactionOf returns nil for a function that does not react to changes.
func (r *run) reactionOf(ctx context.Context, f *fn.Function, c *sls.Chunk) *fn.Function {
	registry, name := &r.Registry.reactions, f.Name
	if f.Origin != nil {
		registry, name = r.Functions, c.Module+".mod_watch"
	}
	if !registry.Provides(ctx, r.Env, name) {
		return nil
	}
	reaction, _ := registry.Lookup(ctx, r.Env, name)
	return reaction
}

func (r *run) reacts(ctx context.Context, c *sls.Chunk) bool {
	f, err := r.Functions.Lookup(ctx, r.Env, c.Module+"."+c.Function)
	return err == nil && r.reactionOf(ctx, f, c) != nil
}

// initialize calls a custom module's mod_init before each of its states, until it returns true.
func (r *run) initialize(ctx context.Context, c *sls.Chunk) {
	r.mu.Lock()
	done := r.initialized[c.Module]
	r.mu.Unlock()
	if name := c.Module + ".mod_init"; !done && r.Functions.Provides(ctx, r.Env, name) {
		result, err := r.Functions.Call(ctx, r.Env, name, fn.Args{Positional: []data.Value{c.Low}})
		if err != nil {
			r.Env.Notify(err.Error())
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.initialized[c.Module] = data.Truthy(result.Value)
	}
}

// Invoke runs one state function for a custom state, in the present run, and returns Salt's result map.
// It is a test if env's options say so.
func Invoke(ctx context.Context, env fn.Env, function string, args *data.Map) *data.Map {
	current := Current(ctx)
	r := current.run
	if r == nil {
		return failure("%s can be called only while states run", function).core(0)
	}
	c := sls.NewChunk(current.chunk.Origin, current.ID, function, args)
	o := r.call(ctx, invocation{chunk: c, test: r.test || data.Truthy(env.Opts().Value("test"))})
	o.Name = cmp.Or(o.Name, c.Name)
	return o.core(0)
}
