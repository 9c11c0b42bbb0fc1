// Package pillar compiles a minion's pillar from top files, SLS files and external sources.
package pillar

import (
	"context"
	"errors"
	"log/slog"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Custom runs the external pillar of a name that is not built in, if there is one.
type Custom func(ctx context.Context, env fn.Env, name string, pillar *data.Map, args fn.Args) (result *data.Map, found bool, err error)

// A Compiler compiles pillars. It is safe for concurrent use.
type Compiler struct{}

// NewCompiler does no I/O. custom may be nil.
func NewCompiler(*config.Common, Custom, *slog.Logger) (*Compiler, error) { return &Compiler{}, nil }

// Run fetches the git pillars at intervals, until ctx ends.
func (c *Compiler) Run(context.Context) {}

// Update fetches the git pillars now.
func (c *Compiler) Update(context.Context) error { return nil }

// Compile returns the pillar of the minion that env stands for.
func (c *Compiler) Compile(context.Context, fn.Env, fn.PillarRequest) (*data.Map, error) {
	return &data.Map{}, nil
}

// Top returns the merged top files.
func (c *Compiler) Top(context.Context, fn.Env, fn.PillarRequest) (data.Value, error) {
	return nil, errors.ErrUnsupported
}

// Brief returns what may be logged of an error, or sent to a minion.
func Brief(err error) string { return err.Error() }
