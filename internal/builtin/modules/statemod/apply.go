package statemod

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type runArgs struct {
	scopeArgs
	Exclude data.Value `arg:"exclude,keyword" doc:"SLS files to leave out, with commas; or a list of {sls: name} and {id: name}"`
	strayArgs
}

func (a runArgs) excludes() []data.Value {
	if items, isList := data.Items(a.Exclude); isList || a.Exclude == nil {
		return items
	}
	return data.ListOf(data.SplitCommas(data.Str(a.Exclude))...).Items
}

// runHigh runs what load declares: the states that wanted picks, or with nil all.
func (m module) runHigh(ctx context.Context, env fn.Env, a runArgs, wanted func(*sls.Chunk) bool, load func(context.Context, *scope) (*sls.High, error)) (data.Value, error) {
	if err := a.check(env); err != nil {
		return nil, err
	}
	return exclusively(ctx, env, a.scopeArgs, func(ctx context.Context, s *scope) (fn.Result, error) {
		high, err := load(ctx, s)
		if none, ok := errors.AsType[noStates](err); ok {
			return none.result(), nil
		} else if err != nil {
			return fn.Result{}, err
		}
		high.Exclude(a.excludes()...)
		chunks, err := high.Compile()
		if err != nil {
			return fn.Result{}, err
		}
		return m.run(ctx, s, a.scopeArgs, chunks, wanted)
	})
}

type applyArgs struct {
	Mods []string `arg:"mods" doc:"SLS names or globs, with commas"`
	syncArg
	whitelistArg
	runArgs
}

func (m module) apply(ctx context.Context, env fn.Env, a applyArgs) (data.Value, error) {
	if len(a.Mods) == 0 {
		return m.highstate(ctx, env, highstateArgs{a.whitelistArg, a.runArgs})
	}
	return m.sls(ctx, env, slsArgs{modsArg{a.Mods}, a.syncArg, a.runArgs})
}

func (m module) test(ctx context.Context, env fn.Env, a applyArgs) (data.Value, error) {
	a.Test = new(true)
	return m.apply(ctx, env, a)
}

type modsArg struct {
	Mods []string `arg:"mods,required" doc:"SLS names or globs, with commas"`
}

type syncArg struct {
	SyncMods data.Value `arg:"sync_mods,keyword" doc:"kinds of extension to sync first, with commas, or all"`
}

type slsArgs struct {
	modsArg
	syncArg
	runArgs
}

func (m module) sls(ctx context.Context, env fn.Env, a slsArgs) (data.Value, error) {
	return m.runHigh(ctx, env, a.runArgs, nil, func(ctx context.Context, s *scope) (*sls.High, error) {
		if len(data.SplitCommas(a.Mods...)) == 0 { // Most likely a script's empty variable, which must not pass for a highstate.
			return nil, errors.New("the name of the SLS is empty; to apply the top file, give no name")
		}
		if err := checkEnabled(env, data.SplitCommas(a.Mods...)...); err != nil {
			return nil, err
		}
		kinds, isList := data.Items(a.SyncMods)
		if a.SyncMods == true {
			kinds = []data.Value{"all"}
		} else if !isList && data.Truthy(a.SyncMods) {
			kinds = data.ListOf(data.SplitCommas(data.Str(a.SyncMods))...).Items
		}
		for _, kind := range kinds {
			if err := s.sync(ctx, data.Str(kind), s.saltenv()); err != nil {
				return nil, err
			}
		}
		return s.load(ctx, a.Mods)
	})
}

type slsIDArgs struct {
	ID string `arg:"id_,required" alias:"id" doc:"the ID to apply"`
	modsArg
	runArgs
}

