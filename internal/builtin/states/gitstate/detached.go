package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type detachedArgs struct {
	sourceArgs
	Rev         string `arg:"rev,required" doc:"the remote's branch, tag or commit"`
	FetchRemote bool   `arg:"fetch_remote" default:"true" doc:"if False, use only what the checkout already has"`
	HardReset   bool   `arg:"hard_reset" doc:"discard uncommitted changes"`
}

// A detacher brings a checkout to the revision of a git.detached.
type detacher struct {
	detachedArgs
	checkout
}

func detached(ctx context.Context, env fn.Env, a detachedArgs) (state.Plan, error) {
	if a.Rev == "" || a.Remote == "" {
		return state.Plan{}, errors.New("'rev' and 'remote' must not be empty")
	}
	c, err := a.open(ctx, env, a.Rev, a.Remote)
	if err != nil {
		return usertool.Unready("Revision would be checked out", err)
	}
	d := detacher{a, c}
	if isRepository(a.Target, false) {
		return d.planUpdate(ctx)
	}
	plan, err := c.planClone(a.ForceClone, a.originOption(), func(ctx context.Context, p *progress) error {
		p.changes.Delete("new") // Salt reports only HEAD.
		return d.detach(ctx, p, "")
	})
	plan.Changes = nil
	return plan, err
}

// localCommit returns the commit that rev names in the checkout, or "".
func (d detacher) localCommit(ctx context.Context) (string, error) {
	names := []string{"refs/remotes/" + d.Remote + "/" + d.Rev, "refs/tags/" + d.Rev}
	if isCommitID(d.Rev) {
		names = append(names, d.Rev)
	}
	for _, name := range names {
		if id, err := d.repo.Commit(ctx, name); id != "" || err != nil {
			return id, err
		}
	}
	return "", nil
}

// wantedCommit asks the remote, unless rev is a commit that is already here.
func (d detacher) wantedCommit(ctx context.Context) (id string, needsFetch bool, err error) {
	have, err := d.localCommit(ctx)
	if err != nil || !d.FetchRemote || (goal{commit: d.Rev}).isAt(have) {
		return have, false, err
	}
	refs, err := d.repo.In("").RemoteRefs(ctx, d.url)
	id = cmp.Or(refs["refs/heads/"+d.Rev], refs.Commit("refs/tags/"+d.Rev), refs[d.Rev], have)
	if id == "" && isCommitID(d.Rev) {
		id = d.Rev
	}
	return id, id != have, err
}

func (d detacher) planUpdate(ctx context.Context) (state.Plan, error) {
	wanted, needsFetch, wantedErr := d.wantedCommit(ctx)
	head, headErr := d.repo.Commit(ctx, "HEAD")
	urlChange, urlErr := d.remoteChange(ctx, d.Remote)
	if err := cmp.Or(wantedErr, headErr, urlErr); err != nil {
		return state.Plan{}, err
	}
	if wanted == "" {
		return state.Plan{}, d.unknownRevision()
	}
	would, err := d.forecast(ctx, head, wanted)
	if urlChange != "" {
		would.say("Remote '%s' would be %s", d.Remote, urlChange)
	}
	if would.comment() == "" {
		return state.Plan{Comment: "Already checked out at correct revision"}, err
	}
	return state.Plan{Changes: would.changes, Comment: would.comment(), Apply: applying(func(ctx context.Context, p *progress) error {
		if err := d.setRemote(ctx, p, d.Remote, urlChange); err != nil {
			return err
		}
		if needsFetch {
			if _, err := d.repo.Connect(ctx, slices.Concat([]string{"fetch", "--force", "--", d.Remote}, refspecs(d.Remote, "*", "*"))...); err != nil {
				return fmt.Errorf("Fetch failed: %w", err)
			}
			p.say("Remote %s was fetched, resulting in updated refs", d.Remote)
		}
		return d.detach(ctx, p, head)
	})}, err
}

func (d detacher) forecast(ctx context.Context, head, wanted string) (p progress, err error) {
	var needed bool
	if d.HardReset {
		if needed, err = d.repo.Dirty(ctx); needed {
			p.say("Hard reset to HEAD would be performed on %s", d.target)
		}
	}
	if wanted != head {
		p.changes = data.MapOf("HEAD", moved(head, wanted))
		p.say("Commit ID %s would be checked out at %s", wanted, d.target)
	}
	if err == nil && d.Submodules {
		if needed, err = d.staleSubmodules(ctx); needed {
			p.say("Submodules would be updated")
		}
	}
	return p, err
}

func (d detacher) unknownRevision() error { return fmt.Errorf("Revision '%s' does not exist", d.Rev) }

// detach checks out the revision, which has been fetched. head is "" in a new clone.
func (d detacher) detach(ctx context.Context, p *progress, head string) error {
	commit, err := d.localCommit(ctx)
	if commit == "" {
		return cmp.Or(err, d.unknownRevision())
	}
	if d.HardReset && head != "" {
		if _, err := d.repo.Connect(ctx, "reset", "--hard", "HEAD", "--"); err != nil {
			return err
		}
		p.say("Repository was reset to HEAD before checking out revision")
	}
	if commit != head {
		if err := d.switchTo(ctx, d.ForceCheckout, "--detach", commit); err != nil {
			return err
		}
		p.changes.Set("HEAD", moved(head, commit))
		p.say("Commit ID %s was checked out at %s", commit, d.target)
	}
	if d.Submodules {
		if err = d.updateSubmodules(ctx); err == nil {
			p.say("Submodules were updated")
		}
	}
	return err
}
