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

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	parallelLooks = 8   // hides the round trips to the master
	stepsAhead    = 128 // how many files are fetched before the first of them is written
)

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
	content *content // what it is to write, if anything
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
	return a.with(a.DirMode, func(perms file.Perms) (state.Plan, error) {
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
	for i, s := range steps {
		if i%stepsAhead == 0 { // The writes stay on the state's own thread, which has its umask.
			ahead := steps[i:min(i+stepsAhead, len(steps))]
			_ = inParallel(ctx, len(ahead), parallelLooks, func(ctx context.Context, i int) error {
				ahead[i].content.fetchAhead(ctx)
				return nil
			})
		}
		if steps[i] = (step{}); ctx.Err() != nil { // Its content can go once it is written.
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
	workers := parallelLooks
	if m.template.Engine != "" { // A template may call any function, so it runs on the state's own thread.
		workers = 1
		m.readTemplates(ctx)
	}
	err := inParallel(ctx, len(steps), workers, func(ctx context.Context, i int) (err error) {
		s := &steps[i]
		switch s.path = filepath.Join(m.path, paths[i]); {
		case i < len(m.tree.dirs):
			s.Plan, err = m.lookAtDir(ctx, s.path)
		case i < len(m.tree.dirs)+len(m.tree.links):
			s.Plan, err = m.lookAtLink(paths[i], s.path)
		default:
			s.Plan, err = m.lookAtFile(ctx, paths[i], s)
		}
		if err != nil {
			return stepError(s.path, err)
		}
		return nil
	})
	return slices.DeleteFunc(steps, func(s step) bool { return s.Apply == nil }), err
}

// readTemplates asks for several at a time. The run remembers them, and a render reports any failure.
func (m *mirror) readTemplates(ctx context.Context) {
	if m.Replace {
		_ = inParallel(ctx, len(m.tree.files), parallelLooks, func(ctx context.Context, i int) error {
			_, err := m.sourceOf(m.tree.files[i]).Read(ctx, m.env)
			return err
		})
	}
}

func (m *mirror) lookAtDir(ctx context.Context, full string) (state.Plan, error) {
	f := folder{directoryArgs: directoryArgs{Makedirs: true, AllowSymlink: true, Force: m.Clean && !file.IsDir(full)}, path: full, perms: m.dirs}
	return f.plan(ctx, m.env)
}

func (m *mirror) lookAtLink(inside, full string) (state.Plan, error) {
	mode, err := file.ParseMode(m.SymMode)
	if err != nil {
		return state.Plan{}, err
	}
	link := symlinkArgs{Target: m.tree.links[inside], Force: m.ForceSymlinks, Makedirs: true}
	return link.plan(full, m.dirs.WithMode(cmp.Or(mode, m.dirs.Mode)))
}

func (m *mirror) sourceOf(inside string) filesource.Source {
	return filesource.Source{URL: "salt://" + path.Join(m.tree.top, inside) + "?saltenv=" + m.tree.saltenv}
}

func (m *mirror) lookAtFile(ctx context.Context, inside string, s *step) (state.Plan, error) {
	source := m.sourceOf(inside)
	r := &regular{
		writeArgs: m.writeArgs, env: m.env, path: s.path, perms: m.dirs.WithMode(m.fileMode), keepMode: m.keepMode,
		replace: m.Replace, noFollow: !m.FollowSymlinks, bulk: true, displace: m.Clean && m.Replace,
	}
	var loaded *content
	r.content = func() (_ *content, err error) {
		loaded, err = m.contentOf(ctx, r, source, m.template)
		return loaded, err
	}
	plan, err := r.plan(ctx)
	if err != nil {
		return plan, err
	} else if plan.Changes.Has("newfile") || plan.Changes.Has("diff") {
		s.content = loaded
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
