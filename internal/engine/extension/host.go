// Package extension runs a tree's own code: custom grains, modules, states, runners and external pillars.
//
// An extension is an executable that prints JSON, or one of Salt's Python files. Each call has a
// process to itself, so a hang or a crash costs only that call. An executable is started for each
// call. Python files run in reusable workers, which hold the bridge in the folder python: it
// supplies __salt__ and the other injected names by asking this package, over a pipe.
package extension

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

var errClosed = errors.New("stopped, since the daemon is stopping")

// A Host runs the extensions of one minion or master. It is safe for concurrent use.
type Host struct {
	cfg *config.Common
	log *slog.Logger

	builtin atomic.Pointer[fn.Registry] // what salt.modules.* names
	states  atomic.Pointer[fn.Registry] // what __states__ names
	grains  atomic.Pointer[data.Map]    // as last collected, for callers with no Env

	unsavedGrains atomic.Pointer[data.Map] // the last good ones, while their file cannot be written

	alive     context.Context
	end       context.CancelFunc
	processes sync.WaitGroup // added to only under mu, while alive

	mu      sync.Mutex
	catalog *catalog  // nil until needed
	idle    []*worker // all of the present catalog; the last was used last
}

// NewHost returns a Host. It reads and starts nothing until it is used.
func NewHost(cfg *config.Common, log *slog.Logger) *Host {
	h := &Host{cfg: cfg, log: log}
	h.alive, h.end = context.WithCancel(context.Background())
	h.builtin.Store(&fn.Registry{})
	h.states.Store(&fn.Registry{})
	return h
}

// Reload makes later calls load every extension afresh. Running calls finish on the old code.
func (h *Host) Reload() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.replace(nil)
}

// Close fails the running calls, and returns when no process is left.
func (h *Host) Close() {
	h.mu.Lock()
	h.end()
	h.replace(nil)
	h.mu.Unlock()
	h.processes.Wait()
}

// Modules returns builtin with the custom modules laid over it. Extensions of every kind reach
// builtin as salt.modules.*, so call this before Grains.
func (h *Host) Modules(builtin *fn.Registry) *fn.Registry {
	h.builtin.Store(builtin)
	return builtin.With(overlay{h, modules})
}

// Runners returns builtin with the custom runners laid over it.
func (h *Host) Runners(builtin *fn.Registry) *fn.Registry {
	return builtin.With(overlay{h, runners})
}

// States returns builtin with the custom states laid over it.
func (h *Host) States(builtin *fn.Registry) *fn.Registry {
	all := builtin.With(overlay{h, states})
	h.states.Store(all)
	return all
}

// current returns the extensions of a kind as they are on disk.
func (h *Host) current(kind string) []*extension {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refresh(kind)
	return h.catalog.shelves[kind].extensions
}

// refresh leaves a catalog that is true of a kind. The caller holds mu.
func (h *Host) refresh(kind string) {
	if h.catalog == nil || !h.catalog.holds(kind) {
		h.replace(newCatalog(&h.cfg.Extensions))
		h.catalog.holds(kind)
	}
}

func (h *Host) replace(next *catalog) {
	for _, w := range h.idle {
		w.expiry.Stop()
		w.Stop()
	}
	h.catalog, h.idle = next, nil
}

// track counts a process that Close must wait for. The caller calls processes.Done.
func (h *Host) track() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.alive.Err() != nil {
		return errClosed
	}
	h.processes.Add(1)
	return nil
}

// servesMany reports whether one extension sees the grains of many minions.
func (h *Host) servesMany() bool { return h.cfg.Opts.Value("__role") == "master" }
