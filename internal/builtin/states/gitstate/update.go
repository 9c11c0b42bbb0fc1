package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An update is what git.latest found in a checkout that exists.
type update struct {
	follower
	local     git.Refs
	head      string // empty before the first commit
	onBranch  string // empty if HEAD is detached
	dirty     bool
	hasGoal   bool // no fetch is needed to reach it
	urlChange string

	added, stale, kept []string // tags
}

func (u update) switches() bool { return u.Branch != "" && u.Branch != u.onBranch }

// moves reports whether the work tree is to follow the goal.
func (u update) moves() bool { return u.UpdateHead || u.switches() || u.goal.isAt(u.head) }

// base returns the commit that the move starts from, or "" if it is made at the goal.
func (u update) base() string {
	if u.switches() {
		return u.local["refs/heads/"+u.Branch]
	}
	return u.head
}

func (f follower) inspect(ctx context.Context) (update, error) {
	u := update{follower: f}
	var errs [6]error
	u.local, errs[0] = f.repo.Refs(ctx)
	u.onBranch, errs[1] = f.repo.Branch(ctx)
	u.dirty, errs[2] = f.repo.Dirty(ctx)
	u.urlChange, errs[3] = f.remoteChange(ctx, f.Remote)
	u.stale, u.kept, errs[4] = f.staleTags(ctx, u.local)
	u.head, u.added = u.local["HEAD"], f.newTags(u.local)
	switch {
	case f.goal.branch != "":
		u.hasGoal = u.local["refs/remotes/"+f.Remote+"/"+f.goal.branch] == f.goal.commit
	case f.goal.tag != "":
		u.hasGoal = u.local.Commit("refs/tags/"+f.goal.tag) == f.goal.commit
	case f.goal.commit == "" || f.goal.isAt(u.head):
		u.hasGoal = true
	default:
		var id string
		id, errs[5] = f.repo.Commit(ctx, f.goal.commit)
		u.hasGoal = id != ""
	}
	return u, cmp.Or(errs[:]...)
}

func (f follower) planUpdate(ctx context.Context) (state.Plan, error) {
	u, err := f.inspect(ctx)
	switch {
	case err != nil:
		return state.Plan{}, err
	case f.goal.commit == "" && u.head != "":
		return state.Plan{}, errors.New("Remote repository is empty, cannot update from a non-empty to an empty repository")
	case f.goal.commit == "":
		return state.Plan{Comment: f.upToDate()}, nil
	case u.dirty && f.goal.isAt(u.head) && f.ForceReset != true:
		return state.Plan{Comment: f.upToDate() + ", but with uncommitted changes. Set 'force_reset' to True to purge uncommitted changes."}, nil
	}
	if err := u.checkSafe(ctx); err != nil {
		return state.Plan{}, err
	}
	would, err := u.forecast(ctx)
	plan := state.Plan{Changes: would.changes, Comment: would.comment(), Apply: applying(u.apply)}
	if len(u.kept) > 0 {
		plan.Warnings = []string{"These tags are not on the remote, but stay since no branch has their commits: " + strings.Join(u.kept, ", ")}
	}
	if plan.Comment == "" {
		plan.Comment, plan.Apply = f.upToDate(), nil
		if !u.moves() {
			plan.Comment = u.headLeftAlone()
		}
	}
	return plan, err
}

func (u update) headLeftAlone() string {
	return fmt.Sprintf("%s is already present and local HEAD (%s) does not match, but update_head=False. HEAD has not been updated locally.",
		u.goal.location, short(u.head))
}

// checkSafe refuses to lose local work without leave, as far as that can be told before a fetch.
func (u update) checkSafe(ctx context.Context) error {
	switch localTag := u.local.Commit("refs/tags/" + u.goal.tag); {
	case localTag != "" && !u.hasGoal && !u.mayReset():
		return fmt.Errorf("'%s' is a tag, but the remote SHA1 for this tag (%s) doesn't match the local SHA1 (%s). Set 'force_reset' to True to force this update.",
			u.goal.tag, short(u.goal.commit), short(localTag))
	case !u.moves():
		return nil
	case u.dirty && !u.mayReset():
		return fmt.Errorf("Repository would be updated from %s to %s, but there are uncommitted changes. Set 'force_reset' to True (or 'remote-changes') to force this update and discard these changes.",
			short(u.head), short(u.goal.commit))
	case u.dirty && u.switches() && !u.ForceCheckout:
		return fmt.Errorf("Local branch '%s' has uncommitted changes. Set 'force_checkout' to True to discard them and proceed.", cmp.Or(u.onBranch, "HEAD"))
	case u.hasGoal:
		_, err := u.fastForwards(ctx)
		return err
	}
	return nil
}

