package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// registerRemotes adds the functions that know of other repositories, or may need an identity for Git LFS.
func registerRemotes(r *fn.Registry) {
	fn.Add(r, "git.clone", "Clone a repository.", clone)
	fn.Add(r, "git.fetch", "Fetch from a remote, and return the refs that are new or have moved.", fetch)
	fn.Add(r, "git.pull", "Fetch from the current branch's remote, and merge.", pull)
	fn.Add(r, "git.push", "Push to a remote.", push)
	fn.Add(r, "git.merge", "Merge into the current branch.", merge)
	fn.Add(r, "git.reset", "Run git reset.", reset)
	fn.Add(r, "git.submodule", "Run one of git submodule's commands.", submodule)
	fn.Add(r, "git.ls_remote", "Return the refs of a remote, and their ids.", lsRemote)
	fn.Add(r, "git.remote_refs", "Return the refs of the repository at a URL, and their ids.", remoteRefs)
	fn.Add(r, "git.remotes", "Return the fetch and push URLs of every remote.", remotes)
	fn.Add(r, "git.remote_get", "Return the fetch and push URLs of a remote.", remoteGet)
	fn.Add(r, "git.remote_set", "Set the URLs of a remote, adding it if need be.", remoteSet)
}

type connectArgs struct {
	commandArgs
	Access
}

// connect runs a command that reaches remote, which is a URL or a remote's name. Credentials are
// taken out of it wherever it is among the operands.
func (a connectArgs) connect(ctx context.Context, env fn.Env, cwd, remote string, command []string, operands ...string) (hosttool.Output, error) {
	repo, args, err := a.prepare(ctx, cwd, command, operands...)
	if err != nil {
		return hosttool.Output{}, err
	}
	address := remote
	if (a.HTTPSUser != "" || a.HTTPSPass != "") && !strings.Contains(remote, "://") {
		named := slices.DeleteFunc([]string{"ls-remote", "--get-url", "--", remote}, func(word string) bool { return word == "" })
		if address, err = repo.Run(ctx, named...); err != nil {
			return hosttool.Output{}, err
		}
	}
	if repo, _, err = repo.Reaching(ctx, env, address, a.Access); err != nil {
		return hosttool.Output{}, err
	}
	if i := slices.Index(args, remote); i >= 0 {
		args[i], _ = SplitURL(remote)
	}
	return repo.Connect(ctx, args...)
}

type cloneArgs struct {
	Cwd  string `arg:"cwd,required" doc:"the folder to clone into; a relative one is in the user's home"`
	URL  string `arg:"url,required" doc:"the repository to clone"`
	Name string `arg:"name" doc:"clone into a folder of this name, below cwd"`
	connectArgs
}

func clone(ctx context.Context, env fn.Env, a cloneArgs) (data.Value, error) {
	return succeeded(a.connect(ctx, env, "", a.URL, command("clone"), "--", a.URL, filepath.Join(a.Cwd, a.Name)))
}

type fetchArgs struct {
	cwdArg
	Remote   string     `arg:"remote" doc:"the remote; by default the current branch's, or origin"`
	Force    bool       `arg:"force" doc:"move refs even if that is not a fast-forward"`
	Refspecs data.Value `arg:"refspecs" doc:"what to fetch, as a list or with commas"`
	connectArgs
}

func fetch(ctx context.Context, env fn.Env, a fetchArgs) (data.Value, error) {
	out, err := a.connect(ctx, env, a.Cwd, a.Remote, command("fetch", usertool.Flag(a.Force, "--force")),
		append([]string{a.Remote}, usertool.Split(a.Refspecs)...)...)
	return ParseFetch(out.Stderr), err
}

// ParseFetch returns the refs that git fetch says are new or have moved.
func ParseFetch(stderr string) *data.Map {
	result, moved := &data.Map{}, &data.Map{}
	for line := range strings.Lines(stderr) {
		before, _, isRef := strings.Cut(line, " -> ")
		fields := strings.Fields(strings.TrimLeft(before, " *+"))
		if !isRef || len(fields) < 2 {
			continue
		}
		name := fields[len(fields)-1]
		switch summary := strings.Join(fields[:len(fields)-1], " "); summary {
		case "[new tag]":
			appendTo(result, "new tags", name)
		case "[new branch]":
			appendTo(result, "new branches", name)
		case "t [tag update]", "- [tag update]":
			appendTo(result, "updated tags", name)
		default:
			if from, to, ok := strings.Cut(summary, ".."); ok {
				moved.Set(name, data.MapOf("old", from, "new", strings.TrimPrefix(to, ".")))
				result.Set("updated branches", moved)
			}
		}
	}
	return result
}

type pullArgs struct {
	cwdArg
	connectArgs
}

func pull(ctx context.Context, env fn.Env, a pullArgs) (data.Value, error) {
	return stdout(a.connect(ctx, env, a.Cwd, "", command("pull")))
}

func reset(ctx context.Context, env fn.Env, a pullArgs) (data.Value, error) {
	return stdout(a.connect(ctx, env, a.Cwd, "", command("reset")))
}

type mergeArgs struct {
	cwdArg
	Rev string `arg:"rev" doc:"what to merge; by default the upstream branch"`
	connectArgs
}

func merge(ctx context.Context, env fn.Env, a mergeArgs) (data.Value, error) {
	return stdout(a.connect(ctx, env, a.Cwd, "", command("merge"), a.Rev))
}

type pushArgs struct {
	cwdArg
	Remote string `arg:"remote" doc:"the remote; by default the current branch's"`
	Ref    string `arg:"ref" doc:"what to push"`
	connectArgs
}

