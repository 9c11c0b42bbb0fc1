package slsutil

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type pathArgs struct {
	Path    string `arg:"path,required" doc:"a path from the top of the tree"`
	Saltenv string `arg:"saltenv" default:"base" doc:"the environment"`
}

// kind asks for a listing, since Stat would have the server hash a file only to say that it exists.
func (a pathArgs) kind(ctx context.Context, env fn.Env) (isFile, isDir bool, err error) {
	if !fs.ValidPath(a.Path) {
		return false, false, nil
	}
	parent := path.Dir(a.Path)
	if parent == "." {
		parent = ""
	}
	listing, err := env.Files().List(ctx, a.Saltenv, parent)
	if errors.Is(err, fs.ErrNotExist) {
		return false, false, nil
	}
	return slices.Contains(listing.Files, a.Path), slices.Contains(listing.Dirs, a.Path), err
}

func fileExists(ctx context.Context, env fn.Env, a pathArgs) (data.Value, error) {
	isFile, _, err := a.kind(ctx, env)
	return isFile, err
}

func dirExists(ctx context.Context, env fn.Env, a pathArgs) (data.Value, error) {
	_, isDir, err := a.kind(ctx, env)
	return isDir, err
}

func pathExists(ctx context.Context, env fn.Env, a pathArgs) (data.Value, error) {
	isFile, isDir, err := a.kind(ctx, env)
	return isFile || isDir, err
}

type findArgs struct {
	Start   data.Value `arg:"startpath,required" doc:"where to start, such as tpldir; empty for the top"`
	Names   []string   `arg:"filenames,required" doc:"a name, or several in order of preference"`
	Saltenv string     `arg:"saltenv" default:"base" doc:"the environment"`
}

func findUp(ctx context.Context, env fn.Env, a findArgs) (data.Value, error) {
	listing, err := env.Files().List(ctx, a.Saltenv, "")
	if err != nil {
		return nil, err
	}
	exists := func(name string) bool {
		return slices.Contains(listing.Files, name) || slices.Contains(listing.Dirs, name)
	}
	start := "."
	if data.Truthy(a.Start) {
		start = path.Clean(data.Str(a.Start))
	}
	if start != "." && !exists(start) {
		return nil, fmt.Errorf("the starting path %q is not in the state tree", start)
	}
	for dir := start; ; dir = path.Dir(dir) {
		for _, name := range a.Names {
			if candidate := path.Join(dir, name); exists(candidate) {
				return candidate, nil
			}
		}
		if dir == "." {
			return nil, fmt.Errorf("none of %q is in %q or above it", a.Names, start)
		}
	}
}