// fastForwards reports whether the goal contains the base. It is an error if not, without force_reset.
func (u update) fastForwards(ctx context.Context) (bool, error) {
	if u.base() == "" || u.goal.isAt(u.base()) {
		return true, nil
	}
	yes, err := u.repo.IsAncestor(ctx, u.base(), u.goal.commit)
	if err != nil || yes || u.mayReset() {
		return yes, err
	}
	hint := ""
	if u.Branch == "" && u.goal.branch != "" && u.goal.branch != u.onBranch {
		hint = fmt.Sprintf(" Setting 'branch' to '%s' may avoid that.", u.Rev)
	}
	return false, fmt.Errorf("Repository would be updated to %s, but this is not a fast-forward merge. Set 'force_reset' to True to force this update.%s", short(u.goal.commit), hint)
}

func (u update) needsFetch() bool { return !u.hasGoal || len(u.added) > 0 }

// forecast describes what apply would do. It says nothing if that is nothing.
func (u update) forecast(ctx context.Context) (progress, error) {
	p := progress{changes: &data.Map{}}
	if u.urlChange != "" {
		p.say("Remote '%s' would be %s", u.Remote, u.urlChange)
	}
	if u.needsFetch() {
		p.say("Remote '%s' would be fetched", u.Remote)
	}
	if len(u.stale) > 0 {
		p.say("The following tags would be removed from the local checkout: %s", strings.Join(u.stale, ", "))
	}
	if !u.moves() {
		return p, nil
	}
	if u.switches() {
		p.say("Branch '%s' would be checked out at %s", u.Branch, u.goal.location)
	}
	if !u.goal.isAt(u.head) {
		p.changes.Set("revision", moved(u.head, u.goal.commit))
		p.say("Repository would be updated from %s to %s", short(u.head), short(u.goal.commit))
	} else if u.dirty {
		p.changes.Set("forced update", true)
	}
	if u.dirty {
		p.say("Uncommitted changes would be discarded")
	}
	change, err := u.upstreamChange(ctx, cmp.Or(u.Branch, u.onBranch))
	if change != "" {
		p.say("Tracking branch would be %s", change)
	}
	if err == nil && u.Submodules {
		var stale bool
		if stale, err = u.staleSubmodules(ctx); stale {
			p.say("Submodules would be updated")
		}
	}
	return p, err
}

func (u update) apply(ctx context.Context, p *progress) error {
	if err := u.setRemote(ctx, p, u.Remote, u.urlChange); err != nil {
		return err
	}
	if u.needsFetch() {
		if err := u.fetch(ctx, p); err != nil {
			return err
		}
		if len(u.added) > 0 {
			p.changes.Set("new_tags", data.ListOf(u.added...))
		}
		if id, err := u.repo.Commit(ctx, u.goal.commit); id == "" {
			return cmp.Or(err, fmt.Errorf("Fetch did not successfully retrieve rev '%s' from %s", u.Rev, u.url))
		}
	}
	if err := u.deleteTags(ctx, p, u.stale); err != nil {
		return err
	}
	if !u.moves() {
		p.say("%s", strings.TrimSuffix(u.headLeftAlone(), "."))
		return nil
	}
	err := u.move(ctx, p)
	if err == nil {
		err = u.settle(ctx, p, cmp.Or(u.Branch, u.onBranch))
	}
	if err == nil && len(p.sentences) == 0 {
		p.say("%s", u.upToDate())
	}
	return errors.Join(err, u.recordRevision(ctx, p, u.head))
}

// move brings the branch and the work tree to the goal, which has been fetched.
func (u update) move(ctx context.Context, p *progress) error {
	forward, err := u.fastForwards(ctx)
	if err != nil {
		return err
	}
	switch {
	case u.switches() && u.base() == "":
		if err = u.switchTo(ctx, u.ForceCheckout, "-b", u.Branch, u.goal.commit); err != nil {
			return err
		}
		p.say("New branch '%s' was checked out, with %s as a starting point", u.Branch, u.goal.location)
		if !u.dirty {
			return nil
		}
	case u.switches():
		if err = u.switchTo(ctx, u.ForceCheckout, u.Branch); err != nil {
			return err
		}
		p.say("'%s' was checked out", u.Branch)
	}

	if !forward || u.dirty {
		if _, err := u.repo.Connect(ctx, "reset", "--hard", u.goal.commit, "--"); err != nil {
			return err
		}
		if !forward || (u.ForceReset == true && !u.needsFetch()) { // Salt calls only these forced.
			p.changes.Set("forced update", true)
		}
		if u.dirty {
			p.say("Uncommitted changes were discarded")
		}
		p.say("Repository was hard-reset to %s", u.goal.location)
	} else if !u.goal.isAt(u.base()) {
		// Unlike a reset, a merge stops at a file in its way that git does not track.
		ignored := "--no-overwrite-ignore"
		if u.mayReset() {
			ignored = "--overwrite-ignore"
		}
		if _, err := u.repo.Connect(ctx, "merge", "--ff-only", ignored, u.goal.commit); err != nil {
			return err
		}
		p.say("Repository was fast-forwarded to %s", u.goal.location)
	}
	return nil
}
