package cp

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

type cacheFileArgs struct {
	pathArgs
	SourceHash string `arg:"source_hash" doc:"the hash that an HTTP download must have; a copy that has it is not fetched again"`
	VerifySSL  bool   `arg:"verify_ssl" default:"true" doc:"check the certificate of the URL's host"`
	UseETag    bool   `arg:"use_etag" doc:"ask the server whether the cached copy is current"`
}

func cacheFile(ctx context.Context, env fn.Env, a cacheFileArgs) (data.Value, error) {
	return cache(ctx, env, Download{URL: a.Path, Saltenv: a.Saltenv, Hash: a.SourceHash, Unverified: !a.VerifySSL, ETag: a.UseETag})
}

func cache(ctx context.Context, env fn.Env, d Download) (data.Value, error) {
	f, name, err := d.Fetch(ctx, env)
	return orIfMissing(false, name, closed(f, err))
}

type cacheFilesArgs struct {
	Paths data.Value `arg:"paths,required" doc:"a list of URLs, or URLs joined by commas"`
	envArg
}

func cacheFiles(ctx context.Context, env fn.Env, a cacheFilesArgs) (data.Value, error) {
	paths, isList := data.Items(a.Paths)
	if !isList {
		paths = data.ListOf(strings.Split(data.Str(a.Paths), ",")...).Items
	}
	cached := &data.List{}
	for _, address := range paths {
		name, err := cache(ctx, env, Download{URL: data.Str(address), Saltenv: a.Saltenv})
		if err != nil {
			return nil, err
		}
		cached.Items = append(cached.Items, name)
	}
	return cached, nil
}

type cacheDirArgs struct {
	pathArgs
	IncludeEmpty bool     `arg:"include_empty" doc:"also make its empty folders"`
	Include      []string `arg:"include_pat" doc:"only paths that match a glob, or a regular expression after E@"`
	Exclude      []string `arg:"exclude_pat" doc:"no paths that match a glob, or a regular expression after E@"`
}

func cacheDir(ctx context.Context, env fn.Env, a cacheDirArgs) (data.Value, error) {
	saltenv, dir, err := saltPath(a.Path, a.in(env))
	if err != nil {
		return nil, err
	}
	listing, err := list(ctx, env, saltenv, dir)
	if err != nil {
		return nil, err
	}
	var names, dirs []string
	for _, name := range listing.Files {
		if selected, err := Selected(name, a.Include, a.Exclude); err != nil {
			return nil, err
		} else if selected {
			names = append(names, name)
		}
	}
	if a.IncludeEmpty {
		dirs = listing.EmptyDirs()
	}
	cached, err := copyAll(ctx, env, saltenv, names, dirs, func(name string) (files.Dest, error) {
		return cacheOf(env, "files").Dest(saltenv, name)
	})
	return data.ListOf(cached...), err
}

// Selected applies include_pat and exclude_pat, which are globs or, after E@, regular expressions.
func Selected(name string, include, exclude []string) (bool, error) {
	included, includeErr := matchesAny(include, name)
	excluded, excludeErr := matchesAny(exclude, name)
	return (included || strings.Join(include, "") == "") && !excluded, errors.Join(includeErr, excludeErr)
}

func matchesAny(patterns []string, name string) (bool, error) {
	for _, pattern := range patterns {
		expr, isRegex := strings.CutPrefix(pattern, "E@")
		if !isRegex {
			if glob.Match(pattern, name) {
				return true, nil
			}
			continue
		}
		re, err := regex.Compile(expr, 0)
		if err != nil {
			return false, err
		}
		if match, err := re.Search(name); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, nil
}

func cacheMaster(ctx context.Context, env fn.Env, a envArg) (data.Value, error) {
	return cacheDir(ctx, env, cacheDirArgs{pathArgs: pathArgs{"salt://", a}})
}

// localCopy returns the place in the cache of one of the minion's own files.
func localCopy(env fn.Env, name string) (files.Dest, error) {
	return cacheOf(env, "").Dest("localfiles", filepath.Join("/", WithoutDrive(name))[1:])
}

// WithoutDrive turns a path's drive or share into plain folders, so that the path can go below another.
func WithoutDrive(path string) string {
	volume := filepath.VolumeName(path)
	return strings.TrimLeft(strings.ReplaceAll(volume, ":", "_"), `\/.?`) + path[len(volume):]
}

type localArgs struct {
	Path string `arg:"path,required" doc:"a file on the minion"`
}

func cacheLocalFile(_ context.Context, env fn.Env, a localArgs) (data.Value, error) {
	f, err := files.OpenLocated(a.Path)
	if err != nil {
		return orIfMissing("", nil, err)
	}
	defer f.Close()
	dest, err := localCopy(env, a.Path)
	if err != nil {
		return nil, err
	}
	return dest.Path, closed(dest.Write(f))
}

type cacheDestArgs struct {
	URL string `arg:"url,required" doc:"the file's URL"`
	envArg
}

func cacheDest(_ context.Context, env fn.Env, a cacheDestArgs) (data.Value, error) {
	if name, local, err := localPath(a.URL); err != nil || local {
		return name, err
	}
	dest, err := Download{URL: a.URL, Saltenv: a.Saltenv}.cached(env)
	return dest.Path, err
}

func isCached(_ context.Context, env fn.Env, a pathArgs) (data.Value, error) {
	dest, err := Download{URL: a.Path, Saltenv: a.Saltenv}.cached(env)
	if filepath.IsAbs(a.Path) {
		dest, err = localCopy(env, a.Path)
	} else if !strings.Contains(a.Path, "://") {
		dest, err = cacheOf(env, "files").Dest(a.in(env), a.Path)
	}
	if _, missing := os.Stat(dest.Path); err != nil || missing != nil {
		return "", err
	}
	return dest.Path, nil
}

func listMinion(_ context.Context, env fn.Env, a envArg) (data.Value, error) {
	served, err := cacheOf(env, "files").Copies(a.in(env))
	if err != nil {
		return nil, err
	}
	local, err := cacheOf(env, "").Copies("localfiles")
	return data.ListOf(slices.Sorted(slices.Values(append(served, local...)))...), err
}
