package state

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// A Runner runs compiled states. Its settings, test among them, are the Env's options.
type Runner struct {
	Env      fn.Env
	Registry *Registry
	// Functions is the Registry's, with any custom states laid over them.
	Functions *fn.Registry
	Mock      bool // call no state function

	// After is told of each outcome before anything that depends on it runs. Its error fails the state.
	After func(context.Context, *Outcome) error
}

// A Report holds the outcomes of a run, in the order in which the states started.
type Report struct {
	Outcomes []*Outcome
	Failed   bool // as in Salt, also if there was nothing to run
}

// Data returns the report as Salt does: the outcomes by tag.
func (r Report) Data() *data.Map {
	all := data.NewMap(len(r.Outcomes))
	for _, o := range r.Outcomes {
		all.Set(o.Chunk.Tag(), o.Data())
	}
	return all
}

// A run is a Runner under way.
type run struct {
	Runner
	test   bool
	shared sync.Map

	tasks   []*task    // by the chunk's index; nil until it has started
	plans   []*Outcome // by the chunk's index: what a prereq was told
	started []*task
	halted  bool // by failhard, or because the context ended

	mu          sync.Mutex
	initialized map[string]bool // the custom modules whose mod_init is done with
}

// A task is a state that has started.
type task struct {
	outcome *Outcome
	done    chan struct{} // nil unless it runs in parallel
}

func (t *task) wait() *Outcome {
	if t.done != nil {
		<-t.done
	}
	return t.outcome
}

// Run runs the chunks that wanted picks, or with nil all of them, with those that they depend on.
// The chunks are as High.Compile returned them, or one that stands alone.
func (runner Runner) Run(ctx context.Context, chunks []*sls.Chunk, wanted func(*sls.Chunk) bool) Report {
	r := &run{
		Runner: runner, test: data.Truthy(runner.Env.Opts().Value("test")),
		tasks: make([]*task, len(chunks)), plans: make([]*Outcome, len(chunks)), initialized: map[string]bool{},
	}
	if r.test {
		defer account.DryRun()()
	}
	for _, c := range chunks {
		if wanted == nil || wanted(c) {
			r.visit(ctx, c)
		}
	}
	r.halted = false // As in Salt, what has changed is still reacted to.
	r.listen(ctx, chunks)

	report := Report{}
	for _, t := range r.started {
		report.Outcomes = append(report.Outcomes, t.wait())
	}
	report.Failed = len(report.Outcomes) == 0 || r.anyUnhandledFailure(chunks, report.Outcomes)
	return report
}

// visit starts a chunk, once, after all that it depends on.
func (r *run) visit(ctx context.Context, c *sls.Chunk) {
	if r.tasks[c.Index] != nil || r.stopped(ctx) {
		return
	}
	if refusal := r.refusal(c); refusal != nil {
		r.tasks[c.Index] = r.start(ctx, c, refusal, nil)
		return
	}
	r.prepare(ctx, c)
	for _, guard := range c.Guards() {
		r.visit(ctx, guard)
	}
	if r.stopped(ctx) {
		return
	}
	if plan := r.plans[c.Index]; plan != nil && plan.Verdict == Failed {
		r.tasks[c.Index] = r.start(ctx, c, &Outcome{Comment: plan.Comment, Warnings: plan.Warnings}, nil)
		return
	}
	skipped, triggered := r.judge(c, true)
	r.tasks[c.Index] = r.start(ctx, c, skipped, func() *Outcome {
		o := r.retrying(ctx, c, false, nil)
		if triggered && !o.changed() && !o.guarded && o.Verdict != Failed && r.reacts(ctx, c) {
			warnings := o.Warnings
			o = r.retrying(ctx, c, true, r.triggers(c))
			o.Warnings = slices.Compact(append(warnings, o.Warnings...))
		}
		return o
	})
}

func (r *run) stopped(ctx context.Context) bool { return r.halted || ctx.Err() != nil }

// prepare runs what a chunk needs before it can be planned, and plans the targets of its prereqs.
func (r *run) prepare(ctx context.Context, c *sls.Chunk) {
	c.Before(func(other *sls.Chunk, mustRun bool) {
		if mustRun {
			r.visit(ctx, other)
		} else if r.plans[other.Index] == nil {
			r.plans[other.Index] = r.plan(ctx, other)
		}
	})
}

