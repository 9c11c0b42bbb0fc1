package statemod

import (
	"context"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type showArgs struct {
	scopeArgs
	strayArgs
}

// show answers a question about the tree. It changes nothing, so it takes no turn.
func (a showArgs) show(ctx context.Context, env fn.Env, answer func(*scope) (data.Value, error)) (data.Value, error) {
	if err := a.check(env); err != nil {
		return nil, err
	}
	return within(ctx, env, a.scopeArgs, func(s *scope) (fn.Result, error) {
		value, err := answer(s)
		return fn.Result{Value: value}, err
	})
}

func namesByEnv(picks []sls.Pick) *data.Map {
	byEnv := &data.Map{Ordered: true}
	for _, p := range picks {
		names, _ := data.Items(byEnv.Value(p.Saltenv))
		byEnv.Set(p.Saltenv, &data.List{Items: append(names, p.Pattern)})
	}
	return byEnv
}

func showTop(ctx context.Context, env fn.Env, a showArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) {
		picks, err := sls.NewTree(s).Top(ctx)
		return namesByEnv(picks), err
	})
}

func (s *scope) loadTop(ctx context.Context) (*sls.High, error) {
	tree := sls.NewTree(s)
	picks, err := tree.Top(ctx)
	if err != nil {
		return nil, err
	}
	return tree.Load(ctx, picks)
}

func highData(high *sls.High, err error) (data.Value, error) {
	if err != nil {
		return nil, err
	}
	return high.Data(), high.Verify()
}

func showHighstate(ctx context.Context, env fn.Env, a showArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) { return highData(s.loadTop(ctx)) })
}

func (s *scope) compileTop(ctx context.Context) ([]*sls.Chunk, error) {
	high, err := s.loadTop(ctx)
	if err != nil {
		return nil, err
	}
	return high.Compile()
}

func lowData(chunks []*sls.Chunk, err error) (data.Value, error) {
	lows := &data.List{}
	for _, c := range chunks {
		lows.Items = append(lows.Items, c.Low)
	}
	return lows, err
}

func showLowstate(ctx context.Context, env fn.Env, a showArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) { return lowData(s.compileTop(ctx)) })
}

func showStates(ctx context.Context, env fn.Env, a showArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) {
		chunks, err := s.compileTop(ctx)
		names := &data.Map{}
		for _, c := range chunks {
			names.Set(c.SLS, true)
		}
		return &data.List{Items: names.Keys()}, err
	})
}

func showUsage(ctx context.Context, env fn.Env, a showArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) {
		tree := sls.NewTree(s)
		picks, err := tree.Top(ctx)
		if err != nil {
			return nil, err
		}
		envs, err := tree.Envs(ctx)
		usage := &data.Map{}
		for _, saltenv := range envs {
			all, err := tree.Available(ctx, saltenv)
			if err != nil {
				return nil, err
			}
			var used, unused []string
			for _, name := range all {
				if slices.ContainsFunc(picks, func(p sls.Pick) bool { return p.Saltenv == saltenv && p.Pattern == name }) {
					used = append(used, name)
				} else {
					unused = append(unused, name)
				}
			}
			usage.Set(saltenv, data.MapOf("used", data.ListOf(used...), "unused", data.ListOf(unused...),
				"count_all", len(all), "count_used", len(used), "count_unused", len(unused)))
		}
		return usage, err
	})
}

type showSLSArgs struct {
	modsArg
	showArgs
}

func showSLS(ctx context.Context, env fn.Env, a showSLSArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) { return highData(s.load(ctx, a.Mods)) })
}

func showLowSLS(ctx context.Context, env fn.Env, a showSLSArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) {
		high, err := s.load(ctx, a.Mods)
		if err != nil {
			return nil, err
		}
		return lowData(high.Chunks())
	})
}

func slsExists(ctx context.Context, env fn.Env, a showSLSArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) {
		_, err := highData(s.load(ctx, a.Mods))
		return err == nil, nil
	})
}

type idExistsArgs struct {
	IDs []string `arg:"ids,required" doc:"the IDs, with commas"`
	showSLSArgs
}

func idExists(ctx context.Context, env fn.Env, a idExistsArgs) (data.Value, error) {
	return a.show(ctx, env, func(s *scope) (data.Value, error) {
		high, err := s.load(ctx, a.Mods)
		return !slices.ContainsFunc(data.SplitCommas(a.IDs...), func(id string) bool { return !high.Declares(id) }), err
	})
}
