package pillar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

type fileTreeArgs struct {
	Root        string     `arg:"root_dir,required"`
	FollowLinks bool       `arg:"follow_dir_links"`
	Debug       bool       `arg:"debug"` // accepted, and of no effect
	KeepNewline data.Value `arg:"keep_newline" default:"false"`
	Pipeline    string     `arg:"render_default"`
	Blacklist   *data.List `arg:"renderer_blacklist"`
	Whitelist   *data.List `arg:"renderer_whitelist"`
	Template    bool       `arg:"template"`
}

// fileTree makes pillar of the folders under nodegroups/ and hosts/: names are keys, and contents values.
func (c *Compiler) fileTree(a fileTreeArgs) (reader, error) {
	_, isBool := a.KeepNewline.(bool)
	if _, isList := data.Items(a.KeepNewline); !isBool && !isList {
		return nil, errors.New("keep_newline must be True, False or a list of globs")
	}
	return func(ctx context.Context, v *view) (*data.Map, error) {
		if err := config.ValidID(v.id); err != nil {
			return nil, failure(err)
		}
		dirs, err := c.fileTreeRoots(a.Root, v.pillarenv)
		if err != nil {
			return nil, failure(err)
		}
		w := walker{Compiler: c, fileTreeArgs: a, view: a.limitRenderers(v), result: &data.Map{}}
		for _, dir := range dirs {
			if err := w.addRoot(ctx, dir); err != nil {
				return nil, err
			}
		}
		return w.result, nil
	}, nil
}

// fileTreeRoots looks for a relative root in each folder of the pillarenv.
func (c *Compiler) fileTreeRoots(root, pillarenv string) (dirs []string, err error) {
	if filepath.IsAbs(root) {
		return []string{root}, nil
	}
	if pillarenv == "" {
		return nil, errors.New("root_dir is relative, so it needs a pillarenv")
	}
	name := pillarenv
	if !slices.Contains(c.rootEnvs, name) && !strings.Contains(name, "/") {
		name = anyEnv
	}
	for _, env := range c.cfg.PillarRoots {
		if env.Name != name {
			continue
		}
		for _, dir := range env.Dirs {
			found, err := filepath.Glob(filepath.Join(strings.ReplaceAll(dir, anyEnv, pillarenv), root))
			if err != nil {
				return nil, fmt.Errorf("root_dir: %w", err)
			}
			dirs = append(dirs, found...)
		}
	}
	return slices.Compact(dirs), nil
}

func (a fileTreeArgs) limitRenderers(v *view) *view {
	if !a.Template {
		return v
	}
	limited := *v
	limited.opts = v.opts.Copy()
	for key, names := range map[string]*data.List{"renderer_blacklist": a.Blacklist, "renderer_whitelist": a.Whitelist} {
		if names != nil {
			limited.opts.Set(key, names)
		}
	}
	return &limited
}

// A walker reads a file tree for one minion.
type walker struct {
	*Compiler
	fileTreeArgs
	view   *view
	root   fs.FS // no path or link leads out of it
	result *data.Map
}

func (w walker) addRoot(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return failure(err)
	}
	defer root.Close()
	w.root = root.FS()
	tops, err := w.groupFolders(ctx)
	if err != nil {
		return err
	}
	if _, err := root.Lstat("hosts/" + w.view.id); !errors.Is(err, fs.ErrNotExist) {
		tops = append(tops, "hosts/"+w.view.id)
	}
	for _, top := range tops {
		content, err := w.folder(ctx, top, "")
		if err != nil {
			return err
		}
		merger{deep: true}.into(w.result, content)
	}
	return nil
}

// groupFolders returns, in order of name, the folders of the minion's nodegroups.
func (w walker) groupFolders(ctx context.Context) (folders []string, err error) {
	entries, err := fs.ReadDir(w.root, "nodegroups")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, failure(err)
	}
	minion := w.view.minion()
	definitions, err := minion.Nodegroups(ctx)
	if err != nil {
		return nil, failure(err)
	}
	for _, entry := range entries {
		name, folder := entry.Name(), "nodegroups/"+entry.Name()
		if _, defined := data.Step(definitions, name); !defined {
			continue
		}
		answer, err := w.matcher.Match(ctx, groupSpec(name), minion)
		if err != nil {
			return nil, groupFailure(name, err)
		}
		if answer.Selected && answer.Claimed {
			w.warnOfClaim(groupSpec(name), func() string { return path.Join(w.Root, folder) })
		}
		if answer.Selected {
			folders = append(folders, folder)
		}
	}
	return folders, nil
}

// folder reads the folder that is at dir below top.
func (w walker) folder(ctx context.Context, top, dir string) (*data.Map, error) {
	if strings.Count(dir, "/") > data.MaxDepth/4 {
		return nil, failure(fmt.Errorf("%s: folders are nested more than %d deep", top, data.MaxDepth/4))
	}
	entries, err := fs.ReadDir(w.root, path.Join(top, dir))
	if err != nil {
		return nil, failure(err)
	}
	content := &data.Map{}
	for _, entry := range entries {
		value, err := w.entry(ctx, top, path.Join(dir, entry.Name()), entry.Type()&fs.ModeSymlink != 0)
		if err != nil {
			return nil, err
		}
		content.Set(entry.Name(), value)
	}
	return content, nil
}

func (w walker) entry(ctx context.Context, top, name string, isLink bool) (data.Value, error) {
	full := path.Join(top, name)
	switch info, err := fs.Stat(w.root, full); {
	case err != nil:
		return nil, failure(err)
	case info.IsDir() && isLink && !w.FollowLinks:
		return &data.Map{}, nil
	case info.IsDir():
		return w.folder(ctx, top, name)
	case !info.Mode().IsRegular() || info.Size() > files.MaxRead:
		return nil, failure(fmt.Errorf("%s is not a regular file of at most %d MiB", full, files.MaxRead>>20))
	}
	content, err := fs.ReadFile(w.root, full)
	if err != nil {
		return nil, failure(err)
	}
	if !w.keepsNewline(name) {
		content = bytes.TrimSuffix(content, []byte("\n"))
	}
	switch {
	case !utf8.Valid(content):
		return content, nil
	case !w.Template || w.Pipeline == "" && !hasPipeline(content):
		return string(content), nil
	}
	value, err := render.Render(ctx, render.Request{Env: w.view, Files: w.roots, Path: full, Text: content, Default: w.Pipeline})
	if err != nil {
		return nil, renderFailure(err)
	}
	return value, nil
}

// hasPipeline tells a line such as #!jinja|gpg from the #!/bin/sh of a script.
func hasPipeline(content []byte) bool {
	return bytes.HasPrefix(content, []byte("#!")) && !bytes.HasPrefix(content, []byte("#!/"))
}

func (a fileTreeArgs) keepsNewline(name string) bool {
	patterns, _ := data.Items(a.KeepNewline)
	return a.KeepNewline == true || slices.ContainsFunc(patterns, func(pattern data.Value) bool {
		// Salt spells a file at the top as ./name.
		return glob.Match(data.Str(pattern), name) || path.Dir(name) == "." && glob.Match(data.Str(pattern), "./"+name)
	})
}
