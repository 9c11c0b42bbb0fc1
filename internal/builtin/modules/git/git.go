// Package git is the git execution module. It runs the host's git program.
package git

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "git.version", "Return the version of git.", version)
	registerHistory(r)
	registerWork(r)
	registerRemotes(r)
	registerConfig(r)
}

type cwdArg struct {
	Cwd string `arg:"cwd,required" doc:"path of the repository; a relative one is in the user's home"`
}

// callArgs are the arguments that every function ends with.
type callArgs struct {
	Runner
	IgnoreRetcode bool `arg:"ignore_retcode,keyword" doc:"ignored: in Salt it only quietens the log"`
}

// commandArgs are those of a function that passes options on to git.
type commandArgs struct {
	Opts    data.Value `arg:"opts" doc:"more options for the git command, as text or a list"`
	GitOpts data.Value `arg:"git_opts" doc:"options for git itself, as text or a list"`
	callArgs
}

func words(options data.Value) ([]string, error) {
	if _, isList := data.Items(options); isList || options == nil {
		return usertool.Split(options), nil
	}
	list, err := process.SplitWords(data.Str(options))
	if len(list) > 0 && list[len(list)-1] == "--" {
		list = list[:len(list)-1]
	}
	return list, err
}

// prepare returns the repository, and the arguments: command, then opts, then the operands that are not empty.
func (a commandArgs) prepare(ctx context.Context, cwd string, command []string, operands ...string) (Repo, []string, error) {
	repo, err := a.Open(ctx, cwd)
	opts, optsErr := words(a.Opts)
	gitOpts, gitOptsErr := words(a.GitOpts)
	var paths []string // After --, a leading dash is harmless.
	if i := slices.Index(operands, "--"); i >= 0 {
		operands, paths = operands[:i], operands[i:]
	}
	operands, operandErr := usertool.Operands("argument", operands...)
	repo.tool.Program = append(repo.tool.Program, gitOpts...)
	return repo, slices.Concat(command, opts, operands, paths), cmp.Or(err, optsErr, gitOptsErr, operandErr)
}

func (a commandArgs) run(ctx context.Context, cwd string, command []string, operands ...string) (hosttool.Output, error) {
	repo, args, err := a.prepare(ctx, cwd, command, operands...)
	if err != nil {
		return hosttool.Output{}, err
	}
	return repo.Connect(ctx, args...)
}

func (a callArgs) run(ctx context.Context, cwd string, command []string, operands ...string) (hosttool.Output, error) {
	return commandArgs{callArgs: a}.run(ctx, cwd, command, operands...)
}

func command(name string, options ...[]string) []string {
	return append([]string{name}, slices.Concat(options...)...)
}

// These turn what a command printed into what its function returns.

func stdout(out hosttool.Output, err error) (data.Value, error) { return out.Stdout, err }

func bothStreams(out hosttool.Output, err error) (data.Value, error) {
	return usertool.Redact(strings.Trim(out.Stderr+"\n"+out.Stdout, "\n")), err
}

func lines(out hosttool.Output, err error) (data.Value, error) {
	return data.ListOf(strings.FieldsFunc(out.Stdout, func(r rune) bool { return r == '\n' })...), err
}

func succeeded(_ hosttool.Output, err error) (data.Value, error) { return true, err }

// appendTo adds item to the list under key.
func appendTo(m *data.Map, key string, item data.Value) {
	items, _ := data.Items(m.Value(key))
	m.Set(key, &data.List{Items: append(items, item)})
}

type versionArgs struct {
	Versioninfo bool `arg:"versioninfo" doc:"return the parts as a list"`
}

func version(ctx context.Context, _ fn.Env, a versionArgs) (data.Value, error) {
	out, err := callArgs{}.run(ctx, "", command("version"))
	fields := strings.Fields(out.Stdout)
	if err != nil || len(fields) < 3 {
		return nil, cmp.Or(err, errors.New("git printed no version"))
	}
	if !a.Versioninfo {
		return fields[2], nil
	}
	parts := &data.List{}
	for part := range strings.SplitSeq(fields[2], ".") {
		if n, err := strconv.Atoi(part); err == nil {
			parts.Items = append(parts.Items, n)
		} else {
			parts.Items = append(parts.Items, part)
		}
	}
	return parts, nil
}
