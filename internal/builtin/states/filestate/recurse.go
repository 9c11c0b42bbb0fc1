package filestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// parallelLooks hides the round trips to the master.
const parallelLooks = 8

type recurseArgs struct {
	nameArg
	selection
	ownerArgs
	DirMode       data.Value `arg:"dir_mode" doc:"the mode of directories"`
	FileMode      data.Value `arg:"file_mode" doc:"the mode of files, or keep for those on the file server"`
	SymMode       data.Value `arg:"sym_mode" doc:"the mode of directories that are made only for links"`
	Clean         bool       `arg:"clean" doc:"remove what neither the source nor a file state that this one requires has"`
	ForceSymlinks bool       `arg:"force_symlinks" doc:"with keep_symlinks, replace what is in the way of a link"`
	writeArgs
	sourceArgs
}

// A step is the plan for one path of a tree.
type step struct {
	path string
	state.Plan
}

// A mirror is a folder that is to match a tree of the file server.
type mirror struct {
	recurseArgs
	env      fn.Env
	path     string
	tree     tree
	template filesource.Template
	dirs     file.Perms
	fileMode file.Mode
	keepMode bool
}

func recurse(ctx context.Context, env fn.Env, a recurseArgs) (_ state.Plan, err error) {
	if a.Variables.Has("mode") {
		return fail("'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.")
	}
	m := &mirror{recurseArgs: a, env: env}
	a.FileMode, m.keepMode = cutKeep(a.FileMode)
	var problems [3]error
	m.path, problems[0] = a.path()
	m.fileMode, problems[1] = file.ParseMode(a.FileMode)
	m.template, problems[2] = a.template()
	if err := errors.Join(problems[:]...); err != nil {
		return state.Plan{}, err
	}
	if m.tree, err = a.list(ctx, env, ""); err != nil {
		return state.Plan{}, err
	}
	return a.with(ctx, a.DirMode, func(perms file.Perms) (state.Plan, error) {
		m.dirs = perms
		return m.plan(ctx)
	})
}

func (m *mirror) plan(ctx context.Context) (state.Plan, error) {
	top, _, err := file.Look(m.path, true)
	if err != nil {
		return state.Plan{}, err
	} else if top.Exists() && !top.IsDir() {
		return fail("The path %s exists and is not a directory", m.path)
	}
	steps, err := m.steps(ctx)
	if err != nil {
		return state.Plan{}, err
	}
	cleaning, strays, err := m.lookForStrays(ctx)
	if err != nil {
		return state.Plan{}, err
	} else if top.Exists() && len(steps)+len(strays) == 0 {
		return fine("The directory %s is in the correct state", m.path)
	}
	changes, sections := &data.Map{}, []string{}
	for _, s := range steps {
		if s.Changes.Len() > 0 {
			changes.Set(s.path, s.Changes)
		}
		sections = append(sections, "#### "+s.path+" ####\n"+s.Comment)
	}
	if strays != nil {
		sections = append(sections, "#### removed ####\n"+cleaning.name+"/"+strings.Join(strays, "\n"+cleaning.name+"/"))
	}
	apply := func(ctx context.Context, result *state.Result) error {
		result.Changes = &data.Map{}
		if err := file.MakeDirs(m.path, m.dirs); err != nil {
			return err
		}
		if !top.Exists() && len(steps) > 1 && steps[0].path == filepath.Clean(m.path) { // Salt does not report this one.
			steps = steps[1:]
		}
		if err := applyAll(ctx, steps, result.Changes); err != nil {
			return err
		}
		return cleaning.remove(strays, result.Changes)
	}
	return state.Plan{Changes: changes, Comment: strings.TrimSpace(strings.Join(sections, "\n\n")), Done: "Recursively updated " + m.path, Apply: apply}, nil
}

