package fn

import (
	"context"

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

	// Files returns what salt:// names.
	Files() files.Source
	Fleet() Fleet

	// EditGrains lets edit change the content of the grains file, one caller at a time. Inside
	// edit, Grains is up to date with that file. Unless edit fails, the file is saved, and
	// EditGrains returns when the master has stored the new grains.
	EditGrains(ctx context.Context, edit func(file *data.Map) error) error

	// RefreshGrains loads the extensions and collects all grains again. It returns when the
	// master has stored them, and the pillar that follows from them.
	RefreshGrains(ctx context.Context) error

	// Notify sends the caller a remark that travels beside the value, for standard error.
	Notify(notice string)
}

// Call runs another function in the same Env, and returns its value.
func Call(ctx context.Context, env Env, name string, args ...data.Value) (data.Value, error) {
	result, err := env.Functions().Call(ctx, env, name, Args{Positional: args})
	return result.Value, err
}
