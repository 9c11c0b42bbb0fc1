package minion

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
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
}

// A host is what the daemon and salt-call share: functions, and the grains that they see.
type host struct {
	cfg       *config.Minion
	functions *fn.Registry
	grains    *grainSet
}

func newHost(ctx context.Context, p Parts) (*host, error) {
	if len(p.Config.DisableModules)+len(p.Config.WhitelistModules) > 0 {
		p.Functions.Keep(func(name string) bool {
			module, _, _ := strings.Cut(name, ".")
			listed := len(p.Config.WhitelistModules) == 0 || slices.Contains(p.Config.WhitelistModules, module)
			return listed && !slices.Contains(p.Config.DisableModules, module)
		})
	}
	grains, err := newGrainSet(ctx, p.Config, p.Core)
	return &host{cfg: p.Config, functions: p.Functions, grains: grains}, err
}

// An upstream is how a call reaches the master.
type upstream interface {
	nodegroups(ctx context.Context) (*data.Map, error)
	// publishGrains returns when the masters have stored the grains, with a warning for each that has not.
	publishGrains(ctx context.Context, collected bool) (warnings []string)
}

// An env is the fn.Env of one job or one salt-call.
type env struct {
	*host
	master upstream

	mu      sync.Mutex
	notices []string
}

func (e *env) Opts() *data.Map                           { return e.cfg.Opts }
func (e *env) Grains() *data.Map                         { return e.grains.current().values }
func (e *env) Pillar(context.Context) (*data.Map, error) { return &data.Map{}, nil }
func (e *env) Files() files.Source                       { return nil }
func (e *env) Fleet() fn.Fleet                           { return nil }
func (e *env) Functions() *fn.Registry                   { return e.functions }

func (e *env) Nodegroups(ctx context.Context) (*data.Map, error) { return e.master.nodegroups(ctx) }

func (e *env) EditGrains(ctx context.Context, edit func(*data.Map) error) error {
	if err := e.grains.edit(ctx, edit); err != nil {
		return err
	}
	e.notifyAll(e.master.publishGrains(ctx, false))
	return nil
}

func (e *env) RefreshGrains(ctx context.Context) error {
	if err := e.grains.reload(ctx, true); err != nil {
		return err
	}
	e.notifyAll(e.master.publishGrains(ctx, true))
	return nil
}

func (e *env) Notify(notice string) { e.notifyAll([]string{notice}) }

func (e *env) notifyAll(notices []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.notices = append(e.notices, notices...)
}

// call runs a function. As in Salt, a map whose result or success is false is a failure.
func (e *env) call(ctx context.Context, function string, args fn.Args) (fn.Result, error) {
	result, err := e.functions.Call(ctx, e, function, args)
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
