// Package minion is the agent on each machine: the daemon that runs a master's jobs, and salt-call.
package minion

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion/journal"
	"github.com/brine-fleet/brine/internal/fleet/uplink"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// stopTimeout is how long cancelled jobs get to end when the agent stops.
const stopTimeout = 5 * time.Second

// An Agent holds sessions with a minion's masters, and runs their jobs.
type Agent struct {
	*host
	journal  *journal.Journal
	routes   *switchboard
	process  uint64 // tells this start of the minion from any other
	stopping atomic.Bool
	jobs     sync.WaitGroup
	running  jobTable
	leaving  exit
	pacer    *pacer
}

// NewAgent returns an agent that is not yet connected.
func NewAgent(ctx context.Context, p Parts, identity *link.Identity, j *journal.Journal, log *slog.Logger) (*Agent, error) {
	h, problems, err := newHost(ctx, p, log)
	if err != nil {
		return nil, err
	}
	a := &Agent{host: h, journal: j}
	a.bus, a.process = &localBus{}, rand.Uint64()|1
	a.pacer = newPacer(p.Pace)
	a.logProblems(problems, nil)
	a.routes = newSwitchboard(a, identity)
	return a, nil
}

// logProblems reports what went wrong in a collection of grains that no one asked for.
func (a *Agent) logProblems(problems []string, err error) {
	for _, problem := range problems {
		a.log.Error("an extension gave no grains", "error", problem)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		a.log.Error("cannot refresh the grains", "error", err)
	}
}

func newDialer(cfg *config.Minion, identity *link.Identity, address string) *link.Dialer {
	return uplink.NewDialer(cfg, identity, address, stateDir(cfg))
}

func (h *host) enrolRequest() *wire.EnrolRequest {
	request := &wire.EnrolRequest{Offer: true, AutosignGrains: map[string]string{}}
	for _, name := range h.cfg.AutosignGrains {
		if value, ok := h.grains.current().values.GetText(name); ok {
			request.AutosignGrains[name] = wire.Text(data.Str(value))
		}
	}
	return request
}

// Run serves the masters until ctx ends or every one has rejected the key. It then ends the jobs
// that are running, which will be reported as cut short.
func (a *Agent) Run(ctx context.Context) error {
	defer a.close()
	ctx, cancel := context.WithCancel(ctx)
	a.routines.start(ctx, a)
	err := a.stayConnected(ctx)
	a.stopping.Store(true)
	cancel()
	a.routines.stop()

	ended := make(chan struct{})
	go func() {
		a.jobs.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(stopTimeout):
		a.log.Warn("stopping with jobs that did not end")
	}
	return err
}

func (a *Agent) stayConnected(ctx context.Context) error {
	routes := a.routes.line // Its order changes only by replacing it, and only once a route runs.
	if len(routes) == 0 {
		<-ctx.Done()
		return nil
	}
	failures := atOnce(routes, func(r *route) error {
		r.dialer.Direct = true
		u := uplink.Uplink{Dialer: r.dialer, Config: a.cfg, Log: r.log, Request: a.enrolRequest, Serve: r.serve, Eager: r.hasNews, Turns: r}
		err := u.Run(ctx)
		if err != nil && len(routes) > 1 {
			r.log.Error("giving up on one master", "cause", err)
		}
		return err
	})
	if slices.Contains(failures, nil) {
		return nil
	}
	return failures[0]
}

// atOnce runs work for all the items together, and returns its errors in their order.
func atOnce[T any](items []T, work func(T) error) []error {
	failures := make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		if i < len(items)-1 {
			all.Go(func() { failures[i] = work(item) })
		} else {
			failures[i] = work(item)
		}
	}
	all.Wait()
	return failures
}

// askOthers is for passing a change on to a master that did not ask for it. One that hangs must
// not hold up the others' jobs.
func askOthers(ctx context.Context, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, link.ConnectTimeout, errNoAnswer)
	defer cancel()
	err := ask(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// publishGrains waits for sender, which may be nil, for as long as its session lasts.
func (a *Agent) publishGrains(ctx context.Context, sender *master) (warnings []string) {
	masters := a.routes.inUse()
	for i, err := range atOnce(masters, func(m *master) error {
		if m == sender || len(masters) == 1 {
			return m.sync(ctx, true)
		}
		return askOthers(ctx, func(ctx context.Context) error { return m.sync(ctx, true) })
	}) {
		if _, onlyPillar := errors.AsType[pillarError](err); onlyPillar {
			warnings = append(warnings, "the grains are changed, but "+err.Error())
		} else if errors.Is(err, errNoAnswer) {
			warnings = append(warnings, "the grains are changed, but the master at "+masters[i].address()+" has not yet said that it has them")
		} else if err != nil {
			warnings = append(warnings, unpublished(masters[i].address(), err))
		}
	}
	return warnings
}

func unpublished(address string, err error) string {
	return wire.Text("the grains are changed, but the master at " + address + " will not have them until the minion next connects: " + describe(err))
}

// sleep waits for a timer, and reports false if ctx ended first.
func sleep(ctx context.Context, timer <-chan time.Time) bool {
	select {
	case <-timer:
		return true
	case <-ctx.Done():
		return false
	}
}
