package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type sourceArgs struct {
	checkoutArgs
	Remote        string `arg:"remote" default:"origin" doc:"the name that the checkout has for the remote"`
	ForceClone    bool   `arg:"force_clone" doc:"delete what is in target if it is not a repository"`
	ForceCheckout bool   `arg:"force_checkout" doc:"discard uncommitted changes that stand in the way of a checkout"`
	Submodules    bool   `arg:"submodules" doc:"keep submodules at their recorded commits"`
}

// originOption names the remote of a new clone. Older gits refuse it for a bare one, even with the default name.
func (a sourceArgs) originOption() []string {
	return usertool.Flag(a.Remote != "origin", "--origin="+a.Remote)
}

type latestArgs struct {
	sourceArgs
	Rev           string     `arg:"rev" default:"HEAD" doc:"the remote's branch, tag or commit"`
	Branch        string     `arg:"branch" doc:"the local branch to have at rev; by default the one that is checked out"`
	UpdateHead    bool       `arg:"update_head" default:"true" doc:"if False, only fetch"`
	ForceFetch    bool       `arg:"force_fetch" doc:"fetch branches whose history was rewritten"`
	ForceReset    data.Value `arg:"force_reset" default:"false" doc:"True to discard uncommitted changes and local commits; remote-changes to do so only when rev has moved"`
	Bare          bool       `arg:"bare" doc:"keep a bare repository"`
	Mirror        bool       `arg:"mirror" doc:"keep a bare repository with all of the remote's refs"`
	FetchTags     bool       `arg:"fetch_tags" default:"true" doc:"fetch every tag"`
	SyncTags      bool       `arg:"sync_tags" default:"true" doc:"delete the tags that the remote does not have"`
	Depth         string     `arg:"depth" doc:"clone only this many commits"`
	RefspecBranch string     `arg:"refspec_branch" default:"*" doc:"the branches to fetch"`
	RefspecTag    string     `arg:"refspec_tag" default:"*" doc:"the tags to fetch"`
}

func (a latestArgs) mayReset() bool { return data.Truthy(a.ForceReset) }

// A goal is what rev stands for on the remote.
type goal struct {
	commit   string // perhaps abbreviated; empty if the remote is
	branch   string // set if rev is one
	tag      string // likewise
	location string // for comments
}

func (g goal) isAt(commit string) bool { return commit != "" && strings.HasPrefix(commit, g.commit) }

func (a latestArgs) resolve(remote git.Refs) (g goal, err error) {
	name := a.Rev
	switch {
	case a.Rev == "HEAD":
		g.commit, name = remote["HEAD"], "remote HEAD"
	case remote["refs/heads/"+a.Rev] != "":
		g.commit, g.branch, name = remote["refs/heads/"+a.Rev], a.Rev, a.Remote+"/"+a.Rev
	case remote["refs/tags/"+a.Rev] != "":
		g.commit, g.tag = remote.Commit("refs/tags/"+a.Rev), a.Rev
	case isCommitID(a.Rev):
		g.commit, g.location = strings.ToLower(a.Rev), short(a.Rev)
		if a.Depth != "" {
			err = errors.New("When 'depth' is used, 'rev' must be set to the name of a branch or tag on the remote repository")
		}
		return g, err
	default:
		return g, fmt.Errorf("No revision matching '%s' exists in the remote repository", a.Rev)
	}
	g.location = fmt.Sprintf("%s (%s)", name, short(g.commit))
	return g, nil
}

// A follower brings a checkout to the goal of a git.latest.
type follower struct {
	latestArgs
	checkout
	goal       goal
	remoteRefs git.Refs
}

func latest(ctx context.Context, env fn.Env, a latestArgs) (state.Plan, error) {
	a.Bare = a.Bare || a.Mirror
	switch {
	case !data.Contains([]data.Value{nil, true, false, "remote-changes"}, a.ForceReset):
		return state.Plan{}, errors.New("'force_reset' must be one of True, False, or 'remote-changes'")
	case a.Rev == "" || a.Remote == "":
		return state.Plan{}, errors.New("'rev' and 'remote' must not be empty")
	case a.Bare && a.Rev != "HEAD":
		return state.Plan{}, errors.New("'rev' is not compatible with the 'mirror' and 'bare' arguments")
	}
	const unready = "Repository would be brought up to date"
	c, err := a.open(ctx, env, a.Rev, a.Branch, a.Remote)
	if err != nil {
		return usertool.Unready(unready, err)
	}
	f := follower{latestArgs: a, checkout: c}
	if f.remoteRefs, err = c.repo.In("").RemoteRefs(ctx, c.url); err != nil {
		return usertool.Unready(unready, fmt.Errorf("Failed to check remote refs: %w", err))
	}
	if f.goal, err = a.resolve(f.remoteRefs); err != nil {
		return state.Plan{}, err
	}
	switch {
	case !isRepository(a.Target, a.Bare):
		return c.planClone(a.ForceClone, f.cloneOptions(), f.finishClone)
	case a.Bare:
		return f.planBare(ctx)
	}
	return f.planUpdate(ctx)
}

