package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A remote is one item of a git pillar. A setting that it lacks comes from a git_pillar_ key.
type remote struct {
	config.GitRemote
	Branch     string `git:"branch" default:"master"`
	Base       string `git:"base" default:"master"` // the branch that is the environment base
	Env        string `git:"env"`
	Fallback   string `git:"fallback"`
	Root       string `git:"root"`
	Mountpoint string `git:"mountpoint,own"`
	AllEnvs    string `git:"all_saltenvs,own"` // the one branch that __env__ stands for

	repo *files.Repo
}

// A repoKey is what remotes must have in common to share a local copy.
type repoKey struct{ url, name string }

func (c *Compiler) git(args data.Value) (reader, error) {
	members, isList := data.Items(args)
	if !isList {
		members = []data.Value{args}
	}
	remotes := make([]*remote, len(members))
	for i, member := range members {
		var err error
		if remotes[i], err = c.newRemote(member); err != nil {
			return nil, fmt.Errorf("remote %d: %w", i+1, err)
		}
	}
	return func(ctx context.Context, v *view) (*data.Map, error) { return c.compileGit(ctx, v, remotes) }, nil
}

func (c *Compiler) newRemote(member data.Value) (_ *remote, err error) {
	r := &remote{}
	if r.URL, err = config.DecodeGitRemote(r, member, c.cfg.Opts, "git_pillar_"); err != nil {
		return nil, err
	}
	if branch, url, found := strings.Cut(strings.TrimSpace(r.URL), " "); found {
		r.Branch, r.URL = branch, strings.TrimSpace(url)
	}
	key := repoKey{r.URL, r.Name}
	if c.repos[key] == nil {
		if c.repos[key], err = files.NewRepo(c.cfg, "git_pillar", r.GitRemote, c.log); err != nil {
			return nil, err
		}
	}
	r.repo, c.remotes = c.repos[key], append(c.remotes, r)
	return r, nil
}

// Run fetches the git pillars now and then at their intervals. It returns when ctx ends, or at
// once if there are none.
func (c *Compiler) Run(ctx context.Context) {
	var fetching sync.WaitGroup
	for _, repo := range c.repos {
		fetching.Go(func() { repo.Run(ctx) })
	}
	fetching.Wait()
}

// Update fetches the git pillars now. One that fails goes on serving its last good content.
func (c *Compiler) Update(ctx context.Context) error {
	var failures []error
	for _, repo := range c.repos {
		failures = append(failures, repo.Fetch(ctx))
	}
	return errors.Join(failures...)
}

// A checkout is what a remote provides to one compilation.
type checkout struct {
	*remote
	ref, env string
	files    files.Source
}

// compileGit compiles each remote as a tree of its own, which can also read the files of the
// others in its environment. One with a mountpoint serves only for that.
func (c *Compiler) compileGit(ctx context.Context, v *view, remotes []*remote) (*data.Map, error) {
	var checkouts []checkout
	for _, r := range remotes {
		co := r.choose(cmp.Or(v.pillarenv, v.saltenv, "base"))
		if v.pillarenv != "" && co.env != v.pillarenv {
			continue
		}
		if err := co.open(ctx); err != nil {
			return nil, failure(err)
		} else if co.files != nil {
			checkouts = append(checkouts, co)
		}
	}
	all := &data.Map{}
	for i, co := range checkouts {
		if co.Mountpoint != "" {
			continue
		}
		layers := files.Layers{co.files}
		for j, other := range checkouts {
			if j != i && other.env == co.env && c.cfg.GitPillarIncludes {
				layers = append(layers, other.files)
			}
		}
		own, t := &data.Map{}, tree{Compiler: c, view: v, files: layers, envs: []string{co.env}, only: v.pillarenv}
		if err := t.addTo(ctx, own); err != nil {
			return nil, within(fmt.Sprintf("%s at %s", co.repo, co.ref), err)
		}
		c.merger.into(all, own)
	}
	return all, nil
}

// choose says which branch a remote uses when an environment is asked for, and as which environment.
func (r *remote) choose(asked string) checkout {
	co := checkout{remote: r, ref: r.Branch, env: r.Env}
	switch {
	case r.Branch == anyEnv && r.AllEnvs != "":
		co.ref, co.env = r.AllEnvs, asked
	case r.Branch == anyEnv && asked == "base":
		co.ref = r.Base
	case r.Branch == anyEnv:
		co.ref = asked
	}
	switch {
	case co.env == anyEnv:
		co.env = asked
	case co.env == "" && co.ref == r.Base:
		co.env = "base"
	case co.env == "":
		co.env = co.ref
	}
	return co
}

// open leaves files nil if the remote has no branch for the environment that a minion asked for.
// That may name a branch or a tag, but not a commit: history holds secrets that were taken away.
func (co *checkout) open(ctx context.Context) (err error) {
	if co.Branch == anyEnv && co.AllEnvs == "" && co.ref != co.Base {
		branches, tags, err := co.repo.Refs(ctx)
		if err != nil {
			return err
		}
		if !slices.Contains(branches, co.ref) && !slices.Contains(tags, co.ref) {
			if co.ref = co.Fallback; co.ref == "" {
				return nil
			}
		}
	}
	co.files, err = co.repo.Tree(ctx, co.ref, co.Root, co.Mountpoint)
	if errors.Is(err, fs.ErrNotExist) && co.Fallback != "" {
		co.ref = co.Fallback
		co.files, err = co.repo.Tree(ctx, co.ref, co.Root, co.Mountpoint)
	}
	return err
}