// plan tells what a chunk would do if it ran now.
func (r *run) plan(ctx context.Context, c *sls.Chunk) *Outcome {
	if refusal := r.refusal(c); refusal != nil {
		return refusal
	}
	if r.prepare(ctx, c); r.stopped(ctx) {
		return nil
	}
	skipped, triggered := r.judge(c, false)
	if skipped != nil {
		return skipped
	}
	o := r.call(ctx, invocation{chunk: c, test: true, planning: true})
	if triggered && o.Verdict == Succeeded && !o.guarded && r.reacts(ctx, c) {
		o.Verdict = Pending
	}
	return o
}

// DisabledGrain lists the SLS files and state functions that are not to run, as globs.
const DisabledGrain = "state_runs_disabled"

// Disabled returns the globs of DisabledGrain.
func Disabled(env fn.Env) []string { return texts(env.Grains().Value(DisabledGrain)) }

// disabled returns the outcome of a chunk whose function is disabled, or nil.
func (r *run) disabled(c *sls.Chunk) *Outcome {
	function := c.Module + "." + c.Function
	for _, pattern := range Disabled(r.Env) {
		if glob.Match(pattern, function) {
			return failure(`The state function "%s" is currently disabled by "%s", to re-enable, run state.enable %[2]s.`, function, pattern)
		}
	}
	return nil
}

// refusal returns the outcome of a chunk that fails before anything that it needs is run, or nil.
func (r *run) refusal(c *sls.Chunk) *Outcome {
	if o := r.disabled(c); o != nil {
		return o
	}
	var missing strings.Builder
	kind := ""
	for _, need := range c.Needs {
		if need.Missing && need.Orders() {
			if need.Kind != kind {
				kind = need.Kind
				fmt.Fprintf(&missing, "%19s%s:\n", "", kind)
			}
			fmt.Fprintf(&missing, "%23s%s\n", "", need.Reference)
		}
	}
	if kind != "" {
		return failure("The following requisites were not found:\n%s", &missing)
	}
	return nil
}

// start records an outcome that is known, or else does the work that gives it.
func (r *run) start(ctx context.Context, c *sls.Chunk, known *Outcome, work func() *Outcome) *task {
	t, number := &task{}, len(r.started)
	r.started = append(r.started, t)
	finish := func() {
		start, o := time.Now(), known
		if o == nil {
			o = work()
		}
		if o.Chunk, o.parallel = c, t.done != nil; o.Name == "" {
			o.Name = c.Name
		}
		o.number, o.start, o.duration = number, start, time.Since(start)
		if r.After != nil {
			if err := r.After(ctx, o); err != nil {
				o.Verdict, o.Comment = Failed, o.Comment+"\n"+err.Error()
			}
		}
		t.outcome = o
	}
	if known == nil && data.Truthy(c.Low.Value("parallel")) {
		t.done = make(chan struct{})
		go func() {
			defer close(t.done)
			finish()
		}()
		return t
	}
	finish()
	r.heedFailhard(t.outcome)
	return t
}

func (r *run) heedFailhard(o *Outcome) {
	if o.Verdict != Failed || r.test {
		return
	}
	failhard, given := o.Chunk.Low.GetText("failhard")
	if !given {
		failhard = r.Env.Opts().Value("failhard")
	}
	r.halted = r.halted || data.Truthy(failhard)
}

// anyUnhandledFailure overlooks a failure if a state with onfail_stop: False dealt with it.
func (r *run) anyUnhandledFailure(chunks []*sls.Chunk, outcomes []*Outcome) bool {
	handled := map[*sls.Chunk]bool{}
	for _, c := range chunks {
		if t := r.tasks[c.Index]; c.Low.Value("onfail_stop") == false && t != nil && t.outcome.Verdict == Succeeded {
			for _, need := range c.Needs {
				for _, other := range need.Chunks {
					handled[other] = handled[other] || strings.HasPrefix(need.Kind, sls.Onfail)
				}
			}
		}
	}
	return slices.ContainsFunc(outcomes, func(o *Outcome) bool { return o.Verdict == Failed && !handled[o.Chunk] })
}
