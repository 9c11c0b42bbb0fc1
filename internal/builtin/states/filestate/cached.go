package filestate

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type urlArg struct {
	Name string `arg:"name,required" doc:"a salt://, http://, https:// or file:// URL, or a path"`
}

type cachedArgs struct {
	urlArg
	filesource.HashArgs
}

func cached(ctx context.Context, env fn.Env, a cachedArgs) (state.Plan, error) {
	source := a.Unchosen()
	source.URL, source.ETag = a.Name, a.UseETag || a.SkipVerify
	want, err := source.Sum(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	if name, local := source.Local(); local {
		f, _, err := source.Open(ctx, env, want)
		if err != nil {
			return state.Plan{}, err
		}
		return state.Plan{Comment: "File " + name + " is present on the minion"}, f.Close()
	}
	path, err := source.CachePath(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	current := want
	if saltenv, name, served := source.Served(ctx); served && want.IsZero() {
		c, err := servedContent(ctx, env, saltenv, name)
		if current = c.sum; err != nil {
			return state.Plan{}, source.Explained(ctx, err)
		}
	}
	kind := cmp.Or(want.Type, "sha256")
	old := hashOf(path, kind)
	if old != nil && old == current.Hex {
		return fine("File is already cached to %s with hash %s", path, old)
	}
	return state.Plan{Comment: fmt.Sprintf("File %s will be cached", source), Done: "File is cached to " + path,
		Apply: func(ctx context.Context, result *state.Result) error {
			f, _, err := source.Open(ctx, env, want)
			if err != nil {
				return err
			}
			if now := hashOf(path, kind); now != old {
				result.Changes = data.MapOf("hash", data.MapOf("old", old, "new", now))
			}
			return f.Close()
		},
	}, nil
}

// hashOf is None for a file that cannot be read.
func hashOf(path, kind string) data.Value {
	f, err := files.OpenRegular(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	if sum, err := filesource.SumOf(kind, f); err == nil {
		return sum.Hex
	}
	return nil
}

func notCached(ctx context.Context, env fn.Env, a urlArg) (state.Plan, error) {
	source := filesource.Source{URL: a.Name}
	if name, local := source.Local(); local {
		return fine("File %s is a local path, no action taken", name)
	}
	path, err := source.CachePath(ctx, env)
	if _, missing := os.Stat(path); err != nil || missing != nil {
		return state.Plan{Comment: source.String() + " is not cached"}, err
	}
	return state.Plan{
		Changes: data.MapOf("deleted", true), Comment: path + " will be deleted", Done: path + " was deleted",
		Apply: func(ctx context.Context, _ *state.Result) error { return source.Forget(ctx, env) },
	}, nil
}
