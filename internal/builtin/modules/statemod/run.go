package statemod

import (
	"context"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/extension"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// exclusively is within for a call that runs states, which takes its turn among the minion's other runs.
func exclusively(ctx context.Context, env fn.Env, a scopeArgs, work func(context.Context, *scope) (fn.Result, error)) (data.Value, error) {
	var result fn.Result
	ctx, leave, err := takeTurn(ctx, env, a)
	if err != nil {
		result, err = refused(err), nil
	} else {
		defer leave()
		result, err = within(ctx, env, a, func(s *scope) (fn.Result, error) { return work(ctx, s) })
	}
	result.Outputter = "highstate"
	return result, err
}

func (m module) functions(env fn.Env) *fn.Registry {
	return env.Extensions().States(m.states().Functions())
}

func (m module) run(ctx context.Context, s *scope, a scopeArgs, chunks []*sls.Chunk, wanted func(*sls.Chunk) bool) (fn.Result, error) {
	runner := state.Runner{Env: s, Registry: m.states(), Functions: m.functions(s), Mock: a.Mock}
	if wanted == nil {
		s.prefetch(ctx, chunks)
	}
	runner.After = func(ctx context.Context, o *state.Outcome) error {
		defer s.announce(ctx, o, len(chunks))
		return s.after(ctx, o)
	}
	report := runner.Run(ctx, chunks, wanted)
	var result fn.Result
	if ctx.Err() != nil {
		s.Notify(fmt.Sprintf("the run was stopped after %d of %d states", len(report.Outcomes), len(chunks)))
		if report.Failed = true; len(report.Outcomes) > 0 { // A lookup shows no notices.
			last := report.Outcomes[len(report.Outcomes)-1]
			last.Warnings = append(last.Warnings, "The run went no further: "+context.Cause(ctx).Error())
		}
	}
	if len(chunks) == 0 {
		s.Notify("there are no states to run, which counts as a failure, as in Salt")
	}
	if report.Failed {
		result.Retcode = retcodeFailed
	}
	if a.Terse || s.opts.Value("state_data") == "terse" {
		report.Outcomes = slices.DeleteFunc(report.Outcomes, func(o *state.Outcome) bool { return o.Verdict == state.Succeeded && o.Changes.Len() == 0 })
	}
	result.Value = report.Data()
	return result, nil
}

// after brings the scope up to date with what a state has done.
func (s *scope) after(ctx context.Context, o *state.Outcome) error {
	show(ctx, o)
	asks := func(key string) bool { return data.Truthy(o.Chunk.Low.Value(key)) }
	changed := o.Changes.Len() > 0 && o.Verdict != state.Pending
	if changed {
		s.files.Forget() // Without a master, a state can change what salt:// names.
	}
	// A custom module may have declined to load for want of what was just installed.
	installed := changed && (o.Chunk.Module == "pkg" || o.Chunk.Module == "pip") && extension.Synced(s.opts).Len() > 0
	if asks("reload_grains") || asks("force_reload_modules") || (changed && asks("reload_modules")) || installed {
		if err := s.RefreshGrains(ctx); err != nil {
			return err
		}
	}
	if asks("reload_pillar") {
		if err := s.loadPillar(ctx); err != nil {
			return fmt.Errorf("reload_pillar: %w", err)
		}
	}
	return nil
}

// sync fetches a kind of extension, or all, and takes in any that changed.
func (s *scope) sync(ctx context.Context, kind string, envs ...data.Value) error {
	name := "saltutil.sync_" + kind
	if !s.Functions().Provides(ctx, s, name) { // disabled, or a kind that Brine does not run
		return nil
	}
	result, err := s.Functions().Call(ctx, s, name, fn.Args{Keyword: data.MapOf("saltenv", data.ListOf(envs...), "refresh", false)})
	changed := data.Truthy(result.Value)
	if byKind, ok := result.Value.(*data.Map); ok {
		changed = slices.ContainsFunc(byKind.Keys(), func(kind data.Value) bool { return data.Truthy(byKind.Value(data.Str(kind))) })
	}
	if err != nil || !changed {
		return err
	}
	if err := s.RefreshGrains(ctx); err != nil {
		return err
	}
	return s.loadPillar(ctx)
}
