package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Runner holds the arguments that say who runs git.
type Runner struct {
	User           string     `arg:"user" doc:"user to run git as"`
	Password       data.Value `arg:"password" doc:"ignored: only Windows needs one"`
	OutputEncoding data.Value `arg:"output_encoding,keyword" doc:"ignored: git's output is read as UTF-8"`
}

// A Repo runs git in one folder.
type Repo struct {
	tool     usertool.Tool
	keys     [][]byte // ssh identities from the file server
	keyFiles []string // and those on the minion
}

// Open returns the Repo in dir, which need not exist yet. A relative dir is in the user's home.
func (u Runner) Open(ctx context.Context, dir string) (Repo, error) {
	tool, err := usertool.For(ctx, u.User)
	if err == nil {
		tool, err = tool.Using("git")
	}
	if err != nil {
		return Repo{}, err
	}
	// Without optional locks, git status leaves the index as it is.
	return Repo{tool: tool.With("GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_EDITOR=true")}.In(dir), nil
}

// In returns r in another folder, or with "" in the user's home.
func (r Repo) In(dir string) Repo {
	if r.tool.Dir = dir; dir != "" && !filepath.IsAbs(dir) {
		r.tool.Dir = filepath.Join(r.tool.Home(), dir)
	}
	return r
}

// Run returns the standard output of a git command that must succeed.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	out, err := r.tool.Run(ctx, args...)
	return out.Stdout, cmp.Or(err, usertool.Failure("git "+args[0], out))
}

// ask runs a command whose exit status 1 means no.
func (r Repo) ask(ctx context.Context, args ...string) (stdout string, yes bool, err error) {
	out, err := r.tool.Run(ctx, args...)
	if err != nil || out.Code == 1 {
		return "", false, err
	}
	return out.Stdout, out.Code == 0, usertool.Failure("git "+args[0], out)
}

// Commit returns the id of the commit that rev names, or "" if there is none.
func (r Repo) Commit(ctx context.Context, rev string) (string, error) {
	if err := hosttool.CheckOperand("rev", rev); err != nil {
		return "", err
	}
	id, _, err := r.ask(ctx, "rev-parse", "--quiet", "--verify", rev+"^{commit}")
	return id, err
}

// Branch returns the branch that is checked out, or "" if HEAD is detached.
func (r Repo) Branch(ctx context.Context) (string, error) {
	ref, _, err := r.ask(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Dirty reports whether tracked files have changes that are not committed.
func (r Repo) Dirty(ctx context.Context) (bool, error) {
	// A submodule on another commit is for git submodule update to mend, and no reset would.
	out, err := r.Run(ctx, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=all")
	return out != "", err
}

// IsAncestor reports whether to contains from, so that moving there loses no commit.
func (r Repo) IsAncestor(ctx context.Context, from, to string) (bool, error) {
	_, yes, err := r.ask(ctx, "merge-base", "--is-ancestor", from, to)
	return yes, err
}

// Reachable reports whether any ref under the given prefixes, or any at all, contains a commit.
func (r Repo) Reachable(ctx context.Context, commit string, prefixes ...string) (bool, error) {
	out, err := r.Run(ctx, append([]string{"for-each-ref", "--count=1", "--contains", commit}, prefixes...)...)
	return out != "", err
}

// Refs maps the full names of refs to ids. An annotated tag is there again with ^{}, for its commit.
type Refs map[string]string

// Commit returns the commit that a ref leads to, or "".
func (refs Refs) Commit(name string) string { return cmp.Or(refs[name+"^{}"], refs[name]) }

// Under returns the sorted names of the refs under prefix, without it.
func (refs Refs) Under(prefix string) (names []string) {
	for ref := range refs {
		if name, ok := strings.CutPrefix(ref, prefix); ok && !strings.HasSuffix(name, "^{}") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func parseRefs(output string) Refs {
	refs := Refs{}
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 2 {
			refs[fields[1]] = fields[0]
		}
	}
	return refs
}

// Refs returns the repository's own refs, with HEAD unless it has no commit yet.
func (r Repo) Refs(ctx context.Context) (Refs, error) {
	out, _, err := r.ask(ctx, "show-ref", "--head", "--dereference")
	return parseRefs(out), err
}

// RemoteRefs returns the refs of the repository at url.
func (r Repo) RemoteRefs(ctx context.Context, url string) (Refs, error) {
	out, err := r.Connect(ctx, "ls-remote", "--", url)
	return parseRefs(out.Stdout), err
}

// A Layout says how to make a new repository.
type Layout struct {
	Template       string     `arg:"template" doc:"a folder to copy into the new repository"`
	SeparateGitDir string     `arg:"separate_git_dir" doc:"where to keep what would be in .git"`
	Shared         data.Value `arg:"shared" doc:"True, False, umask, group, all, or a mode in octal"`
}

// Init makes a repository in r's folder, and returns what git says.
func (r Repo) Init(ctx context.Context, bare bool, l Layout, options ...string) (string, error) {
	if r.tool.Dir == "" {
		return "", errors.New("the repository's path is empty")
	}
	shared := ""
	if mode, isNumber := l.Shared.(int); isNumber {
		shared = fmt.Sprintf("0%d", mode) // YAML has dropped the zero.
	} else if l.Shared != nil {
		shared = strings.ToLower(data.Str(l.Shared))
	}
	return r.In("").Run(ctx, slices.Concat([]string{"init"}, usertool.Flag(bare, "--bare"), usertool.Option("--template", l.Template),
		usertool.Option("--separate-git-dir", l.SeparateGitDir), usertool.Option("--shared", shared), options, []string{"--", r.tool.Dir})...)
}
