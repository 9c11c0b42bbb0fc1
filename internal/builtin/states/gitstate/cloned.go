package gitstate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type clonedArgs struct {
	checkoutArgs
	Branch string `arg:"branch" doc:"the branch to have checked out"`
}

func cloned(ctx context.Context, env fn.Env, a clonedArgs) (state.Plan, error) {
	c, err := a.open(ctx, env, a.Branch)
	if err != nil {
		return usertool.Unready("Repository would be cloned", err)
	}
	if !isRepository(a.Target, false) {
		return a.planFirstClone(c)
	}
	exists := "Repository already exists at " + a.Target
	if a.Branch == "" {
		return state.Plan{Comment: exists}, nil
	}
	branch, err := c.repo.Branch(ctx)
	if err != nil || branch == a.Branch {
		return state.Plan{Comment: fmt.Sprintf("%s and is checked out to branch '%s'", exists, branch)}, err
	}
	refs, err := c.repo.Refs(ctx)
	if tagged := refs.Commit("refs/tags/" + a.Branch); branch == "" && tagged == refs["HEAD"] { // git clone takes a tag for a branch.
		return state.Plan{Comment: exists}, err
	}
	args := []string{a.Branch}
	if refs["refs/heads/"+a.Branch] == "" && refs["refs/tags/"+a.Branch] == "" {
		args = []string{"-b", a.Branch, "origin/" + a.Branch}
	}
	return state.Plan{
		Changes: data.MapOf("branch", moved(cmp.Or(branch, "HEAD"), a.Branch)),
		Comment: fmt.Sprintf("Branch would be changed to '%s'", a.Branch),
		Done:    fmt.Sprintf("Branch changed to '%s'", a.Branch),
		Apply:   func(ctx context.Context, _ *state.Result) error { return c.switchTo(ctx, false, args...) },
	}, err
}

func (a clonedArgs) planFirstClone(c checkout) (state.Plan, error) {
	if full, _ := occupied(a.Target, false, ""); full {
		return state.Plan{}, fmt.Errorf("Target '%s' exists, is non-empty and is not a git repository", a.Target)
	}
	with := ""
	if a.Branch != "" {
		with = fmt.Sprintf(" with branch '%s'", a.Branch)
	}
	plan, err := c.planClone(false, usertool.Option("--branch", a.Branch), func(_ context.Context, p *progress) error {
		p.sentences[0] += with
		return nil
	})
	plan.Comment = fmt.Sprintf("%s would be cloned to %s%s", c.url, a.Target, with)
	return plan, err
}

type presentArgs struct {
	Name  string `arg:"name,required" doc:"absolute path of the repository"`
	Force bool   `arg:"force" doc:"delete what is there if it is not a repository"`
	Bare  bool   `arg:"bare" default:"true" doc:"make it without a work tree"`
	git.Layout
	git.Runner
}

func present(_ context.Context, _ fn.Env, a presentArgs) (state.Plan, error) {
	switch {
	case !filepath.IsAbs(a.Name):
		return state.Plan{}, fmt.Errorf("name '%s' is not an absolute path", a.Name)
	case isRepository(a.Name, a.Bare):
		return state.Plan{}, nil
	}
	replace, err := occupied(a.Name, a.Force, "force")
	kind := "repository"
	if a.Bare {
		kind = "bare repository"
	}
	plan := state.Plan{
		Changes: data.MapOf("new", a.Name),
		Comment: fmt.Sprintf("New %s would be created", kind),
		Done:    fmt.Sprintf("Initialized %s in %s", kind, a.Name),
		Apply: func(ctx context.Context, _ *state.Result) error {
			repo, err := a.Open(ctx, a.Name)
			if err == nil && replace {
				err = file.At(a.Name, true, func(dir files.Place) error { return empty(dir, "") })
			}
			if err == nil {
				_, err = repo.Init(ctx, a.Bare, a.Layout)
			}
			return err
		},
	}
	if replace {
		plan.Changes.Set("forced init", true)
		plan.Comment = fmt.Sprintf("Target directory %[1]s exists. Since force=True, the contents of %[1]s would be deleted, and a %s would be initialized in its place.", a.Name, kind)
	}
	return plan, err
}
