package runners

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerFileserver(r *fn.Registry) {
	add(r, "fileserver.envs", "List the file server's environments.", fileEnvs)
	add(r, "fileserver.file_list", "List the files of an environment.",
		fileLister(func(l files.Listing) data.Value { return data.ListOf(l.Files...) }))
	add(r, "fileserver.dir_list", "List the folders of an environment.",
		fileLister(func(l files.Listing) data.Value { return data.ListOf(l.Dirs...) }))
	add(r, "fileserver.empty_dir_list", "List the empty folders of an environment.",
		fileLister(func(l files.Listing) data.Value { return data.ListOf(l.EmptyDirs()...) }))
	add(r, "fileserver.symlink_list", "Show the links of an environment, with their targets.", fileLister(linkTargets))
	add(r, "fileserver.update", "Fetch the git remotes now.", updateFiles)
	add(r, "fileserver.clear_cache", "Replace the copies of the git remotes by new ones.", clearFiles)
	add(r, "fileserver.clear_file_list_cache", "Do nothing: listings are never out of date.",
		func(context.Context, *Env, fileListArgs) (data.Value, error) { return &data.Map{}, nil })
}

type backendArgs struct {
	Backend []string `arg:"backend" doc:"only these backends, or all but those with a leading dash"`
}

func (a backendArgs) server(e *Env) (*files.Server, error) {
	return e.Master.Files.Only(data.SplitCommas(a.Backend...))
}

type fileEnvsArgs struct {
	backendArgs
	Sources bool `arg:"sources" doc:"list them for each backend"`
}

func fileEnvs(ctx context.Context, e *Env, a fileEnvsArgs) (data.Value, error) {
	sorted := func(names ...string) (data.Value, error) {
		server, err := backendArgs{names}.server(e)
		if err != nil {
			return nil, err
		}
		envs, err := server.Envs(ctx)
		slices.Sort(envs)
		return data.ListOf(envs...), err
	}
	if !a.Sources {
		return sorted(a.Backend...)
	}
	server, err := a.server(e)
	if err != nil {
		return nil, err
	}
	byBackend := &data.Map{}
	for _, name := range server.Backends() {
		envs, err := sorted(name)
		if err != nil {
			return nil, err
		}
		byBackend.Set(name, envs)
	}
	return byBackend, nil
}

type fileListArgs struct {
	Saltenv string `arg:"saltenv" default:"base" doc:"the environment"`
	backendArgs
}

func fileLister(pick func(files.Listing) data.Value) func(context.Context, *Env, fileListArgs) (data.Value, error) {
	return func(ctx context.Context, e *Env, a fileListArgs) (data.Value, error) {
		server, err := a.server(e)
		if err != nil {
			return nil, err
		}
		listing, err := server.List(ctx, a.Saltenv, "")
		if errors.Is(err, fs.ErrNotExist) {
			e.Notify("there is no environment " + a.Saltenv)
			err = nil
		}
		return pick(listing), err
	}
}

func linkTargets(l files.Listing) data.Value {
	targets := &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(l.Symlinks)) {
		targets.Set(name, l.Symlinks[name])
	}
	return targets
}

type updateFilesArgs struct {
	backendArgs
	Remotes []string `arg:"remotes,keyword" doc:"only these remotes, by name or URL"`
}

func updateFiles(ctx context.Context, e *Env, a updateFilesArgs) (data.Value, error) {
	server, err := a.server(e)
	if err != nil {
		return nil, err
	}
	return true, server.Update(ctx, data.SplitCommas(a.Remotes...)...)
}

func clearFiles(ctx context.Context, e *Env, a backendArgs) (data.Value, error) {
	server, err := a.server(e)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(server.Backends(), "gitfs") {
		return "No cache was cleared", nil
	}
	return data.MapOf("cleared", data.ListOf("gitfs")), server.ClearCache(ctx)
}
