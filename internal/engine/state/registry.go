package state

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Registry holds state functions by name. The zero Registry is empty; fill it before sharing it.
type Registry struct {
	functions fn.Registry
	reactions fn.Registry // under the name of the function that watches
	traits    map[string]*Traits
}

// Traits tell how a state function treats arguments that its struct does not have.
// By default each draws a warning.
type Traits struct {
	Strict bool     // each is an error, as it is where Salt's function takes no **kwargs
	Lacks  []string // Salt acts on these, so any value but None is an error
}

// Add registers look under name, and returns its traits for the caller to set.
//
// A is its argument struct, as in package fn, with an argument called name. The runner acts on
// requisites and on arguments such as onlyif, runas and check_cmd. It also passes on any that A
// names, and leaves check_cmd to a function that names it. Other arguments that start with win_ are
// dropped, or on Windows refused. If A has **kwargs, that takes all the rest.
func Add[A any](r *Registry, name, summary string, look func(context.Context, fn.Env, A) (Plan, error)) *Traits {
	fn.Add(&r.functions, name, summary, asFunction(look))
	if r.traits == nil {
		r.traits = map[string]*Traits{}
	}
	r.traits[name] = &Traits{}
	return r.traits[name]
}

// AddReaction registers what the function called name does for watch and listen, which is Salt's
// mod_watch. look gets the state's own arguments. Without a reaction, watch is require.
func AddReaction[A any](r *Registry, name string, look func(context.Context, fn.Env, A) (Plan, error)) {
	fn.Add(&r.reactions, name, "", asFunction(look))
}

func asFunction[A any](look func(context.Context, fn.Env, A) (Plan, error)) func(context.Context, fn.Env, A) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, args A) (data.Value, error) { return look(ctx, env, args) }
}

// Functions returns the state functions, for their names and documentation. Each returns a Plan.
func (r *Registry) Functions() *fn.Registry { return &r.functions }

// Traits returns those of a function, or the default ones.
func (r *Registry) Traits(name string) Traits {
	if t := r.traits[name]; t != nil {
		return *t
	}
	return Traits{}
}
