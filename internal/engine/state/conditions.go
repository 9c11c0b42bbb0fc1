package state

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// commandOptions are the arguments of a state that also apply to its onlyif and unless commands.
var commandOptions = []string{"cwd", "env", "prepend_path", "timeout", "success_retcodes", "shell"}

func shapesConditions(argument string) bool { return slices.Contains(commandOptions, argument) }

func hasConditions(low *data.Map) bool {
	return low.Has("onlyif") || low.Has("unless") || low.Has("creates")
}

// conditions returns the outcome of a state that is not to run, or nil.
func (r *run) conditions(ctx context.Context, c *sls.Chunk) (skipped *Outcome, warnings []string, err error) {
	if !hasConditions(c.Low) {
		skipped, err = r.globalConditions(ctx, c)
		return skipped, nil, err
	}
	check := conditionCheck{env: r.Env, chunk: c}
	var comments []string
	skip := false
	for _, key := range []string{"onlyif", "unless"} {
		if entries := listed(c.Low.Value(key)); len(entries) > 0 {
			holds, err := check.all(ctx, key, entries)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", key, err)
			}
			skip = skip || holds == (key == "unless")
			comments = append(comments, fmt.Sprintf("%s condition is %t", key, holds))
		}
	}
	if creates := c.Low.Value("creates"); creates != nil {
		exist, comment := created(creates)
		skip, comments = skip || exist, append(comments, comment)
	}
	if skip {
		return &Outcome{Verdict: Succeeded, Comment: strings.Join(comments, "\n"), guarded: true}, check.warnings, nil
	}
	skipped, err = r.globalConditions(ctx, c)
	return skipped, check.warnings, err
}

func created(creates data.Value) (exist bool, comment string) {
	for _, path := range texts(creates) {
		if _, err := os.Stat(path); err != nil {
			return false, "Creates files not found"
		}
	}
	if path, ok := creates.(string); ok {
		return true, path + " exists"
	}
	return true, "All files in creates exist"
}

type conditionCheck struct {
	env      fn.Env
	chunk    *sls.Chunk
	warnings []string
}

// all reports whether every entry holds. It stops at the first that does not.
func (k *conditionCheck) all(ctx context.Context, key string, entries []data.Value) (holds bool, err error) {
	for _, entry := range entries {
		switch entry := entry.(type) {
		case string:
			if holds, err = succeeds(ctx, k.env, entry, k.options()); err != nil && ctx.Err() == nil {
				// Its folder or user is often one that an earlier state has yet to make.
				k.warnings = append(k.warnings, fmt.Sprintf("%s could not be run, so the state was skipped: %v", key, err))
				holds, err = key == "unless", nil
			}
		case *data.Map:
			holds, err = k.function(ctx, entry)
		default:
			k.warnings = append(k.warnings, fmt.Sprintf("%s: %s is neither a command nor a function, and was ignored; put a command such as true in quotes",
				key, data.Repr(entry)))
			return key == "onlyif", nil
		}
		if err != nil || !holds {
			return false, err
		}
	}
	return true, nil
}

func (k *conditionCheck) options() *data.Map {
	low, options := k.chunk.Low, &data.Map{}
	excluded := texts(low.Value("cmd_opts_exclude"))
	for _, name := range commandOptions {
		isLoginShell := name == "shell" && k.chunk.Module == "user"
		if value := low.Value(name); value != nil && !isLoginShell && !slices.Contains(excluded, name) {
			options.Set(name, value)
		}
	}
	return options
}

func succeeds(ctx context.Context, env fn.Env, command string, options *data.Map) (bool, error) {
	result, err := env.Functions().Call(ctx, env, "cmd.retcode", fn.Args{Positional: []data.Value{command}, Keyword: options})
	return result.Value == 0, err
}

func (k *conditionCheck) function(ctx context.Context, entry *data.Map) (bool, error) {
	name, ok := entry.Value("fun").(string)
	if !ok {
		return false, fmt.Errorf("a dictionary needs the key fun; if %s is part of a command, put the command in quotes", data.Repr(entry.Keys()[:min(1, entry.Len())]))
	}
	keyword := entry.Copy()
	if err := fillSlots(ctx, k.env, keyword); err != nil {
		return false, err
	}
	args := fn.Args{Positional: listed(keyword.Value("args")), Keyword: keyword}
	for _, key := range []string{"fun", "args", "get_return"} {
		keyword.Delete(key)
	}
	result, err := k.env.Functions().CallNested(ctx, k.env, name, args)
	if path := entry.Value("get_return"); data.Truthy(path) {
		result.Value, _ = data.Lookup(result.Value, data.Str(path), ":")
	}
	return result.Retcode == 0 && data.Truthy(result.Value), err
}

// globalConditions applies the global_state_conditions option: compound targets, by module or function.
func (r *run) globalConditions(ctx context.Context, c *sls.Chunk) (skipped *Outcome, err error) {
	const option = "global_state_conditions"
	conditions, _ := r.Env.Opts().Value(option).(*data.Map)
	if conditions == nil {
		conditions, _ = r.Env.Grains().Value(option).(*data.Map)
	}
	if conditions == nil {
		pillar, _ := r.Env.Pillar(ctx) // A run has its pillar before it starts.
		conditions, _ = pillar.Value(option).(*data.Map)
	}
	for key, targets := range conditions.All() {
		if key != "*" && key != c.Module && key != c.Module+"."+c.Function {
			continue
		}
		for _, target := range listed(targets) {
			if matched, err := fn.Call(ctx, r.Env, "match.compound", target); err != nil {
				return nil, fmt.Errorf("%s: %w", option, err)
			} else if matched == true {
				return nil, nil
			}
			skipped = &Outcome{Verdict: Pending, Comment: "Failed to meet global state conditions. State not called.", guarded: true}
		}
	}
	return skipped, nil
}

// checkCmd lets commands decide whether a state succeeded.
func (r *run) checkCmd(ctx context.Context, commands data.Value, o *Outcome) {
	for _, command := range texts(commands) {
		if ok, err := succeeds(ctx, r.Env, command, nil); err != nil {
			o.Verdict, o.Comment = Failed, "check_cmd could not be run: "+err.Error()
			return
		} else if !ok {
			o.Verdict, o.Comment = Failed, "check_cmd determined the state failed"
			return
		}
		o.Verdict, o.Comment = Succeeded, "check_cmd determined the state succeeded"
	}
}
