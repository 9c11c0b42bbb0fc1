package cp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/engine/fetch"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// parallelCopies hides the round trips of a folder with many files.
const parallelCopies = 8

type copyArgs struct {
	Path string `arg:"path,required" doc:"a salt:// URL, which may end in ?saltenv=NAME"`
	Dest string `arg:"dest,required" doc:"where to put it"`
	envArg
}

type templatedNames struct {
	Template  string     `arg:"template" doc:"an engine, such as jinja, that renders path and dest first"`
	Gzip      data.Value `arg:"gzip" doc:"ignored: transfers are not compressed"`
	Pillarenv string     `arg:"pillarenv,keyword" doc:"for the template: the pillar environment"`
	Pillar    *data.Map  `arg:"pillar,keyword" doc:"for the template: values laid over the pillar"`
	Rest      *data.Map  `arg:"**kwargs" doc:"ignored"`
}

// apply renders the names in a, and splits its path.
func (t templatedNames) apply(ctx context.Context, env fn.Env, a *copyArgs) (saltenv, name string, err error) {
	if t.Template == "" {
		return saltPath(a.Path, a.in(env))
	}
	request := render.Request{Env: env, Files: env.Files(), Saltenv: a.in(env)}
	if t.Pillarenv != "" || t.Pillar != nil {
		pillar, err := env.Fleet().RenderPillar(ctx, fn.PillarRequest{Pillarenv: t.Pillarenv, Override: t.Pillar})
		if err != nil {
			return "", "", err
		}
		request.Context = data.MapOf("pillar", pillar)
	}
	for _, name := range []*string{&a.Path, &a.Dest} {
		request.Text = []byte(*name)
		if *name, err = render.Text(ctx, t.Template, request); err != nil {
			return "", "", fn.SaltError("Failed to render file path with error: %w", err)
		}
	}
	return saltPath(a.Path, a.in(env))
}

func saltPath(address, defaultEnv string) (saltenv, name string, err error) {
	saltenv, name, ok := files.ParseURL(address, defaultEnv)
	if !ok {
		return "", "", fn.SaltError("Unsupported path: %s", fetch.Redact(address))
	}
	name, err = files.Clean(name)
	return saltenv, name, err
}

// destination returns where d goes: the cache for "", and inside dest if that is a folder.
// It reports false, and tells the caller, if the folder is missing and is not to be made.
func destination(env fn.Env, d Download, dest string, makedirs bool) (files.Dest, bool, error) {
	if dest == "" {
		cached, err := d.cached(env)
		return cached, true, err
	}
	if isDir(dest) || strings.HasSuffix(filepath.ToSlash(dest), "/") {
		dest = filepath.Join(dest, d.baseName())
	}
	to := files.Dest{Path: dest, Mode: 0o666, MakeDirs: 0o777}
	if dir := filepath.Dir(dest); !makedirs && !isDir(dir) {
		env.Notify("the folder " + dir + " does not exist; makedirs=True would make it")
		return to, false, nil
	}
	return to, true, nil
}

type getFileArgs struct {
	copyArgs
	Makedirs bool `arg:"makedirs" doc:"make the folders above dest"`
	templatedNames
}

func getFile(ctx context.Context, env fn.Env, a getFileArgs) (data.Value, error) {
	if _, _, err := a.apply(ctx, env, &a.copyArgs); err != nil {
		return nil, err
	}
	d := Download{URL: a.Path, Saltenv: a.Saltenv}
	dest, ready, err := destination(env, d, a.Dest, a.Makedirs)
	if err != nil || !ready {
		return false, err
	}
	return orIfMissing("", dest.Path, closed(d.To(ctx, env, dest)))
}

type getDirArgs struct {
	copyArgs
	templatedNames
}

func getDir(ctx context.Context, env fn.Env, a getDirArgs) (data.Value, error) {
	saltenv, dir, err := a.apply(ctx, env, &a.copyArgs)
	if err != nil {
		return nil, err
	} else if a.Dest == "" {
		return nil, errors.New("dest is empty")
	}
	listing, err := list(ctx, env, saltenv, dir)
	if err != nil {
		return nil, err
	}
	copied, err := copyAll(ctx, env, saltenv, listing.Files, listing.EmptyDirs(), func(name string) (files.Dest, error) {
		inside, err := files.Clean(strings.TrimPrefix(name, path.Dir(dir)+"/"))
		return files.Dest{Path: filepath.Join(a.Dest, inside), Mode: 0o666, MakeDirs: 0o777}, err
	})
	slices.Sort(copied)
	return data.ListOf(copied...), err
}

