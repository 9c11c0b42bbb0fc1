package archive

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type templateArg struct {
	Template string `arg:"template" doc:"an engine, such as jinja, that renders the paths first"`
}

func (a templateArg) render(ctx context.Context, env fn.Env, texts ...*string) (err error) {
	for _, text := range texts {
		if *text, err = (filesource.Template{Engine: a.Template}).Render(ctx, env, *text); err != nil {
			return err
		}
	}
	return nil
}

type runasArg struct {
	Runas string `arg:"runas" doc:"the user to run the program as"`
}

type runArgs struct {
	templateArg
	runasArg
}

type cwdArg struct {
	Cwd string `arg:"cwd" doc:"the folder that relative paths start from"`
}

// run returns the lines that a program prints, with its exit status. The paths of sources follow args.
func (a runArgs) run(ctx context.Context, env fn.Env, cwd, name string, args []string, sources data.Value) (data.Value, error) {
	for i := range args {
		if err := a.render(ctx, env, &args[i]); err != nil {
			return nil, err
		}
	}
	paths, err := a.expand(ctx, env, sources, cwd)
	if err != nil {
		return nil, err
	}
	out, err := hosttool.Command{Name: name, Args: append(args, paths...), Dir: cwd, User: a.Runas, Timeout: -1}.Run(ctx)
	return fn.Result{Value: data.ListOf(slices.Concat(Lines(out.Stdout), Lines(out.Stderr))...), Retcode: out.Code}, err
}

// Lines splits a program's output.
func Lines(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
}

// operand keeps a path from passing for an option.
func operand(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

// expand reads an argument that lists paths, which may be globs. It renders them first: a template
// may hold commas and brackets, and the name of a file that a glob finds must not be run as one.
func (a templateArg) expand(ctx context.Context, env fn.Env, sources data.Value, cwd string) (paths []string, err error) {
	patterns := usertool.Split(sources)
	if text, isText := sources.(string); isText {
		err = a.render(ctx, env, &text)
		patterns = data.SplitCommas(text)
	} else {
		for i := 0; i < len(patterns) && err == nil; i++ {
			err = a.render(ctx, env, &patterns[i])
		}
	}
	if err != nil {
		return nil, err
	}
	for _, source := range patterns {
		prefix := ""
		if cwd != "" && !filepath.IsAbs(source) {
			prefix = cwd + "/"
		}
		if !strings.ContainsAny(source, "*?[") {
			paths = append(paths, operand(source))
			continue
		}
		for _, match := range file.ExpandGlob(prefix + source) {
			paths = append(paths, operand(strings.TrimPrefix(match, prefix)))
		}
	}
	return paths, nil
}

type tarArgs struct {
	Options string     `arg:"options,required" doc:"tar's options, ending in f, such as czf"`
	TarFile string     `arg:"tarfile,required" doc:"the archive's path"`
	Sources data.Value `arg:"sources" doc:"paths or globs: a list, or joined by commas"`
	Dest    string     `arg:"dest" doc:"the folder to unpack into"`
	cwdArg
	runArgs
}

func runTar(ctx context.Context, env fn.Env, a tarArgs) (data.Value, error) {
	if strings.TrimSpace(a.Options) == "" {
		return nil, errors.New("options: tar needs some, such as xf")
	}
	args := append(strings.Fields(a.Options), operand(a.TarFile))
	if a.Dest != "" {
		args = append(args, "-C", operand(a.Dest))
	}
	return a.run(ctx, env, a.Cwd, "tar", args, a.Sources)
}

type gzipOptions struct {
	runArgs
	Options string `arg:"options" doc:"options for the program"`
}

type gzipArgs struct {
	Path string `arg:"sourcefile,required" doc:"the file"`
	gzipOptions
}

func runGzip(ctx context.Context, env fn.Env, a gzipArgs) (data.Value, error) {
	return a.run(ctx, env, "", "gzip", append(strings.Fields(a.Options), operand(a.Path)), nil)
}

type gunzipArgs struct {
	Path string `arg:"gzipfile,required" doc:"the file"`
	gzipOptions
}

func runGunzip(ctx context.Context, env fn.Env, a gunzipArgs) (data.Value, error) {
	return a.run(ctx, env, "", "gunzip", append(strings.Fields(a.Options), operand(a.Path)), nil)
}

type zipArgs struct {
	ZipFile string     `arg:"zip_file,required" doc:"the archive's path"`
	Sources data.Value `arg:"sources,required" doc:"paths or globs: a list, or joined by commas"`
	templateArg
	cwdArg
	runasArg
}

func runZip(ctx context.Context, env fn.Env, a zipArgs) (data.Value, error) {
	return runArgs{a.templateArg, a.runasArg}.run(ctx, env, a.Cwd, "zip", []string{"-r", operand(a.ZipFile)}, a.Sources)
}

func runUnzip(ctx context.Context, env fn.Env, a unzipArgs) (data.Value, error) {
	if a.Password != "" && (a.Options != "" || a.Runas != "") {
		return nil, ErrPasswordOnCommandLine
	} else if a.Password != "" {
		return unzip(ctx, env, nativeUnzipArgs{a, true})
	} else if err := a.render(ctx, env, &a.ZipFile, &a.Dest); err != nil {
		return nil, err
	}
	lines, err := Unzip(ctx, a.ZipFile, a.Dest, a.Options, a.Runas, usertool.Split(a.Excludes))
	return data.ListOf(TrimNoting(lines, a.Trim)...), err
}

// ErrPasswordOnCommandLine refuses to show a password to every user of the host.
var ErrPasswordOnCommandLine = errors.New("password cannot go with options or runas: the unzip program takes it only where every user can read it")

// Unzip runs the unzip program, and returns what it printed.
func Unzip(ctx context.Context, zipFile, dest, options, user string, excludes []string) ([]string, error) {
	args, err := process.SplitWords(options)
	if err != nil {
		return nil, fmt.Errorf("options: %w", err)
	}
	if args = append(args, operand(zipFile), "-d", operand(dest)); len(excludes) > 0 {
		args = append(append(args, "-x"), excludes...)
	}
	out, err := hosttool.Command{Name: "unzip", Args: args, User: user, Timeout: -1}.Do(ctx)
	return Lines(out.Stdout), err
}