func push(ctx context.Context, env fn.Env, a pushArgs) (data.Value, error) {
	if a.Ref != "" {
		a.Remote = cmp.Or(a.Remote, "origin")
	}
	return stdout(a.connect(ctx, env, a.Cwd, a.Remote, command("push"), a.Remote, a.Ref))
}

type submoduleArgs struct {
	cwdArg
	Command string `arg:"command,required" doc:"update, status, add or another of git submodule's commands"`
	connectArgs
}

func submodule(ctx context.Context, env fn.Env, a submoduleArgs) (data.Value, error) {
	return stdout(a.connect(ctx, env, a.Cwd, "", []string{"submodule", a.Command}))
}

type lsRemoteArgs struct {
	Cwd    string `arg:"cwd" doc:"path of a repository; needed if remote is a name"`
	Remote string `arg:"remote" default:"origin" doc:"a remote's name, or a URL"`
	Ref    string `arg:"ref" doc:"only the refs that match this"`
	connectArgs
}

func lsRemote(ctx context.Context, env fn.Env, a lsRemoteArgs) (data.Value, error) {
	out, err := a.connect(ctx, env, a.Cwd, a.Remote, command("ls-remote"), a.Remote, a.Ref)
	refs, result := parseRefs(out.Stdout), &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		result.Set(name, refs[name])
	}
	return result, err
}

type remoteRefsArgs struct {
	URL   string `arg:"url,required" doc:"the repository"`
	Heads bool   `arg:"heads" doc:"only branches"`
	Tags  bool   `arg:"tags" doc:"only tags"`
	callArgs
	Access
	Filter string `arg:"filter,keyword" doc:"only the refs that match this"`
}

func remoteRefs(ctx context.Context, env fn.Env, a remoteRefsArgs) (data.Value, error) {
	opts := data.ListOf(slices.Concat(usertool.Flag(a.Heads, "--heads"), usertool.Flag(a.Tags, "--tags"))...)
	return lsRemote(ctx, env, lsRemoteArgs{"", a.URL, a.Filter, connectArgs{commandArgs{Opts: opts, callArgs: a.callArgs}, a.Access}})
}

type redactArgs struct {
	callArgs
	RedactAuth bool `arg:"redact_auth" default:"true" doc:"hide the user and password in a URL"`
}

func (a redactArgs) list(ctx context.Context, cwd string) (*data.Map, error) {
	out, err := a.run(ctx, cwd, []string{"remote", "--verbose"})
	if a.RedactAuth {
		out.Stdout = usertool.Redact(out.Stdout)
	}
	all := &data.Map{}
	for line := range strings.Lines(out.Stdout) {
		name, rest, _ := strings.Cut(line, "\t")
		for _, direction := range []string{"fetch", "push"} {
			if address, _, ok := strings.Cut(rest, " ("+direction+")"); ok {
				data.MergeInto(all, data.MapOf(name, data.MapOf(direction, address)), false)
			}
		}
	}
	return all, err
}

type remotesArgs struct {
	cwdArg
	redactArgs
}

func remotes(ctx context.Context, _ fn.Env, a remotesArgs) (data.Value, error) {
	return a.list(ctx, a.Cwd)
}

type remoteArg struct {
	Remote string `arg:"remote" default:"origin" doc:"the remote's name"`
}

type remoteGetArgs struct {
	cwdArg
	remoteArg
	redactArgs
}

func remoteGet(ctx context.Context, _ fn.Env, a remoteGetArgs) (data.Value, error) {
	all, err := a.list(ctx, a.Cwd)
	if err == nil && !all.Has(a.Remote) {
		err = fmt.Errorf("remote '%s' is not present in the checkout at %s", a.Remote, a.Cwd)
	}
	return all.Value(a.Remote), err
}

type remoteSetArgs struct {
	cwdArg
	URL string `arg:"url,required" doc:"where to fetch from, without credentials"`
	remoteArg
	callArgs
	PushURL string `arg:"push_url,keyword" doc:"where to push, if elsewhere"`
}

func remoteSet(ctx context.Context, env fn.Env, a remoteSetArgs) (data.Value, error) {
	for _, address := range []string{a.URL, a.PushURL} {
		_, login := SplitURL(address)
		if password, _ := login.Password(); password != "" {
			return nil, errors.New("a password is not stored in a remote's URL; give https_user and https_pass to git.fetch, or set a credential helper")
		}
	}
	repo, err := a.Open(ctx, a.Cwd)
	if err != nil {
		return nil, err
	}
	if err := repo.SetRemote(ctx, a.Remote, a.URL, a.PushURL); err != nil {
		return nil, err
	}
	return remoteGet(ctx, env, remoteGetArgs{a.cwdArg, a.remoteArg, redactArgs{a.callArgs, true}})
}

// SetRemote gives a remote its URLs, adding it if need be. Without pushURL, pushes go to url.
func (r Repo) SetRemote(ctx context.Context, name, url, pushURL string) error {
	config, key := Config{Repo: r}, "remote."+name
	old, err := config.Get(ctx, key+".url")
	if err != nil {
		return err
	}
	if len(old) == 0 {
		_, err = r.Run(ctx, "remote", "add", "--", name, url)
	} else {
		err = config.Set(ctx, key+".url", url)
	}
	if err != nil {
		return err
	}
	if pushURL == "" {
		return config.Set(ctx, key+".pushurl")
	}
	return config.Set(ctx, key+".pushurl", pushURL)
}