// copyAll copies files of the file server and makes empty folders, and returns their local paths.
func copyAll(ctx context.Context, env fn.Env, saltenv string, names, dirs []string, place func(string) (files.Dest, error)) ([]string, error) {
	copied := make([]string, len(names)+len(dirs))
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(parallelCopies)
	for i, name := range slices.Concat(names, dirs) {
		all.Go(func() error {
			dest, err := place(name)
			if copied[i] = dest.Path; err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			} else if i >= len(names) {
				return os.MkdirAll(dest.Path, dest.MakeDirs)
			}
			return closed(files.Copy(ctx, env.Files(), saltenv, name, dest))
		})
	}
	return copied, all.Wait()
}

type getURLArgs struct {
	Path string  `arg:"path,required" doc:"a salt://, http://, https:// or file:// URL"`
	Dest *string `arg:"dest" default:"''" doc:"where to put it: the cache if empty, or None to return the content"`
	envArg
	Makedirs   bool   `arg:"makedirs" doc:"make the folders above dest"`
	SourceHash string `arg:"source_hash" doc:"the hash that an HTTP download must have; a copy that has it is not fetched again"`
}

func getURL(ctx context.Context, env fn.Env, a getURLArgs) (data.Value, error) {
	d := Download{URL: a.Path, Saltenv: a.Saltenv, Hash: a.SourceHash}
	if a.Dest == nil {
		return content(ctx, env, d)
	}
	if name, local, err := localPath(a.Path); err != nil || local {
		return name, err // As in Salt, a local file stays where it is.
	}
	dest, ready, err := destination(env, d, *a.Dest, a.Makedirs)
	if err != nil || !ready {
		if IsHTTP(a.Path) {
			return "", err
		}
		return false, err
	}
	return orIfMissing(false, dest.Path, closed(d.To(ctx, env, dest)))
}

func getFileStr(ctx context.Context, env fn.Env, a pathArgs) (data.Value, error) {
	return content(ctx, env, Download{URL: a.Path, Saltenv: a.Saltenv})
}

func content(ctx context.Context, env fn.Env, d Download) (data.Value, error) {
	raw, err := d.Read(ctx, env)
	if !utf8.Valid(raw) {
		return raw, err
	}
	return orIfMissing(false, string(raw), err)
}

type getTemplateArgs struct {
	Path     string `arg:"path,required" doc:"the template's URL"`
	Dest     string `arg:"dest,required" doc:"where to put the result: the cache if empty"`
	Template string `arg:"template" default:"jinja" doc:"the engine"`
	envArg
	Makedirs  bool      `arg:"makedirs" doc:"make the folders above dest"`
	Variables *data.Map `arg:"**kwargs" doc:"variables for the template"`
}

func getTemplate(ctx context.Context, env fn.Env, a getTemplateArgs) (data.Value, error) {
	d := Download{URL: a.Path, Saltenv: a.Saltenv}
	source, err := d.Read(ctx, env)
	if err != nil {
		return orIfMissing("", nil, err)
	}
	request := render.Request{Env: env, Files: env.Files(), Text: source, Context: a.Variables}
	saltenv, name, served := files.ParseURL(a.Path, a.in(env))
	if request.Saltenv = saltenv; served {
		request.Path = path.Clean(name)
	}
	if nested, ok := a.Variables.Value("context").(*data.Map); ok { // Salt spreads this one among the rest.
		request.Context = a.Variables.Copy()
		request.Context.Update(nested)
	}
	text, err := render.Text(ctx, a.Template, request)
	if err != nil {
		return nil, err
	}
	dest, ready, err := destination(env, d, a.Dest, a.Makedirs)
	if a.Dest == "" { // Not over the cached template.
		dest, err = Download{URL: "rendered " + a.Path, Saltenv: saltenv}.external(env)
	}
	if err != nil || !ready {
		return "", err
	}
	dest.Mode = 0o600 // It may hold pillar.
	return dest.Path, closed(dest.Write(strings.NewReader(text)))
}
