package check

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/pillar"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A site is the trees of a master, or of a minion that has none.
type site struct {
	cfg   *config.Common // with a scratch cachedir, and without the sources that cannot be used
	scope Scope

	states, pillars *tree
	compiler        *pillar.Compiler
	partial         bool // some source of files or pillar was left out
	customPillars   []string
}

// absence says how grave it is that a file is not there.
func (s *site) absence() Severity {
	if s.partial {
		return Unchecked
	}
	return Error
}

// A tree is a set of environments.
type tree struct {
	*site
	files    files.Source
	roots    []config.FileEnv
	label    string // for a file that is in no folder of this host
	isPillar bool
}

// nameOf returns where a file is to be edited.
func (t *tree) nameOf(env, name string) string {
	for _, root := range t.roots {
		if root.Name != env && root.Name != "__env__" {
			continue
		}
		for _, pattern := range root.Dirs {
			dirs, _ := filepath.Glob(strings.ReplaceAll(pattern, "__env__", env))
			for _, dir := range dirs {
				if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
					return filepath.Join(dir, name)
				}
			}
		}
	}
	if env != "base" && !t.isPillar {
		name += "?saltenv=" + env
	}
	return t.label + name
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// open finds the files of a configuration's trees.
func (c *checker) open(ctx context.Context, given *config.Common, scope Scope) *site {
	cfg := *given
	cfg.CacheDir = c.scratch
	s := &site{cfg: &cfg, scope: scope}
	s.states = &tree{site: s, files: &listed{Source: files.NewSnapshot(c.fileServer(ctx, s))}, roots: cfg.FileRoots, label: "salt://"}
	s.pillars = &tree{site: s, files: files.NewRoots(cfg.PillarRoots, config.FileRules{}), roots: cfg.PillarRoots, isPillar: true}
	c.addTree(ctx, s.states)
	c.addTree(ctx, s.pillars)
	c.addFolders(s)
	c.pillarSources(ctx, s)
	return s
}

// fileServer leaves out a git remote that cannot be had, which would hide all the others.
func (c *checker) fileServer(ctx context.Context, s *site) files.Source {
	var layers files.Layers
	for _, backend := range slices.Compact(slices.Clone(s.cfg.FileBackends)) {
		if backend == "roots" {
			layers = append(layers, files.NewRoots(s.cfg.FileRoots, s.cfg.FileRules))
			continue
		}
		for i, remote := range s.cfg.GitFS {
			one := *s.cfg
			one.FileBackends, one.GitFS = []string{backend}, []config.GitFSRemote{remote}
			server, err := files.NewServer(&one, quiet())
			if err != nil {
				c.leaveOut(s, lacks("fileserver", "", "%v", err), "gitfs_remotes")
			} else if err := c.fetch(ctx, func(ctx context.Context) error { return server.Update(ctx) }); err != nil {
				c.leaveOut(s, lacks("fileserver", "", "gitfs remote %d was not read: %v", i+1, err).as(Unchecked), "gitfs_remotes")
			} else {
				layers = append(layers, server)
			}
		}
	}
	return layers
}

func (c *checker) fetch(ctx context.Context, update func(context.Context) error) error {
	if c.NoFetch {
		return errors.New("--no-fetch was given")
	}
	return update(ctx)
}

func (c *checker) leaveOut(s *site, f *Finding, key string) {
	s.partial = true
	c.addAt(f, s.scope, s.cfg.Where(key))
}

// pillarSources gives the site a compiler with the external pillars that can be used.
func (c *checker) pillarSources(ctx context.Context, s *site) {
	withhold := func(_ context.Context, _ fn.Env, name string, _ *data.Map, _ fn.Args) (*data.Map, bool, error) {
		return nil, true, &fn.WithheldError{What: "the ext_pillar " + name}
	}
	usable := *s.cfg
	usable.ExtPillars = nil
	for _, source := range s.cfg.ExtPillars {
		one := *s.cfg
		one.ExtPillars = []config.ExtPillar{source}
		compiler, err := pillar.NewCompiler(&one, nil, quiet())
		if err != nil {
			c.leaveOut(s, lacks("ext_pillar", source.Name, "%s", strings.TrimPrefix(err.Error(), s.cfg.Where("ext_pillar")+": ")), "ext_pillar")
			continue
		}
		if source.Name == "git" {
			if err := c.addGitPillar(ctx, s, compiler); err != nil {
				c.leaveOut(s, lacks("ext_pillar", "", "a git pillar was not read: %v", err).as(Unchecked), "ext_pillar")
				continue
			}
		}
		s.customPillars = append(s.customPillars, compiler.CustomExternals()...)
		usable.ExtPillars = append(usable.ExtPillars, source)
	}
	s.compiler, _ = pillar.NewCompiler(&usable, withhold, quiet()) // Each source has passed by itself.
}

func (c *checker) addGitPillar(ctx context.Context, s *site, compiler *pillar.Compiler) error {
	if err := c.fetch(ctx, compiler.Update); err != nil {
		return err
	}
	trees, err := compiler.GitTrees(ctx)
	for _, t := range trees {
		c.addEnv(ctx, &tree{site: s, files: t.Files, label: t.Name + ": ", isPillar: true}, t.Env)
	}
	return err
}

// externalPillars reports those that are neither Brine's nor the tree's.
func (c *checker) externalPillars(s *site) {
	for _, name := range s.customPillars {
		found := c.custom[customKey{"pillar", name}]
		if len(found) > 0 && !slices.ContainsFunc(found, func(u *unit) bool { return u.tree != s.states }) && s.scope == Master {
			c.addAt(lacks("ext_pillar", name, "the ext_pillar %s is in _pillar: run salt-run saltutil.sync_all once Brine's master is up", name).as(Note),
				s.scope, s.cfg.Where("ext_pillar"))
		} else if len(found) == 0 {
			c.addAt(lacks("ext_pillar", name, "Brine has no ext_pillar %s, so no minion would get a pillar", name), s.scope, s.cfg.Where("ext_pillar"))
		}
	}
}

// listed is a Source that lists each folder once, however many minions ask.
type listed struct {
	files.Source
	listings sync.Map
}

func (l *listed) List(ctx context.Context, env, dir string) (files.Listing, error) {
	list, _ := l.listings.LoadOrStore([2]string{env, dir}, sync.OnceValues(func() (files.Listing, error) { return l.Source.List(ctx, env, dir) }))
	return list.(func() (files.Listing, error))()
}
