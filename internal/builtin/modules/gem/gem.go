// Package gem is the gem execution module, which installs Ruby packages.
package gem

import (
	"context"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "gem.install", "Install gems, and return what gem prints.", install)
	fn.Add(r, "gem.uninstall", "Remove every version of gems, and return what gem prints.", uninstall)
	fn.Add(r, "gem.update", "Update gems, and return what gem prints.", update)
	fn.Add(r, "gem.update_system", "Update RubyGems itself.", updateSystem)
	fn.Add(r, "gem.list", "Return the installed gems, each with a list of its versions.", list)
	fn.Add(r, "gem.list_upgrades", "Return the gems that have a newer version, with that version.", listUpgrades)
	fn.Add(r, "gem.version", "Return the version of RubyGems.", version)
	fn.Add(r, "gem.sources_list", "List the sources of gems.", sourcesList)
	fn.Add(r, "gem.sources_add", "Add a source of gems.", changeSources("--add"))
	fn.Add(r, "gem.sources_remove", "Remove a source of gems.", changeSources("--remove"))
}

type rubyArgs struct {
	Ruby   string `arg:"ruby" doc:"which Ruby of RVM or rbenv; by default their default"`
	Runas  string `arg:"runas" doc:"user to run as"`
	GemBin string `arg:"gem_bin" doc:"the gem program, in place of RVM's, rbenv's or the one on the PATH"`
}

// do runs a gem command, which must succeed.
func (a rubyArgs) do(ctx context.Context, command []string, operands ...string) (string, error) {
	operands, err := usertool.Operands("argument", operands...)
	if err != nil {
		return "", err
	}
	g, err := Open(ctx, a.Ruby, a.GemBin, a.Runas)
	if err != nil {
		return "", err
	}
	out, err := g.tool.Do(ctx, slices.Concat(command, operands)...)
	return usertool.Redact(out), err
}

type gemsArg struct {
	Gems []string `arg:"gems,required" doc:"names, as a list or with spaces"`
}

func (a gemsArg) names() []string { return strings.Fields(strings.Join(a.Gems, " ")) }

type installArgs struct {
	gemsArg
	Ruby   string `arg:"ruby" doc:"which Ruby of RVM or rbenv; by default their default"`
	GemBin string `arg:"gem_bin" doc:"the gem program, in place of RVM's, rbenv's or the one on the PATH"`
	Runas  string `arg:"runas" doc:"user to run as"`
	Options
}

func install(ctx context.Context, _ fn.Env, a installArgs) (data.Value, error) {
	g, err := Open(ctx, a.Ruby, a.GemBin, a.Runas)
	if err != nil {
		return nil, err
	}
	return g.Install(ctx, a.Options, a.names()...)
}

type gemsArgs struct {
	gemsArg
	rubyArgs
}

func uninstall(ctx context.Context, _ fn.Env, a gemsArgs) (data.Value, error) {
	g, err := Open(ctx, a.Ruby, a.GemBin, a.Runas)
	if err != nil {
		return nil, err
	}
	return g.Uninstall(ctx, a.names()...)
}

func update(ctx context.Context, _ fn.Env, a gemsArgs) (data.Value, error) {
	return a.do(ctx, []string{"update"}, a.names()...)
}

type updateSystemArgs struct {
	Version string `arg:"version" doc:"by default the newest"`
	rubyArgs
}

func updateSystem(ctx context.Context, _ fn.Env, a updateSystemArgs) (data.Value, error) {
	return a.do(ctx, []string{"update", "--system"}, a.Version)
}

type listArgs struct {
	Prefix string `arg:"prefix" doc:"only the gems whose names match this regular expression"`
	rubyArgs
}

// described returns the name, and what is in brackets, of each line such as "rake (13.0.6, 12.3.3)".
func described(output string, value func(string) data.Value) *data.Map {
	gems := &data.Map{}
	for line := range strings.Lines(output) {
		if name, rest, ok := strings.Cut(strings.TrimSpace(line), " ("); ok && !strings.Contains(name, " ") {
			gems.Set(name, value(strings.TrimSuffix(rest, ")")))
		}
	}
	return gems
}

func list(ctx context.Context, _ fn.Env, a listArgs) (data.Value, error) {
	out, err := a.do(ctx, []string{"list"}, a.Prefix)
	return described(out, func(versions string) data.Value { return data.ListOf(strings.Split(versions, ", ")...) }), err
}

func listUpgrades(ctx context.Context, _ fn.Env, a rubyArgs) (data.Value, error) {
	out, err := a.do(ctx, []string{"outdated"})
	return described(out, func(versions string) data.Value {
		_, newest, _ := strings.Cut(versions, " < ")
		return newest
	}), err
}

func version(ctx context.Context, _ fn.Env, a rubyArgs) (data.Value, error) {
	return a.do(ctx, []string{"--version"})
}

func sourcesList(ctx context.Context, _ fn.Env, a rubyArgs) (data.Value, error) {
	out, err := a.do(ctx, []string{"sources"})
	return data.ListOf(slices.DeleteFunc(strings.Fields(out), func(word string) bool { return !strings.Contains(word, "://") })...), err
}

type sourceArgs struct {
	SourceURI string `arg:"source_uri,required" doc:"its URL"`
	rubyArgs
}

func changeSources(option string) func(context.Context, fn.Env, sourceArgs) (data.Value, error) {
	return func(ctx context.Context, _ fn.Env, a sourceArgs) (data.Value, error) {
		return a.do(ctx, []string{"sources", option}, a.SourceURI)
	}
}
