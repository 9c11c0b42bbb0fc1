package git

import (
	"context"
	"errors"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// registerHistory adds the functions that only read a repository.
func registerHistory(r *fn.Registry) {
	fn.Add(r, "git.revision", "Return the id of a revision.", revision)
	fn.Add(r, "git.rev_parse", "Return the output of git rev-parse.", revParse)
	fn.Add(r, "git.current_branch", "Return the branch that is checked out, or HEAD if there is none.", currentBranch)
	fn.Add(r, "git.describe", "Name a revision by the nearest tag, or else by its short id.", describe)
	fn.Add(r, "git.list_branches", "List the branches.", listBranches)
	fn.Add(r, "git.list_tags", "List the tags.", listTags)
	fn.Add(r, "git.status", "Return the files that are new, modified, deleted or untracked.", status)
	fn.Add(r, "git.diff", "Return the output of git diff.", diff)
	fn.Add(r, "git.merge_base", "Return the common ancestor of commits, or whether one is an ancestor of another.", mergeBase)
}

type repoArgs struct {
	cwdArg
	callArgs
}

type headArg struct {
	Rev string `arg:"rev" default:"HEAD" doc:"a branch, tag or commit"`
}

type revisionArgs struct {
	cwdArg
	headArg
	Short bool `arg:"short" doc:"abbreviate the id"`
	callArgs
}

func revision(ctx context.Context, _ fn.Env, a revisionArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, command("rev-parse", usertool.Flag(a.Short, "--short")), a.Rev))
}

type revArgs struct {
	cwdArg
	Rev string `arg:"rev" doc:"a branch, tag or commit"`
	commandArgs
}

func revParse(ctx context.Context, _ fn.Env, a revArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, command("rev-parse"), a.Rev))
}

func currentBranch(ctx context.Context, _ fn.Env, a repoArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, []string{"rev-parse", "--abbrev-ref", "HEAD"}))
}

type describeArgs struct {
	cwdArg
	headArg
	callArgs
}

func describe(ctx context.Context, _ fn.Env, a describeArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, []string{"describe", "--always"}, a.Rev))
}

type listBranchesArgs struct {
	cwdArg
	Remote bool `arg:"remote" doc:"list the remote-tracking branches instead"`
	callArgs
}

func listBranches(ctx context.Context, _ fn.Env, a listBranchesArgs) (data.Value, error) {
	prefix := "refs/heads/"
	if a.Remote {
		prefix = "refs/remotes/"
	}
	return a.listRefs(ctx, a.Cwd, prefix)
}

func listTags(ctx context.Context, _ fn.Env, a repoArgs) (data.Value, error) {
	return a.listRefs(ctx, a.Cwd, "refs/tags/")
}

func (a callArgs) listRefs(ctx context.Context, cwd, prefix string) (data.Value, error) {
	return lines(a.run(ctx, cwd, []string{"for-each-ref", "--format=%(refname:short)", prefix}))
}

func status(ctx context.Context, _ fn.Env, a repoArgs) (data.Value, error) {
	out, err := a.run(ctx, a.Cwd, []string{"status", "-z", "--porcelain"})
	return parseStatus(out.Stdout), err
}

func parseStatus(output string) *data.Map {
	names := map[string]string{"M": "modified", "A": "new", "D": "deleted", "??": "untracked"}
	files := &data.Map{}
	entries := strings.Split(output, "\x00")
	for i := 0; i < len(entries); i++ {
		if len(entries[i]) < 4 {
			continue
		}
		code, path := strings.TrimSpace(entries[i][:2]), entries[i][3:]
		if strings.ContainsAny(code, "RC") {
			i++ // The old name follows.
		}
		if name, known := names[code]; known {
			code = name
		}
		appendTo(files, code, path)
	}
	return files
}

type diffArgs struct {
	cwdArg
	Item1 string `arg:"item1" doc:"a revision to compare"`
	Item2 string `arg:"item2" doc:"a revision to compare it with"`
	commandArgs
	NoIndex bool       `arg:"no_index" doc:"compare two paths, which need not be in a repository"`
	Cached  bool       `arg:"cached" doc:"compare what is staged"`
	Paths   data.Value `arg:"paths" doc:"only these files, as a list or with commas"`
}

func diff(ctx context.Context, _ fn.Env, a diffArgs) (data.Value, error) {
	out, err := a.run(ctx, a.Cwd, command("diff", usertool.Flag(a.NoIndex, "--no-index"), usertool.Flag(a.Cached, "--cached")),
		append([]string{a.Item1, a.Item2, "--"}, usertool.Split(a.Paths)...)...)
	if a.NoIndex && out.Code == 1 && out.Stdout != "" { // The files differ.
		err = nil
	}
	return out.Stdout, err
}

type mergeBaseArgs struct {
	cwdArg
	Refs        data.Value `arg:"refs" doc:"the commits, as a list or with commas"`
	Octopus     bool       `arg:"octopus" doc:"find the ancestor of them all"`
	IsAncestor  bool       `arg:"is_ancestor" doc:"return whether the first is an ancestor of the second"`
	Independent bool       `arg:"independent" doc:"find those that no other one contains"`
	ForkPoint   string     `arg:"fork_point" doc:"find where the commit forked from this ref"`
	commandArgs
	All bool `arg:"all,keyword" doc:"return a list of every answer"`
}

func mergeBase(ctx context.Context, _ fn.Env, a mergeBaseArgs) (data.Value, error) {
	out, err := a.run(ctx, a.Cwd, command("merge-base", usertool.Flag(a.All, "--all"), usertool.Flag(a.Octopus, "--octopus"),
		usertool.Flag(a.IsAncestor, "--is-ancestor"), usertool.Flag(a.Independent, "--independent"), usertool.Flag(a.ForkPoint != "", "--fork-point")),
		append([]string{a.ForkPoint}, usertool.Split(a.Refs)...)...)
	switch {
	case a.IsAncestor && out.Code == 1:
		return false, nil
	case a.IsAncestor:
		return true, err
	case out.Code == 1:
		return nil, errors.New("the commits have no common ancestor")
	case a.All:
		return lines(out, err)
	}
	first, _, _ := strings.Cut(out.Stdout, "\n")
	return first, err
}
