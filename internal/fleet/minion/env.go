package minion

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/extension"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Salt's retcode for a function that does not exist.
const retcodeUnknownFunction = 254

// Parts are what a minion is made of.
type Parts struct {
	Config    *config.Minion
	Functions *fn.Registry
	Core      CoreGrains

	// StateRunning reports whether any process is running states on the host.
	StateRunning func(context.Context, fn.Env) bool
	// Pace, if set, is told how much work the daemon has.
	Pace Pace
}

// A host is what the daemon and salt-call share: functions, and the grains that they see.
type host struct {
	cfg        *config.Minion
	log        *slog.Logger
	builtin    *fn.Registry
	extensions *extension.Host
	grains     *grainSet
	routines   *routines
	bus        *localBus   // nil in salt-call
	alone      *masterless // nil unless file_client is local
}

// newHost returns a host, and what went wrong in its custom grains. The caller must close it.
func newHost(ctx context.Context, p Parts, log *slog.Logger) (h *host, problems []string, err error) {
	cfg := p.Config
	if len(cfg.DisableModules)+len(cfg.WhitelistModules) > 0 {
		p.Functions.Keep(func(name string) bool {
			module, _, _ := strings.Cut(name, ".")
			listed := len(cfg.WhitelistModules) == 0 || slices.Contains(cfg.WhitelistModules, module)
			return listed && !slices.Contains(cfg.DisableModules, module)
		})
	}
	h = &host{cfg: cfg, log: log, builtin: p.Functions, extensions: extension.NewHost(&cfg.Common, log)}
	h.routines = newRoutines(h, p.StateRunning)
	h.functions() // Custom grains call the built-in functions, which this hands to the extensions.
	h.grains = &grainSet{cfg: cfg, core: p.Core, extensions: h.extensions, configured: cfg.Grains, confStamp: cfg.Stamp, confEdited: h.routines.noticeEdits}
	if problems, err = h.grains.collect(ctx); err == nil && cfg.FileClient == "local" {
		h.alone, err = newMasterless(h)
	}
	if err != nil {
		h.close()
	}
	return h, problems, err
}

func (h *host) close() { h.extensions.Close() }

func (h *host) functions() *fn.Registry { return h.extensions.Modules(h.builtin) }

// refresh loads the extensions and collects all grains again.
func (h *host) refresh(ctx context.Context) (problems []string, err error) {
	h.extensions.Reload()
	return h.grains.collect(ctx)
}

// An upstream is where a call's pillar, files and other minions come from.
type upstream interface {
	fn.Fleet
	// pillar returns the last good pillar. stale is why a later render failed, if one did.
	pillar(ctx context.Context) (values *data.Map, stale string, err error)
	files() files.Source
	masterKey() ([]byte, error)
}

// A publisher returns when the masters have stored the grains, with a warning for each that has not.
type publisher func(ctx context.Context, collected bool) (warnings []string)

// An env is the fn.Env of one job or one salt-call.
type env struct {
	*host
	master  upstream
	publish publisher

	mu      sync.Mutex
	notices []string
}

// newEnv returns an env that uses master, unless the minion is set to use its own files.
func (h *host) newEnv(master upstream, publish publisher) *env {
	e := &env{host: h, master: master, publish: publish}
	if h.alone != nil {
		e.master = masterlessCall{h.alone, e}
	}
	return e
}

func (e *env) Opts() *data.Map         { return e.cfg.Opts }
func (e *env) Grains() *data.Map       { return e.grains.current().values }
func (e *env) Functions() *fn.Registry { return e.functions() }
func (e *env) Files() files.Source     { return e.master.files() }
func (e *env) Fleet() fn.Fleet         { return e.master }

func (e *env) Extensions() fn.Extensions { return e.extensions }

func (e *env) Pillar(ctx context.Context) (*data.Map, error) {
	values, stale, err := e.master.pillar(ctx)
	if stale != "" {
		e.Notify("using the last good pillar, because " + stale)
	}
	return values, err
}

func (e *env) EditGrains(ctx context.Context, decide func() (fn.GrainsEdit, error)) error {
	notices, err := e.grains.edit(decide)
	if err == nil {
		e.notifyAll(append(notices, e.publish(ctx, false)...))
	}
	return err
}

func (e *env) RefreshGrains(ctx context.Context) error {
	problems, err := e.refresh(ctx)
	if e.notifyAll(problems); err == nil {
		e.notifyAll(e.publish(ctx, true))
	}
	return err
}

func (e *env) Notify(notice string) { e.notifyAll([]string{notice}) }

// notifyAll drops repeats, since a template may make the same call many times.
func (e *env) notifyAll(notices []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, notice := range notices {
		if !slices.Contains(e.notices, notice) {
			e.notices = append(e.notices, notice)
		}
	}
}

// call runs a function. As in Salt, a map whose result or success is false is a failure.
func (e *env) call(ctx context.Context, jid, function string, args fn.Args) (fn.Result, error) {
	ctx = context.WithValue(ctx, envKey{}, e)
	result, err := e.functions().Call(fn.WithJob(ctx, fn.Job{JID: jid, Function: function}), e, function, args)
	if m, ok := result.Value.(*data.Map); ok && result.Retcode == 0 {
		for _, key := range []string{"result", "success"} {
			if v, found := m.GetText(key); found && !data.Truthy(v) {
				result.Retcode = 1
			}
		}
	}
	return result, err
}

// failure turns an error into the result that the master's operator sees.
func failure(err error) fn.Result {
	if unknown, ok := errors.AsType[*fn.UnknownFunctionError](err); ok {
		return fn.Result{Value: unknown.Error(), Retcode: retcodeUnknownFunction}
	}
	if misuse, ok := errors.AsType[*fn.ArgumentError](err); ok {
		return fn.Result{Value: misuse.Error() + "\n\n" + misuse.Hint(), Retcode: 1}
	}
	return fn.Result{Value: "ERROR: " + err.Error(), Retcode: 1}
}