func (m module) slsID(ctx context.Context, env fn.Env, a slsIDArgs) (data.Value, error) {
	wanted := func(c *sls.Chunk) bool { return c.ID == a.ID }
	return m.runHigh(ctx, env, a.runArgs, wanted, func(ctx context.Context, s *scope) (*sls.High, error) {
		high, err := s.load(ctx, a.Mods)
		if err == nil && !high.Declares(a.ID) {
			err = fmt.Errorf("No matches for ID '%s' found in SLS '%s' within saltenv '%s'", a.ID, strings.Join(a.Mods, ","), s.saltenv()) //nolint:staticcheck // Salt's words.
		}
		return high, err
	})
}

type whitelistArg struct {
	Whitelist []string `arg:"whitelist,keyword" doc:"of the top file's SLS names, apply only these"`
}

type highstateArgs struct {
	whitelistArg
	runArgs
}

func (m module) highstate(ctx context.Context, env fn.Env, a highstateArgs) (data.Value, error) {
	return m.top(ctx, env, topArgs{highstateArgs: a})
}

type topArgs struct {
	Top string `arg:"topfn,required" doc:"the top file's path on the file server"`
	highstateArgs
}

func (m module) top(ctx context.Context, env fn.Env, a topArgs) (data.Value, error) {
	return m.runHigh(ctx, env, a.runArgs, nil, func(ctx context.Context, s *scope) (*sls.High, error) {
		if err := checkEnabled(env, "highstate"); err != nil {
			return nil, err
		}
		if a.Top != "" {
			s.opts.Set("state_top", a.Top)
		}
		picks, err := sls.NewTree(s).Top(ctx)
		if err != nil {
			return nil, err
		} else if len(picks) == 0 {
			return nil, noStates("No Top file or master_tops data matches found: no target of the top file selects this minion.")
		}
		if only := data.SplitCommas(a.Whitelist...); len(only) > 0 {
			picks = slices.DeleteFunc(picks, func(p sls.Pick) bool { return !slices.Contains(only, p.Pattern) })
		}
		if s.opts.Value("autoload_dynamic_modules") != false && len(picks) > 0 {
			if err := s.sync(ctx, "all", namesByEnv(picks).Keys()...); err != nil {
				return nil, err
			}
		}
		high, err := sls.NewTree(s).Load(ctx, picks)
		if err == nil && high.Empty() {
			err = noStates("No states found for this minion")
		}
		return high, err
	})
}

// noStates is why a highstate has nothing to run. Salt reports that as a state that failed.
type noStates string

func (n noStates) Error() string { return string(n) }

func (n noStates) result() fn.Result {
	outcome := data.MapOf("result", false, "comment", string(n), "name", "No States", "changes", &data.Map{}, "__run_num__", 0)
	return fn.Result{Value: data.MapOf("no_|-states_|-states_|-None", outcome), Retcode: retcodeFailed}
}

type highArgs struct {
	Data *data.Map `arg:"data,required" doc:"IDs and their states, as an SLS file has them"`
	runArgs
}

func (m module) high(ctx context.Context, env fn.Env, a highArgs) (data.Value, error) {
	return m.runHigh(ctx, env, a.runArgs, nil, func(context.Context, *scope) (*sls.High, error) { return sls.Declared(a.Data) })
}

type templateArgs struct {
	Template string `arg:"tem,required" doc:"for state.template a path, and for state.template_str the text"`
	runArgs
}

func (m module) template(ctx context.Context, env fn.Env, a templateArgs) (data.Value, error) {
	return m.runHigh(ctx, env, a.runArgs, nil, func(ctx context.Context, s *scope) (*sls.High, error) {
		path := strings.TrimSuffix(a.Template, ".sls") + ".sls"
		text, err := files.ReadLocated(path)
		if err != nil {
			return nil, err
		}
		return sls.NewTree(s).LoadText(ctx, path, s.saltenv(), text)
	})
}

func (m module) templateText(ctx context.Context, env fn.Env, a templateArgs) (data.Value, error) {
	return m.runHigh(ctx, env, a.runArgs, nil, func(ctx context.Context, s *scope) (*sls.High, error) {
		return sls.NewTree(s).LoadText(ctx, "<template-str>", s.saltenv(), []byte(a.Template))
	})
}
