package fn

import (
	"context"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Env is what a function can see of the minion, or master, that runs it.
// The maps that it returns are shared: Clone one before changing it.
type Env interface {
	// Opts returns the whole configuration, with defaults, as Salt's __opts__.
	Opts() *data.Map
	Grains() *data.Map
	// Pillar returns the pillar that was last delivered, waiting for the first if need be.
	Pillar(ctx context.Context) (*data.Map, error)

	// Functions returns every function that can be called here.
	Functions() *Registry
	Extensions() Extensions

	// Files returns what salt:// names.
	Files() files.Source
	Fleet() Fleet

	// EditGrains makes the edit that decide returns, one caller at a time. Inside decide, Grains
	// is up to date. It returns when the master has stored the new grains.
	EditGrains(ctx context.Context, decide func() (GrainsEdit, error)) error

	// RefreshGrains loads the extensions and collects all grains again. It returns when the
	// master has stored them, and the pillar that follows from them.
	RefreshGrains(ctx context.Context) error

	// Notify sends the caller a remark that travels beside the value, for standard error.
	Notify(notice string)
}

// Extensions runs a tree's own code.
type Extensions interface {
	// States returns the state functions of builtin, with the custom ones laid over them.
	States(builtin *Registry) *Registry
	// RunScript returns what the script's run() does. A fault in the script is a *ScriptError.
	RunScript(ctx context.Context, env Env, script Script) (data.Value, error)
}

// A Script is a Python text to render. It sees __salt__, __grains__, __pillar__ and __opts__.
type Script struct {
	Path, Source string
	Globals      *data.Map // further names
}

// A ScriptError reports a Script that failed.
type ScriptError struct {
	Line    int    // 0 if unknown
	Problem string // holds no values
	Detail  string // may
}

func (e *ScriptError) Error() string { return strings.TrimSuffix(e.Problem+": "+e.Detail, ": ") }

// A GrainsEdit sets some top-level grains, and removes others.
type GrainsEdit struct {
	Set    *data.Map
	Remove []data.Value
}

// Call runs another function in the same Env, and returns its value.
func Call(ctx context.Context, env Env, name string, args ...data.Value) (data.Value, error) {
	result, err := env.Functions().Call(ctx, env, name, Args{Positional: args})
	return result.Value, err
}
