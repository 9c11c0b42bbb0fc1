package gitstate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

func refspecs(remote, branches, tags string) []string {
	return []string{fmt.Sprintf("refs/heads/%s:refs/remotes/%s/%[1]s", branches, remote), fmt.Sprintf("+refs/tags/%s:refs/tags/%[1]s", tags)}
}

// fetchesAll is false for a shallow clone, which every tag and branch would bring the whole history into.
func (f follower) fetchesAll() bool { return f.FetchTags && f.Depth == "" }

func (f follower) fetch(ctx context.Context, p *progress) error {
	var wanted []string // With none, git follows the remote's configuration.
	switch {
	case f.Mirror:
	case f.fetchesAll() || f.Bare:
		wanted = refspecs(f.Remote, f.RefspecBranch, f.RefspecTag)
	case f.goal.branch != "":
		wanted = refspecs(f.Remote, f.goal.branch, "")[:1]
		if !f.FetchTags {
			wanted[0] = "+" + wanted[0] // As in the remote's configuration, which Salt then follows.
		}
	case f.goal.tag != "":
		wanted = refspecs(f.Remote, "", f.goal.tag)[1:]
	}
	out, err := f.repo.Connect(ctx, slices.Concat([]string{"fetch"}, usertool.Flag(f.ForceFetch, "--force"), []string{"--", f.Remote}, wanted)...)
	if err != nil {
		return fmt.Errorf("Fetch failed. Set 'force_fetch' to True to force the fetch if the failure was due to not being able to fast-forward. Output of the fetch command follows:\n\n%w", err)
	}
	if git.ParseFetch(out.Stderr).Len() > 0 {
		p.say("%s was fetched, resulting in updated refs", f.url)
	}
	return nil
}

// setRemote makes the change that remoteChange described.
func (c checkout) setRemote(ctx context.Context, p *progress, remote, change string) error {
	if change == "" {
		return nil
	}
	if err := c.repo.SetRemote(ctx, remote, c.url, ""); err != nil {
		return err
	}
	p.say("Remote '%s' %s", remote, change)
	if strings.HasPrefix(change, "set") {
		p.changes.Set("new", c.url+" => "+remote)
	}
	return nil
}

// newTags returns the tags that a fetch would bring.
func (f follower) newTags(local git.Refs) []string {
	return slices.DeleteFunc(f.remoteRefs.Under("refs/tags/"), func(tag string) bool {
		return !f.fetchesAll() || local["refs/tags/"+tag] != "" || !glob.Match(f.RefspecTag, tag)
	})
}

// staleTags returns the tags to delete because the remote lacks them. Without force_reset, it keeps
// one that is all that holds its commit.
func (f follower) staleTags(ctx context.Context, local git.Refs) (stale, kept []string, err error) {
	for _, tag := range local.Under("refs/tags/") {
		ref := "refs/tags/" + tag
		if !f.SyncTags || f.remoteRefs[ref] != "" {
			continue
		}
		held := f.mayReset()
		if !held {
			if held, err = f.repo.Reachable(ctx, local.Commit(ref), "refs/heads", "refs/remotes"); ctx.Err() != nil {
				return nil, nil, err
			}
		}
		if held {
			stale = append(stale, tag)
		} else { // Also one that git could not follow to a commit.
			kept = append(kept, tag)
		}
	}
	return stale, kept, nil
}

func (f follower) deleteTags(ctx context.Context, p *progress, tags []string) error {
	if len(tags) == 0 {
		return nil
	}
	if _, err := f.repo.Run(ctx, append([]string{"tag", "--delete", "--"}, tags...)...); err != nil {
		return err
	}
	p.changes.Set("deleted_tags", data.ListOf(tags...))
	p.say("The following tags were removed from the local checkout: %s", strings.Join(tags, ", "))
	return nil
}

// planBare fetches into a bare repository if the remote has a ref that it lacks.
func (f follower) planBare(ctx context.Context) (state.Plan, error) {
	local, refsErr := f.repo.Refs(ctx)
	change, err := f.remoteChange(ctx, f.Remote)
	if err = cmp.Or(refsErr, err); err != nil {
		return state.Plan{}, err
	}
	behind := false
	for ref, id := range f.remoteRefs {
		have := local[ref]
		if branch, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch && !f.Mirror {
			have = cmp.Or(local["refs/remotes/"+f.Remote+"/"+branch], have)
		}
		behind = behind || (have != id && f.fetches(ref))
	}
	if !behind && change == "" {
		return state.Plan{Comment: f.upToDate()}, nil
	}
	return state.Plan{
		Comment: fmt.Sprintf("Bare repository at %s would be fetched", f.target),
		Apply: applying(func(ctx context.Context, p *progress) error {
			if err := f.setRemote(ctx, p, f.Remote, change); err != nil {
				return err
			}
			if err := f.fetch(ctx, p); err != nil {
				return err
			}
			p.say("Bare repository at %s was fetched", f.target)
			return f.recordRevision(ctx, p, local["HEAD"])
		}),
	}, nil
}

// fetches reports whether a bare repository takes in one of the remote's refs.
func (f follower) fetches(ref string) bool {
	return (f.Mirror && ref != "HEAD") || glob.Match("refs/heads/"+f.RefspecBranch, ref) || glob.Match("refs/tags/"+f.RefspecTag, ref)
}
