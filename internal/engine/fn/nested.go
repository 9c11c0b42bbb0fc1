package fn

import (
	"context"
	"slices"
	"strings"
)

// CallNested is Call for a template, an extension or another function. As in Salt, a command then
// gets a shell only if it asks, or if cmd_safe is off: templates paste grains into commands, and
// on the master those are a minion's words.
func (r *Registry) CallNested(ctx context.Context, env Env, name string, args Args) (Result, error) {
	if strings.HasPrefix(name, "cmd.") && name != "cmd.shell" && env.Opts().Value("cmd_safe") != false {
		if f, err := r.Lookup(ctx, env, name); err == nil {
			args = withoutShell(f, args)
		}
	}
	return r.Call(WithLive(ctx, nil), env, name, args) // What a template reads may be a secret.
}

func withoutShell(f *Function, args Args) Args {
	const shell = "python_shell"
	switch i := slices.IndexFunc(f.Params(), func(p Param) bool { return p.Name == shell }); {
	case i < 0 || args.Keyword.Value(shell) != nil:
	case i >= len(args.Positional) || f.Params()[i].KeywordOnly:
		args.Keyword = args.Keyword.Copy()
		args.Keyword.Set(shell, false)
	case args.Positional[i] == nil:
		args.Positional = slices.Clone(args.Positional)
		args.Positional[i] = false
	}
	return args
}
