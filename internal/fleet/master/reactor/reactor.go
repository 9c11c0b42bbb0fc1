// Package reactor starts jobs, runners and wheel functions when events fit the master's reactor setting.
package reactor

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// User is on whose behalf reactions run.
const User = "Reactor"

// The reactor's own events.
const (
	ErrorTag = "brine/reactor/error"
	LoopTag  = "brine/reactor/loop"
)

// repeatAfter is how long the same fault is not reported again.
const repeatAfter = time.Minute

// readyLimit is how long minions are kept waiting for the reactor.
const readyLimit = 3 * time.Second

// sweepAfter is how long a cluster's members have to take up the entries that they are configured with.
const sweepAfter = time.Minute

// A Host is what the reactor needs of its master. An error is a *Refusal if trying again would not help.
type Host interface {
	// Env returns what reactor files are rendered in. onJob, if set, is told of what their templates start.
	Env(ctx context.Context, onJob func(jid string)) (context.Context, fn.Env)
	// Send records a local reaction's job under its jid, and sends it.
	Send(ctx context.Context, a Attempt) error
	// Resend sends a recorded job to the minions that may never have had it.
	Resend(ctx context.Context, record *wire.JobRecord) error
	// Begin records the call of a runner or wheel function under its jid. The caller must then run it.
	Begin(ctx context.Context, a Attempt) (run func(context.Context) error, err error)
	// Runs returns the run of this member of the cluster, and those of the others that are alive. A lone master's is "".
	Runs() (own string, others []string)
}

// An Attempt is a reaction that has its jid.
type Attempt struct {
	Reaction
	JID   string
	OnJob func(jid string) // to be told of each job that it starts in turn
}

// A Refusal is why a reaction cannot be carried out.
type Refusal struct {
	Brief string // holds nothing of the event
	Cause error  // may; nil if Brief says it all
}

func (r *Refusal) Error() string {
	if r.Cause != nil {
		return r.Cause.Error()
	}
	return r.Brief
}

// A Reactor has a lane for each entry of its setting, which is a file or a glob of them.
type Reactor struct {
	config  *config.Reactor
	host    Host
	events  *events.Bus
	tracker *jobs.Tracker
	store   *store.Store
	log     *slog.Logger

	lanes   []*lane
	ready   chan struct{}
	loops   loops
	runners sync.WaitGroup

	mu       sync.Mutex
	reported recent[[2]string, time.Time]
}

// New returns a reactor that has yet to start.
func New(cfg *config.Reactor, host Host, bus *events.Bus, tracker *jobs.Tracker, s *store.Store, log *slog.Logger) *Reactor {
	r := &Reactor{config: cfg, host: host, events: bus, tracker: tracker, store: s, log: log, loops: loops{limit: cfg.LoopLimit}}
	r.ready = make(chan struct{})
	for _, rule := range cfg.Rules {
		for _, entry := range rule.Files {
			i := slices.IndexFunc(r.lanes, func(l *lane) bool { return l.entry == entry })
			if i < 0 {
				i = len(r.lanes)
				r.lanes = append(r.lanes, &lane{Reactor: r, entry: entry, rendering: make(chan struct{}, cfg.Workers), calling: make(chan struct{}, cfg.Workers)})
			}
			l := r.lanes[i]
			l.patterns, l.globs = append(l.patterns, rule.Tags), append(l.globs, glob.Compile(rule.Tags))
		}
	}
	return r
}

// Start reacts until ctx ends, and returns what waits for the reactor to stop after that.
func (r *Reactor) Start(ctx context.Context) (wait func()) {
	var running, unsettled sync.WaitGroup
	for _, l := range r.lanes {
		unsettled.Add(1)
		running.Go(func() { l.run(ctx, sync.OnceFunc(unsettled.Done)) })
	}
	running.Go(func() {
		unsettled.Wait()
		close(r.ready)
	})
	running.Go(func() { r.sweep(ctx) })
	running.Go(func() {
		for _, fault := range r.Missing(ctx) {
			r.log.Warn("a reactor file cannot be read for now", "file", fault.File, "cause", fault.Cause)
		}
	})
	return func() {
		running.Wait()
		r.runners.Wait()
	}
}

// AwaitReady returns when even an entry that is new will be given each further event. Minions are
// let in after it, so that their starts count. It does not wait long for a store that is failing.
func (r *Reactor) AwaitReady(ctx context.Context) {
	select {
	case <-r.ready:
	case <-time.After(readyLimit):
	case <-ctx.Done():
	}
}

// sweep forgets the entries that are no longer configured, so that one which comes back starts afresh.
func (r *Reactor) sweep(ctx context.Context) {
	if r.store.Reactor.Shared() {
		select {
		case <-time.After(sweepAfter):
		case <-ctx.Done():
			return
		}
	}
	ledgers, _ := store.Load[wire.ReactorLedger](r.store.Reactor) // What is left is bounded by reactor_max_age.
	_, others := r.host.Runs()
	for entry, book := range ledgers {
		if !slices.Contains(others, book.GetRun()) && !slices.ContainsFunc(r.lanes, func(l *lane) bool { return l.entry == entry }) {
			_ = r.store.Reactor.Delete(entry).Wait()
		}
	}
}

// Try returns what the reactor would do about an event. It starts nothing, but templates do run.
func (r *Reactor) Try(ctx context.Context, tag string, payload *data.Map) (all Plan) {
	ctx, env := r.host.Env(ctx, nil)
	for _, l := range r.lanes {
		if l.fits(tag) {
			p := plan(ctx, env, l.entry, tag, payload)
			all = Plan{append(all.Reactions, p.Reactions...), append(all.Faults, p.Faults...), append(all.Warnings, p.Warnings...)}
		}
	}
	return all
}

// Missing returns the entries that name no file.
func (r *Reactor) Missing(ctx context.Context) (faults []Fault) {
	for _, l := range r.lanes {
		_, env := r.host.Env(ctx, nil)
		sources, err := expand(ctx, env.Files(), l.entry)
		if err == nil && !sources[0].onDisk {
			_, err = env.Files().Stat(ctx, sources[0].saltenv, sources[0].path)
		}
		if err != nil && ctx.Err() == nil {
			faults = append(faults, faultOf(l.entry, err))
		}
	}
	return faults
}

func (r *Reactor) isNews(fault Fault) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := [2]string{fault.File, wire.Clip(fault.Cause, 200)}
	if at, _ := r.reported.get(key); time.Since(at) < repeatAfter {
		return false
	}
	r.reported.put(key, time.Now())
	return true
}
