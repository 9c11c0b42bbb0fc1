// Package gitstate holds the states that keep git repositories and git's configuration.
package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/git"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "git.latest", "Keep a checkout at the remote's branch, tag or commit.", latest).Strict = true
	state.Add(r, "git.detached", "Keep a checkout at a revision, on no branch.", detached).Strict = true
	state.Add(r, "git.cloned", "Clone a repository once, and keep a branch checked out.", cloned).Strict = true
	state.Add(r, "git.present", "Make an empty repository.", present).Strict = true
	state.Add(r, "git.config_set", "Set a key in git's configuration.", configSet).Strict = true
	state.Add(r, "git.config_unset", "Remove keys from git's configuration.", configUnset).Strict = true
}

type checkoutArgs struct {
	Name   string `arg:"name,required" doc:"address of the remote repository"`
	Target string `arg:"target,required" doc:"absolute path of the checkout"`
	git.Runner
	git.Access
}

// A checkout is the repository that a state keeps.
type checkout struct {
	repo    git.Repo
	target  string
	url     string // without credentials
	address string // as given, with them
	access  git.Access
}

// open also checks names, which are those of branches, remotes and revisions.
func (a checkoutArgs) open(ctx context.Context, env fn.Env, names ...string) (checkout, error) {
	c := checkout{target: a.Target, address: a.Name, access: a.Access}
	if !filepath.IsAbs(a.Target) {
		return c, fmt.Errorf("target '%s' is not an absolute path", a.Target)
	}
	if _, err := usertool.Operands("name", append(names, a.Name)...); err != nil {
		return c, err
	}
	repo, err := a.Open(ctx, a.Target)
	if err != nil {
		return c, err
	}
	a.Saltenv = state.Current(ctx).Saltenv
	c.repo, c.url, err = repo.Reaching(ctx, env, a.Name, a.Access)
	return c, err
}

func (c checkout) config() git.Config { return git.Config{Repo: c.repo} }

// remoteChange returns how a remote's URL must change, as the end of a sentence, or "".
// Credentials that Salt stored there stay for as long as they are the right ones.
func (c checkout) remoteChange(ctx context.Context, remote string) (string, error) {
	urls, err := c.config().Get(ctx, "remote."+remote+".url")
	if len(urls) == 0 {
		return "set to " + c.url, err
	}
	plain, stored := git.SplitURL(urls[0])
	_, wanted := c.access.Login(c.address)
	if plain == c.url && (stored == nil || stored.String() == wanted.String()) {
		return "", nil
	}
	return fmt.Sprintf("changed from %s to %s", usertool.Redact(urls[0]), c.url), nil
}

// staleSubmodules reports whether any submodule is missing, or on another commit than the recorded one.
func (c checkout) staleSubmodules(ctx context.Context) (bool, error) {
	out, err := c.repo.Run(ctx, "submodule", "status", "--recursive")
	return slices.ContainsFunc(strings.Split(out, "\n"), func(line string) bool { return line != "" && line[0] != ' ' }), err
}

func (c checkout) updateSubmodules(ctx context.Context) error {
	if _, err := c.repo.Connect(ctx, "submodule", "update", "--init", "--recursive"); err != nil {
		return fmt.Errorf("Failed to update submodules: %w", err)
	}
	return nil
}

// switchTo runs git checkout. Unless forced, it keeps what git would drop without a word: ignored
// files that are in the way, and commits that only a detached HEAD holds.
func (c checkout) switchTo(ctx context.Context, force bool, args ...string) error {
	mode := "--force"
	if !force {
		mode = "--no-overwrite-ignore"
		if err := c.checkHeadIsHeld(ctx); err != nil {
			return err
		}
	}
	_, err := c.repo.Connect(ctx, slices.Concat([]string{"checkout", mode}, args, []string{"--"})...)
	return err
}

func (c checkout) checkHeadIsHeld(ctx context.Context) error {
	if branch, err := c.repo.Branch(ctx); branch != "" || err != nil {
		return err
	}
	// A commit that was merely checked out, and that the remote has since dropped, is not local work.
	last, err := c.repo.Run(ctx, "log", "--walk-reflogs", "--max-count=1", "--format=%gs", "HEAD", "--")
	if err != nil || strings.HasPrefix(last, "checkout: ") || strings.HasPrefix(last, "clone: ") {
		return err
	}
	held, err := c.repo.Reachable(ctx, "HEAD")
	if err == nil && !held {
		err = errors.New("HEAD is detached, with commits that are on no branch. Put them on one, or set 'force_checkout' to True to leave them behind.")
	}
	return err
}

// A progress is what a state has done so far.
type progress struct {
	changes   *data.Map
	sentences []string
	warnings  []string
}

func (p *progress) say(format string, args ...any) {
	p.sentences = append(p.sentences, fmt.Sprintf(format, args...))
}

func (p *progress) comment() string {
	if len(p.sentences) > 1 {
		return strings.Join(p.sentences, ". ") + "."
	}
	return strings.Join(p.sentences, "")
}

// applying returns an Apply that reports the progress of work, also if that fails half way.
func applying(work func(context.Context, *progress) error) func(context.Context, *state.Result) error {
	return func(ctx context.Context, r *state.Result) error {
		p := progress{changes: &data.Map{}}
		err := work(ctx, &p)
		r.Changes, r.Comment, r.Warnings = p.changes, p.comment(), p.warnings
		if err != nil && r.Comment != "" {
			err = fmt.Errorf("%w\n\nChanges already made: %s", err, r.Comment)
		}
		return err
	}
}

// moved describes a change from one commit or branch to another, with None for "".
func moved(from, to string) *data.Map {
	m := data.MapOf("old", nil, "new", to)
	if from != "" {
		m.Set("old", from)
	}
	return m
}

func short(id string) string { return cmp.Or(id[:min(len(id), 7)], "None") }

func isCommitID(rev string) bool {
	return len(rev) <= 64 && strings.Trim(strings.ToLower(rev), "0123456789abcdef") == ""
}
