package check

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/extension"
	"github.com/brine-fleet/brine/internal/engine/files"
)

func (c *checker) addTree(ctx context.Context, t *tree) {
	envs, err := t.files.Envs(ctx)
	if err != nil {
		c.found.add(lacks("file", "", "the environments cannot be listed: %v", err).as(Unchecked), t.scope, "", 0)
	}
	for _, env := range envs {
		c.addEnv(ctx, t, env)
	}
}

func (c *checker) addEnv(ctx context.Context, t *tree, env string) {
	listing, err := t.files.List(ctx, env, "")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.found.add(lacks("file", "", "environment %s cannot be listed: %v", env, err).as(Unchecked), t.scope, "", 0)
	}
	c.vocabulary.learn(env)
	if !t.isPillar {
		c.vocabulary.learn(strings.Join(slices.Concat(listing.Files, listing.SLSNames()), " "))
	}
	for _, name := range listing.Files {
		folder, below, _ := strings.Cut(name, "/")
		kind, isExtension := strings.CutPrefix(folder, "_")
		switch {
		case strings.HasPrefix(name, ".") || strings.Contains(name, "/.git/"):
		case isExtension && below != "" && !t.isPillar && slices.Contains(extension.Kinds(), kind):
			c.addExtension(ctx, c.unitAt(t, env, name), kind, below)
		case isExtension && !t.isPillar && foreignKind(kind) != "" && path.Ext(name) == ".py":
			u := c.unitAt(t, env, name)
			u.role, u.scope = otherRole, foreignKind(kind)
			u.add(lacks("extension", folder, "Brine loads no extensions from %s", folder), place{})
		case path.Ext(name) == ".sls":
			c.unitAt(t, env, name).role = slsRole
		default:
			c.unitAt(t, env, name)
		}
	}
}

// foreignKind returns where Salt uses a kind of extension, or "" if it has no such kind.
func foreignKind(kind string) Scope {
	switch kind {
	case "auth", "cache", "clouds", "engines", "fileserver", "netapi", "output", "queues", "roster", "thorium", "tokens", "tops", "wheel":
		return Master
	case "beacons", "executors", "log_handlers", "matchers", "proxy", "renderers", "returners", "sdb", "serializers":
		return Minion
	}
	return ""
}

// addFolders adds the extensions in module_dirs and its like.
func (c *checker) addFolders(s *site) {
	for _, kind := range extension.Kinds() {
		for _, dir := range extension.ConfiguredDirs(s.cfg, kind) {
			t := s.folder(dir)
			listing, _ := t.files.List(context.Background(), "base", "") // Most of these folders do not exist.
			for _, name := range listing.Files {
				if folder, _, nested := strings.Cut(name, "/"); !nested || slices.Contains(listing.Files, folder+"/__init__.py") {
					c.addExtension(context.Background(), c.unitAt(t, "base", name), kind, name)
				}
			}
		}
	}
}

// folder returns a folder of this host as a tree.
func (s *site) folder(dir string) *tree {
	roots := []config.FileEnv{{Name: "base", Dirs: []string{dir}}}
	return &tree{site: s, files: files.NewRoots(roots, config.FileRules{}), roots: roots}
}

// addExtension notes the module that a file is, or is a part of.
func (c *checker) addExtension(ctx context.Context, u *unit, kind, name string) {
	u.role = otherRole
	if extension.IsLitter(path.Base(name)) {
		return
	}
	if kind == "pillar" || kind == "runners" {
		u.scope = u.tree.scope
	}
	first, _, _ := strings.Cut(name, "/")
	modules := []string{strings.TrimSuffix(first, path.Ext(first))}
	if path.Ext(name) == ".py" {
		text := u.read(ctx)
		u.role, u.functions = pythonRole, pythonFunctions(text)
		modules = append(modules, extension.VirtualNames(text)...)
	} else if first != name {
		return
	}
	for _, module := range modules {
		c.custom[customKey{kind, module}] = append(c.custom[customKey{kind, module}], u)
	}
}

// addReactor marks the files that an entry of the reactor setting names, and reports whether there are any.
func (c *checker) addReactor(ctx context.Context, s *site, entry string) (found bool) {
	mark := func(t *tree, env, name string) {
		u := c.unitAt(t, env, name)
		u.role, u.scope, u.reacts, found = slsRole, Master, true, true
	}
	env, pattern, served := files.ParseURL(entry, "base")
	if !served {
		paths, _ := filepath.Glob(entry)
		for _, name := range paths {
			if i := slices.IndexFunc(c.queue, func(u *unit) bool { return path.Base(u.path) == filepath.Base(name) && u.name() == name }); i >= 0 {
				mark(c.queue[i].tree, c.queue[i].env, c.queue[i].path)
			} else {
				mark(s.folder(filepath.Dir(name)), "base", filepath.Base(name))
			}
		}
		return found
	}
	listing, _ := s.states.files.List(ctx, env, "") // One that fails has been reported.
	for _, name := range listing.Files {
		if fits, _ := path.Match(pattern, name); fits {
			mark(s.states, env, name)
		}
	}
	return found
}