// applyAll goes on past a failure, as Salt does.
func applyAll(ctx context.Context, steps []step, changes *data.Map) error {
	var failures []error
	for _, s := range steps {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var result state.Result
		if err := s.Apply(ctx, &result); err != nil {
			failures = append(failures, stepError(s.path, err))
		} else if made := cmp.Or(result.Changes, s.Changes); made.Len() > 0 {
			changes.Set(s.path, made)
		}
	}
	return errors.Join(failures...)
}

func stepError(path string, err error) error { return fmt.Errorf("#### %s ####\n%w", path, err) }

// steps returns those that have something to do: directories, then links, then files.
func (m *mirror) steps(ctx context.Context) ([]step, error) {
	paths := slices.Concat(m.tree.dirs, slices.Sorted(maps.Keys(m.tree.links)), m.tree.files)
	steps := make([]step, len(paths))
	all, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	work := func() (err error) {
		for i := int(next.Add(1) - 1); i < len(steps) && ctx.Err() == nil; i = int(next.Add(1) - 1) {
			s, look := &steps[i], m.lookAtFile
			if i < len(m.tree.dirs) {
				look = m.lookAtDir
			} else if i < len(m.tree.dirs)+len(m.tree.links) {
				look = m.lookAtLink
			}
			s.path = filepath.Join(m.path, paths[i])
			if s.Plan, err = look(ctx, paths[i], s.path); err != nil {
				return stepError(s.path, err)
			}
		}
		return ctx.Err()
	}
	var err error
	if m.template.Engine != "" { // A template may call any function, so it runs on the state's own thread.
		err = work()
	} else {
		for range parallelLooks {
			all.Go(work)
		}
	}
	err = cmp.Or(all.Wait(), err)
	return slices.DeleteFunc(steps, func(s step) bool { return s.Apply == nil }), err
}

func (m *mirror) lookAtDir(ctx context.Context, _, full string) (state.Plan, error) {
	f := folder{directoryArgs: directoryArgs{Makedirs: true, AllowSymlink: true, Force: m.Clean && !isDir(full)}, path: full, perms: m.dirs}
	return f.plan(ctx, m.env)
}

func (m *mirror) lookAtLink(_ context.Context, inside, full string) (state.Plan, error) {
	mode, err := file.ParseMode(m.SymMode)
	if err != nil {
		return state.Plan{}, err
	}
	link := symlinkArgs{Target: m.tree.links[inside], Force: m.ForceSymlinks, Makedirs: true}
	return link.plan(full, m.dirs.WithMode(cmp.Or(mode, m.dirs.Mode)))
}

func (m *mirror) lookAtFile(ctx context.Context, inside, full string) (state.Plan, error) {
	source := filesource.Source{URL: "salt://" + path.Join(m.tree.top, inside) + "?saltenv=" + m.tree.saltenv}
	r := &regular{
		writeArgs: m.writeArgs, env: m.env, path: full, perms: m.dirs.WithMode(m.fileMode), keepMode: m.keepMode,
		replace: m.Replace, noFollow: !m.FollowSymlinks, bulk: true, displace: m.Clean && m.Replace,
	}
	r.content = func() (*content, error) { return m.contentOf(ctx, r, source, m.template) }
	plan, err := r.plan(ctx)
	if err != nil {
		return plan, err
	}
	return m.forgetting(ctx, m.env, source, plan)
}

func (m *mirror) lookForStrays(ctx context.Context) (*cleaner, []string, error) {
	if !m.Clean {
		return nil, nil, nil
	}
	c, err := newCleaner(m.path)
	if err == nil {
		err = c.keepRequired(ctx, m.env)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, dir := range m.tree.dirs {
		c.keep(dir, itself)
	}
	for _, path := range slices.AppendSeq(slices.Clone(m.tree.files), maps.Keys(m.tree.links)) {
		c.keep(path, withContents) // If a directory is there, its own step deals with that.
	}
	_, topmost, err := c.strays(ctx, m.Exclude)
	return c, topmost, err
}
