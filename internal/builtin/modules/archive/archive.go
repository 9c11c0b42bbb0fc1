// Package archive is Salt's archive module. It reads tar and zip files itself, and has functions
// that run the host's tar, gzip, zip and unzip.
package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "archive.list", "List the members of a tar or zip file.", list)
	fn.Add(r, "archive.is_encrypted", "Report whether a zip file needs a password.", isEncrypted)
	fn.Add(r, "archive.unzip", "Unpack a zip file.", unzip)
	fn.Add(r, "archive.zip", "Make a zip file.", makeZip)
	fn.Add(r, "archive.tar", "Run tar, and return its output.", runTar)
	fn.Add(r, "archive.gzip", "Compress a file with gzip.", runGzip)
	fn.Add(r, "archive.gunzip", "Decompress a file with gunzip.", runGunzip)
	fn.Add(r, "archive.cmd_zip", "Make a zip file with the zip program.", runZip)
	fn.Add(r, "archive.cmd_unzip", "Unpack a zip file with the unzip program.", runUnzip)
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the archive's path or URL"`
}

type fetchArgs struct {
	Saltenv    string `arg:"saltenv" default:"base" doc:"the environment of a salt:// URL"`
	SourceHash string `arg:"source_hash" doc:"the hash that the archive must have"`
	UseETag    bool   `arg:"use_etag" doc:"ask a web server whether the cached copy is current"`
}

type cleanArg struct {
	Clean bool `arg:"clean" doc:"remove the cached copy afterwards"`
}

func (a fetchArgs) list(ctx context.Context, env fn.Env, url, format string, strip int, forget bool) (_ Listing, err error) {
	source := filesource.Source{URL: url, Saltenv: a.Saltenv, Hash: a.SourceHash, ETag: a.UseETag}
	var want filesource.Sum
	if a.SourceHash != "" {
		if want, err = source.Sum(ctx, env); err != nil {
			return Listing{}, err
		}
	}
	f, _, err := source.Open(ctx, env, want)
	if err != nil {
		return Listing{}, err
	}
	defer f.Close()
	listing, err := Archive{File: f, Format: format}.List(ctx, strip)
	if err == nil && forget {
		err = source.Forget(ctx, env)
	}
	return listing, err
}

type listArgs struct {
	nameArg
	Format  string `arg:"archive_format" doc:"tar or zip; by default as the name says"`
	Options string `arg:"options" doc:"ignored: gzip, bzip2, xz, lzma and zstd are recognised"`
	Strip   int    `arg:"strip_components" doc:"leave out this many leading parts of each name"`
	cleanArg
	Verbose bool `arg:"verbose" doc:"sort the names into directories, files and links"`
	fetchArgs
}

func list(ctx context.Context, env fn.Env, a listArgs) (data.Value, error) {
	format, err := Format(a.Format, a.Name)
	if err != nil {
		return nil, err
	} else if a.Strip < 0 {
		return nil, errors.New("'strip_components' must be a positive integer")
	}
	l, err := a.list(ctx, env, a.Name, format, a.Strip, a.Clean)
	if !a.Verbose {
		return data.ListOf(slices.Sorted(slices.Values(slices.Concat(l.Dirs, l.Files, l.Links)))...), err
	}
	dirs, files, links := l.TopLevel()
	return data.MapOf(
		"dirs", data.ListOf(l.Dirs...), "files", data.ListOf(l.Files...), "links", data.ListOf(l.Links...),
		"top_level_dirs", data.ListOf(dirs...), "top_level_files", data.ListOf(files...), "top_level_links", data.ListOf(links...),
	), err
}

type isEncryptedArgs struct {
	nameArg
	cleanArg
	fetchArgs
}

func isEncrypted(ctx context.Context, env fn.Env, a isEncryptedArgs) (data.Value, error) {
	l, err := a.list(ctx, env, a.Name, "zip", 0, a.Clean)
	return l.Encrypted, err
}

type unzipArgs struct {
	ZipFile  string     `arg:"zip_file,required" doc:"the archive's path"`
	Dest     string     `arg:"dest,required" doc:"the folder to unpack into"`
	Excludes data.Value `arg:"excludes" doc:"members to leave out: a list, or names joined by commas"`
	Options  string     `arg:"options" doc:"options for the unzip program, which archive.unzip does not use"`
	runArgs
	Trim     data.Value `arg:"trim_output" doc:"list at most this many members; True is 100"`
	Password string     `arg:"password" doc:"the password; with one, the unzip program is not used"`
}

type nativeUnzipArgs struct {
	unzipArgs
	ExtractPerms bool `arg:"extract_perms" default:"true" doc:"give members their own modes"`
}

func unzip(ctx context.Context, env fn.Env, a nativeUnzipArgs) (data.Value, error) {
	if a.Runas != "" { // Only a program can run as another user.
		a.Options = "-o"
		return runUnzip(ctx, env, a.unzipArgs)
	} else if err := a.render(ctx, env, &a.ZipFile, &a.Dest); err != nil {
		return nil, err
	}
	f, err := files.OpenLocated(a.ZipFile)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := file.MakeDirs(a.Dest, file.Perms{}); err != nil {
		return nil, err
	}
	names, err := Archive{f, "zip", a.Password}.Extract(ctx, Extraction{Dest: a.Dest, Exclude: usertool.Split(a.Excludes), NoModes: !a.ExtractPerms})
	return data.ListOf(TrimNoting(names, a.Trim)...), err
}