func (f follower) cloneOptions() []string {
	options := slices.Concat(usertool.Flag(f.Mirror, "--mirror"), usertool.Flag(f.Bare, "--bare"), f.originOption(), usertool.Option("--depth", f.Depth))
	if f.Depth != "" {
		options = append(options, usertool.Option("--branch", f.goal.branch, f.goal.tag)...)
	}
	return options
}

func (f follower) finishClone(ctx context.Context, p *progress) error {
	switch {
	case f.Mirror:
		p.sentences[0] += " as mirror"
	case f.Bare:
		p.sentences[0] += " as bare repository"
	case f.goal.commit != "":
		if err := f.positionClone(ctx, p); err != nil {
			return err
		}
	}
	return f.recordRevision(ctx, p, "")
}

// positionClone moves the branch that the clone starts on, as Salt does, unless another is named.
func (f follower) positionClone(ctx context.Context, p *progress) error {
	branch, branchErr := f.repo.Branch(ctx)
	head, err := f.repo.Commit(ctx, "HEAD")
	if err = cmp.Or(err, branchErr); err != nil {
		return err
	}
	if f.Branch != "" && f.Branch != branch {
		if err := f.switchTo(ctx, true, "-B", f.Branch, f.goal.commit); err != nil {
			return err
		}
		branch = f.Branch
		p.say("Branch '%s' checked out, with %s as a starting point", branch, f.goal.location)
	} else if !f.goal.isAt(head) {
		if _, err := f.repo.Connect(ctx, "reset", "--hard", f.goal.commit, "--"); err != nil {
			return err
		}
		p.say("Repository was reset to %s", f.goal.location)
	}
	return f.settle(ctx, p, branch)
}

// settle does what is left once HEAD is at the goal.
func (f follower) settle(ctx context.Context, p *progress, branch string) error {
	change, err := f.upstreamChange(ctx, branch)
	if err == nil && change != "" {
		var remote, ref []string
		if f.goal.branch != "" {
			remote, ref = []string{f.Remote}, []string{"refs/heads/" + f.goal.branch}
		}
		// Unlike git branch, this also works in a clone of a single branch.
		err = errors.Join(f.config().Set(ctx, "branch."+branch+".remote", remote...), f.config().Set(ctx, "branch."+branch+".merge", ref...))
		p.say("Tracking branch was %s", change)
	}
	if err != nil || !f.Submodules {
		return err
	}
	return f.updateSubmodules(ctx)
}

// upstreamChange returns how the upstream of a local branch must change, as the end of a sentence, or "".
func (f follower) upstreamChange(ctx context.Context, branch string) (string, error) {
	if branch == "" || f.Rev == "HEAD" {
		return "", nil
	}
	settings, err := f.config().Search(ctx, `^branch\.`, "")
	has := func(key, value string) bool {
		return data.Equal(settings.Value("branch."+branch+"."+key), data.ListOf(value))
	}
	switch tracks := settings.Has("branch." + branch + ".merge"); {
	case f.goal.branch == "" && tracks:
		return "unset", err
	case f.goal.branch == "" || (has("remote", f.Remote) && has("merge", "refs/heads/"+f.goal.branch)):
		return "", err
	case tracks:
		return "updated to " + f.Remote + "/" + f.goal.branch, err
	}
	return "set to " + f.Remote + "/" + f.goal.branch, err
}

func (f follower) recordRevision(ctx context.Context, p *progress, old string) error {
	head, err := f.repo.Commit(ctx, "HEAD")
	if err == nil && head != old {
		p.changes.Set("revision", moved(old, head))
	}
	return err
}

func (f follower) upToDate() string { return fmt.Sprintf("Repository %s is up-to-date", f.target) }
