package files

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// gitFS serves the branches and tags of one remote as environments.
type gitFS struct {
	repo     *Repo
	settings config.GitFSRemote
	rules    *config.FileRules
}

func (g *gitFS) exposes(env string) bool {
	matches := func(pattern string) bool { return regex.MatchLoosely(pattern, env) }
	return !slices.ContainsFunc(g.settings.Blacklist, matches) &&
		(len(g.settings.Whitelist) == 0 || slices.ContainsFunc(g.settings.Whitelist, matches))
}

// refOf returns "" if the environment has none.
func (g *gitFS) refOf(env string) string {
	s := &g.settings
	switch ref := cmp.Or(s.AllEnvs, s.Envs[env].Ref); {
	case ref != "":
		return ref
	case env == "base":
		return s.Base
	case s.OnlyMapped:
		return ""
	}
	return env
}

func (g *gitFS) Envs(ctx context.Context) ([]string, error) {
	branches, tags, err := g.repo.Refs(ctx)
	if err != nil {
		return nil, err
	}
	s := &g.settings
	var names []string
	if slices.Contains(s.RefTypes, "branch") {
		names = branches
	}
	if slices.Contains(s.RefTypes, "tag") {
		names = append(names, tags...)
	}
	envs := map[string]bool{}
	taken := []string{s.Base} // A ref that is mapped to an environment is not listed by its own name.
	for name, env := range s.Envs {
		if env.Ref != "" {
			envs[name], taken = true, append(taken, env.Ref)
		}
	}
	if _, ok := g.repo.current.Load().resolve(g.refOf("base"), s.RefTypes); ok {
		envs["base"] = true
	}
	for _, name := range names {
		if !s.OnlyMapped && !slices.Contains(taken, name) {
			envs[name] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(envs)), func(env string) bool { return !g.exposes(env) }), nil
}

// inEnv calls use on the tree of an environment.
func inEnv[T any](ctx context.Context, g *gitFS, env, name string, use func(*gitTree, context.Context, string, string) (T, error)) (none T, err error) {
	if ref := g.refOf(env); ref != "" && g.exposes(env) {
		at := g.settings.Env(env)
		for _, at.Ref = range []string{ref, g.settings.Fallback} {
			if tree, err := g.repo.tree(ctx, at, g.settings.RefTypes, g.rules); err != nil {
				return none, err
			} else if tree != nil {
				return use(tree, ctx, env, name)
			}
		}
	}
	return none, &NotFoundError{Env: env, Path: name}
}

func (g *gitFS) List(ctx context.Context, env, dir string) (Listing, error) {
	return inEnv(ctx, g, env, dir, (*gitTree).List)
}

func (g *gitFS) Stat(ctx context.Context, env, name string) (Info, error) {
	return inEnv(ctx, g, env, name, (*gitTree).Stat)
}

func (g *gitFS) Open(ctx context.Context, env, name string) (io.ReadCloser, error) {
	return inEnv(ctx, g, env, name, (*gitTree).Open)
}

func (g *gitFS) ReadFile(ctx context.Context, env, name string) ([]byte, error) {
	return inEnv(ctx, g, env, name, (*gitTree).ReadFile)
}
