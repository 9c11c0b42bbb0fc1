package fn

import (
	"context"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Env is what a function can see of the minion, or master, that runs it.
// The maps that it returns are shared: Clone one before changing it.
type Env interface {
	// Opts returns the whole configuration, with defaults, as Salt's __opts__.
	Opts() *data.Map
	Grains() *data.Map
	Pillar() *data.Map

	// Functions returns every function that can be called here.
	Functions() *Registry

	// Nodegroups returns the master's definitions, or without a master the minion's own.
	Nodegroups(ctx context.Context) (*data.Map, error)

	// EditGrains lets edit change the content of the grains file, one caller at a time. Inside
	// edit, Grains is up to date with that file. Unless edit fails, the file is saved, and
	// EditGrains returns when the master has stored the new grains.
	EditGrains(ctx context.Context, edit func(file *data.Map) error) error

	// RefreshGrains collects all grains again, and returns when the master has stored them.
	RefreshGrains(ctx context.Context) error

	// Notify sends the caller a remark that travels beside the value, for standard error.
	Notify(notice string)
}

// Call runs another function in the same Env, and returns its value.
func Call(ctx context.Context, env Env, name string, args ...data.Value) (data.Value, error) {
	result, err := env.Functions().Call(ctx, env, name, Args{Positional: args})
	return result.Value, err
}
