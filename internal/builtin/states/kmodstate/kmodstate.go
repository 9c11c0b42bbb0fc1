// Package kmodstate holds the kmod states.
package kmodstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/kmod"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "kmod.present", "Keep kernel modules loaded.", present).Strict = true
	state.Add(r, "kmod.absent", "Keep kernel modules unloaded.", absent).Strict = true
}

type modArgs struct {
	Name    string   `arg:"name,required" doc:"the module"`
	Persist bool     `arg:"persist" doc:"at boot too"`
	Mods    []string `arg:"mods" doc:"several modules, in place of name"`
}

// divide sorts the modules by a test of whether each is loaded, and whether it is loaded at boot.
func (a modArgs) divide(env fn.Env, needsWork func(name string, loaded, atBoot bool) bool) (pending, settled []string, err error) {
	loaded, err := kmod.Loaded()
	var atBoot []string
	if a.Persist && err == nil {
		atBoot, err = kmod.Persistent(env)
	}
	if a.Mods == nil {
		a.Mods = []string{a.Name}
	}
	for _, given := range a.Mods {
		err = cmp.Or(err, kmod.CheckName(given))
		if name := kmod.Canonical(given); needsWork(name, slices.Contains(loaded, name), slices.Contains(atBoot, name)) {
			pending = append(pending, given)
		} else {
			settled = append(settled, given)
		}
	}
	return pending, settled, err
}

// subject names some modules, and returns the verb that suits their number.
func subject(names []string) (noun, verb string) {
	if len(names) == 1 {
		return "module " + names[0], "is"
	}
	return "modules " + strings.Join(names, ", "), "are"
}

// describe returns a sentence and a line break, or nothing for no modules.
func describe(names []string, condition string) string {
	if len(names) == 0 {
		return ""
	}
	noun, verb := subject(names)
	return fmt.Sprintf("Kernel %s %s %s\n", noun, verb, condition)
}

// planFor plans a change of each module. One that fails does not stop the others.
func planFor(names []string, already, participle, done string, change func(context.Context, string) ([]string, error)) state.Plan {
	plan := state.Plan{Comment: strings.TrimSpace(already + describe(names, "set to be "+participle))}
	if len(names) == 0 {
		return plan
	}
	noun, _ := subject(names)
	plan.Done = already + done + " kernel " + noun
	plan.Apply = func(ctx context.Context, result *state.Result) (failures error) {
		result.Changes = &data.Map{}
		for _, name := range names {
			changed, err := change(ctx, name)
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("kernel module %s could not be %s: %w", name, participle, err))
			}
			for _, name := range changed {
				result.Changes.Set(name, participle)
			}
		}
		return failures
	}
	return plan
}

func present(_ context.Context, env fn.Env, a modArgs) (state.Plan, error) {
	builtIn, builtInErr := kmod.BuiltIn(env)
	pending, settled, err := a.divide(env, func(name string, loaded, atBoot bool) bool {
		return (!loaded && !slices.Contains(builtIn, name)) || (a.Persist && !atBoot)
	})
	return planFor(pending, describe(settled, "already present"), "loaded", "Loaded", func(ctx context.Context, name string) ([]string, error) {
		return kmod.Load(ctx, env, name, a.Persist)
	}), cmp.Or(err, builtInErr)
}

type absentArgs struct {
	modArgs
	Comment bool `arg:"comment" default:"true" doc:"with persist: comment out a module's line instead of deleting it"`
}

func absent(_ context.Context, env fn.Env, a absentArgs) (state.Plan, error) {
	pending, settled, err := a.divide(env, func(_ string, loaded, atBoot bool) bool { return loaded || atBoot })
	already := ""
	if len(pending) == 0 {
		already = describe(settled, "already removed")
	}
	return planFor(pending, already, "removed", "Removed", func(ctx context.Context, name string) ([]string, error) {
		return kmod.Remove(ctx, env, name, a.Persist, a.Comment)
	}), err
}
