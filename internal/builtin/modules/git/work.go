package git

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// registerWork adds the functions that change a repository on their own.
func registerWork(r *fn.Registry) {
	fn.Add(r, "git.init", "Make a repository.", initialize)
	fn.Add(r, "git.add", "Stage a file.", add)
	fn.Add(r, "git.rm", "Remove a file, and stage that.", remove)
	fn.Add(r, "git.commit", "Commit what is staged, or one file.", commit)
	fn.Add(r, "git.branch", "Make, change or delete a branch.", branch)
	fn.Add(r, "git.tag", "Make or delete a tag.", tag)
	fn.Add(r, "git.checkout", "Check out a branch, tag or commit.", checkout)
	fn.Add(r, "git.discard_local_changes", "Undo the changes to files that are not staged.", discard)
	fn.Add(r, "git.rebase", "Rebase the current branch.", rebase)
	fn.Add(r, "git.stash", "Put uncommitted changes aside, or bring them back.", stash)
	fn.Add(r, "git.symbolic_ref", "Read or set a symbolic ref, such as HEAD.", symbolicRef)
	fn.Add(r, "git.archive", "Write a revision's files to a tar or zip archive.", archive)
}

type initArgs struct {
	cwdArg
	Bare bool `arg:"bare" doc:"make it without a work tree"`
	Layout
	commandArgs
}

func initialize(ctx context.Context, _ fn.Env, a initArgs) (data.Value, error) {
	repo, options, err := a.prepare(ctx, a.Cwd, nil)
	if err != nil {
		return nil, err
	}
	return repo.Init(ctx, a.Bare, a.Layout, options...)
}

type fileArgs struct {
	cwdArg
	Filename string `arg:"filename,required" doc:"path of the file or folder"`
	commandArgs
}

func add(ctx context.Context, _ fn.Env, a fileArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, []string{"add", "--verbose"}, "--", a.Filename))
}

func remove(ctx context.Context, _ fn.Env, a fileArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, command("rm"), "--", a.Filename))
}

type commitArgs struct {
	cwdArg
	Message string `arg:"message,required" doc:"the commit's message"`
	commandArgs
	Filename []string `arg:"filename" doc:"commit only this file"`
}

func commit(ctx context.Context, _ fn.Env, a commitArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, []string{"commit", "--message=" + a.Message}, append([]string{"--"}, a.Filename...)...))
}

type branchArgs struct {
	cwdArg
	Name string `arg:"name" doc:"the branch"`
	commandArgs
}

func branch(ctx context.Context, _ fn.Env, a branchArgs) (data.Value, error) {
	return succeeded(a.run(ctx, a.Cwd, command("branch"), a.Name))
}

type tagArgs struct {
	cwdArg
	Name    string `arg:"name,required" doc:"the tag"`
	Ref     string `arg:"ref" default:"HEAD" doc:"what to tag"`
	Message string `arg:"message" doc:"make an annotated tag with this message"`
	commandArgs
}

func tag(ctx context.Context, _ fn.Env, a tagArgs) (data.Value, error) {
	if opts, _ := words(a.Opts); slices.Contains(opts, "-d") || slices.Contains(opts, "--delete") {
		a.Ref = ""
	}
	return bothStreams(a.run(ctx, a.Cwd, command("tag", usertool.Option("--message", a.Message)), a.Name, a.Ref))
}

type checkoutArgs struct {
	cwdArg
	Rev   string `arg:"rev" doc:"a branch, tag or commit; required unless opts has -b or -B"`
	Force bool   `arg:"force" doc:"discard uncommitted changes"`
	commandArgs
}

func checkout(ctx context.Context, _ fn.Env, a checkoutArgs) (data.Value, error) {
	if opts, _ := words(a.Opts); a.Rev == "" && !slices.Contains(opts, "-b") && !slices.Contains(opts, "-B") {
		return nil, errors.New("'rev' argument is required unless -b or -B in opts")
	}
	return bothStreams(a.run(ctx, a.Cwd, command("checkout", usertool.Flag(a.Force, "--force")), a.Rev))
}

type discardArgs struct {
	cwdArg
	Path string `arg:"path" default:"." doc:"the file or folder"`
	callArgs
}

func discard(ctx context.Context, _ fn.Env, a discardArgs) (data.Value, error) {
	return bothStreams(a.run(ctx, a.Cwd, command("checkout"), "--", a.Path))
}

type rebaseArgs struct {
	cwdArg
	Rev string `arg:"rev" default:"master" doc:"the new base, and perhaps the branch to move"`
	commandArgs
}

func rebase(ctx context.Context, _ fn.Env, a rebaseArgs) (data.Value, error) {
	if opts, _ := words(a.Opts); slices.Contains(opts, "-i") || slices.Contains(opts, "--interactive") {
		return nil, errors.New("interactive rebases are not supported")
	}
	revs, err := words(a.Rev)
	if err != nil {
		return nil, err
	}
	return stdout(a.run(ctx, a.Cwd, command("rebase"), revs...))
}

type stashArgs struct {
	cwdArg
	Action string `arg:"action" default:"save" doc:"save, pop, list or another of git stash's commands"`
	commandArgs
}

func stash(ctx context.Context, _ fn.Env, a stashArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, []string{"stash", a.Action}))
}

type symbolicRefArgs struct {
	cwdArg
	Ref   string `arg:"ref,required" doc:"the symbolic ref"`
	Value string `arg:"value" doc:"the ref to point it at"`
	commandArgs
}

func symbolicRef(ctx context.Context, _ fn.Env, a symbolicRefArgs) (data.Value, error) {
	return stdout(a.run(ctx, a.Cwd, command("symbolic-ref"), a.Ref, a.Value))
}

type archiveArgs struct {
	cwdArg
	Output string `arg:"output,required" doc:"path of the archive; a relative one is in the user's home"`
	headArg
	Prefix  *string    `arg:"prefix" doc:"put before each name; by default the repository's folder and a slash"`
	GitOpts data.Value `arg:"git_opts" doc:"options for git itself, as text or a list"`
	callArgs
	Format string `arg:"format,keyword" doc:"tar, tar.gz or zip; by default it follows from output"`
}

func archive(ctx context.Context, _ fn.Env, a archiveArgs) (data.Value, error) {
	prefix := filepath.Base(a.Cwd) + "/"
	if a.Prefix != nil {
		prefix = *a.Prefix
	}
	repo, args, err := commandArgs{GitOpts: a.GitOpts, callArgs: a.callArgs}.prepare(ctx, a.Cwd,
		command("archive", usertool.Option("--prefix", prefix), usertool.Option("--format", a.Format)), a.Rev)
	if err != nil {
		return nil, err
	}
	_, err = repo.Run(ctx, slices.Insert(args, 1, "--output="+repo.In(a.Output).tool.Dir)...)
	return true, err
}
