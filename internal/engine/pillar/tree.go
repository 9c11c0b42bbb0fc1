package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// A tree is pillar_roots or a git branch, as one compilation reads it.
type tree struct {
	*Compiler
	view  *view
	files files.Source
	envs  []string

	only   string // if set, the one environment that counts
	topsOf string // if set, the one environment whose top file is read
}

// rootTree returns pillar_roots. There, __env__ stands for the environment that is asked for.
func (c *Compiler) rootTree(v *view) *tree {
	t := &tree{Compiler: c, view: v, files: c.roots, envs: c.rootEnvs, only: v.pillarenv}
	if i := slices.Index(t.envs, anyEnv); i >= 0 {
		t.envs = slices.Delete(slices.Clone(t.envs), i, i+1)
		if asked := cmp.Or(v.pillarenv, v.saltenv, "base"); !slices.Contains(t.envs, asked) {
			t.envs = append(t.envs, asked)
		}
	}
	if t.only == "" && c.cfg.PillarMergeStrategy == "none" {
		t.topsOf = cmp.Or(v.saltenv, "base")
	}
	return t
}

// addTo merges into pillar the files that the top gives to the minion.
func (t *tree) addTo(ctx context.Context, pillar *data.Map) error {
	merged, err := t.top(ctx)
	if err != nil {
		return err
	}
	for _, section := range merged.Sections {
		if t.only != "" && section.Env != t.only {
			continue
		}
		matches, err := t.matcher.Select(ctx, section, t.view.minion())
		if err != nil {
			return failure(err)
		}
		if err := t.addMatches(ctx, pillar, section, matches); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) addMatches(ctx context.Context, pillar *data.Map, section top.Section, matches []top.Match) error {
	e, done := t.environment(section.Env), map[string]bool{}
	e.entries = section.Entries
	for _, match := range matches {
		where := func(words ...string) string {
			return match.File.Where(append([]string{section.Env, match.Target.Expr}, words...)...)
		}
		if !slices.Contains(t.envs, section.Env) {
			if section.Env == "base" || len(match.Names) == 0 {
				continue // As in Salt: a branch may carry the top file of the one that it was made from.
			}
			return failure(fmt.Errorf("%s: there is no pillar environment '%s'", where(), section.Env))
		}
		if match.Claimed && len(match.Names) > 0 {
			t.warnOfClaim(match.Target, func() string { return where() })
		}
		for _, pattern := range match.Names {
			if done[pattern] {
				continue
			}
			done[pattern] = true
			if err := e.addNamed(ctx, pillar, pattern, func() string { return where(pattern) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// top renders and merges the top files of the environments that count, and those that they include.
func (t *tree) top(ctx context.Context) (*top.Top, error) {
	var tops []*top.Top
	path := top.Path(t.cfg.StateTop)
	for _, name := range t.envs {
		if wanted := cmp.Or(t.only, t.topsOf); wanted != "" && name != wanted {
			continue
		}
		e := t.environment(name)
		file, err := e.read(ctx, "", path)
		if err != nil {
			return nil, err
		} else if file == nil {
			continue
		}
		more, err := e.tops(ctx, file)
		if err != nil {
			return nil, err
		}
		tops = append(tops, more...)
	}
	return top.Merge(tops...), nil
}

// An environment reads the files of one environment of a tree, for one compilation.
type environment struct {
	*tree
	name    string
	entries []top.Entry // of the top, for those with ignore_missing

	available []string             // every SLS name, once a glob has needed them
	rendered  map[string]*data.Map // by SLS name, without what each includes
	depth     int                  // of the includes under way
}

func (t *tree) environment(name string) *environment { return &environment{tree: t, name: name} }

// A source is a file that was read.
type source struct {
	top.File
	sls, path string
}

// tops returns a top file, and after it those that it leads to, each once.
func (e *environment) tops(ctx context.Context, first *source) (tops []*top.Top, err error) {
	queue := []*source{first}
	for i := 0; i < len(queue); i++ {
		file := queue[i]
		value, err := e.render(ctx, file, "", nil)
		if err != nil {
			return nil, err
		}
		parsed, err := top.Parse(value, &file.File)
		if err != nil {
			return nil, failure(err)
		}
		tops = append(tops, parsed)
		for _, pattern := range parsed.Includes {
			included, err := e.find(ctx, pattern)
			if err != nil {
				return nil, err
			} else if len(included) == 0 {
				return nil, e.missing(file.Where("include", pattern), pattern)
			}
			for _, next := range included {
				if !slices.ContainsFunc(queue, func(s *source) bool { return s.path == next.path }) {
					queue = append(queue, next)
				}
			}
		}
	}
	return tops, nil
}

// find reads the files that an SLS name or a glob stands for, if there are any.
func (e *environment) find(ctx context.Context, pattern string) (found []*source, err error) {
	names := []string{pattern}
	if strings.ContainsAny(pattern, "*?[") {
		if names, err = e.expand(ctx, pattern); err != nil {
			return nil, err
		}
	}
	for _, sls := range names {
		var file *source
		for _, path := range top.PathsOf(sls) {
			if file, err = e.read(ctx, sls, path); file != nil || err != nil {
				break
			}
		}
		switch {
		case err != nil:
			return nil, err
		case file != nil:
			found = append(found, file)
		case sls != pattern:
			return nil, failure(fmt.Errorf("SLS '%s', which a glob matches, cannot be read: no dot may come before .sls in its path", sls))
		}
	}
	return found, nil
}

func (e *environment) expand(ctx context.Context, pattern string) ([]string, error) {
	if e.available == nil {
		listing, err := e.files.List(ctx, e.name, "")
		if err != nil {
			return nil, secretFailure(fmt.Sprintf("environment '%s' cannot be listed", e.name), err)
		}
		e.available = listing.SLSNames()
	}
	compiled := glob.Compile(strings.ReplaceAll(pattern, "/", "."))
	return slices.DeleteFunc(slices.Clone(e.available), func(name string) bool { return !compiled.Match(name) }), nil
}

// read returns nil for a file that is not there.
func (e *environment) read(ctx context.Context, sls, path string) (*source, error) {
	text, err := e.files.ReadFile(ctx, e.name, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, e.placed(failure(fmt.Errorf("%s cannot be read: %w", path, err)))
	}
	file := &source{File: top.File{Name: path, Text: text}, sls: sls, path: path}
	if e.name != "base" {
		file.Name = e.label() + ": " + path
	}
	return file, nil
}

func (e *environment) render(ctx context.Context, file *source, sls string, defaults *data.Map) (data.Value, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, failure(err)
	}
	value, err := render.Render(ctx, render.Request{
		Env: e.view, Files: e.files, Saltenv: e.name, SLS: sls, Path: file.path, Text: file.Text, Context: defaults,
		OwnGrains: e.view.ownGrains,
	})
	if err != nil {
		return nil, e.placed(renderFailure(err))
	}
	return value, nil
}

// placed names the environment of a failure, unless it is the usual one.
func (e *environment) placed(err error) error {
	if e.name == "base" {
		return err
	}
	return within(e.label(), err)
}

func (e *environment) label() string { return "environment '" + e.name + "'" }

func (e *environment) missing(where, name string) error {
	return failure(fmt.Errorf("%s: SLS '%s' is not available in %s", where, name, e.label()))
}
