package gem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/process"
)

// A Gem is the gem program of one Ruby.
type Gem struct {
	tool usertool.Tool
	// Managed says that RVM or rbenv chose the Ruby.
	Managed bool
}

// Open finds gem: the given program, or that of the user's RVM or rbenv, or the one on the PATH.
func Open(ctx context.Context, ruby, program, user string) (g Gem, err error) {
	if _, err := usertool.Operands("ruby", ruby); err != nil {
		return g, err
	}
	if g.tool, err = usertool.For(ctx, user); err != nil {
		return g, err
	}
	prefix := "/usr/local/"
	if user != "" && user != "root" {
		prefix = g.tool.Home() + "/."
	}
	switch rvm, rbenv := prefix+"rvm/bin/rvm", prefix+"rbenv/bin/rbenv"; {
	case program == "" && process.IsExecutable(rvm):
		g.Managed = true
		g.tool, err = g.tool.Using(rvm, cmp.Or(ruby, "default"), "do", "gem")
	case program == "" && process.IsExecutable(rbenv):
		g.Managed = true
		g.tool, err = g.tool.With("RBENV_ROOT="+prefix+"rbenv", "RBENV_VERSION="+ruby).Using(rbenv, "exec", "gem")
	default:
		g.tool, err = g.tool.Using(cmp.Or(program, "gem"))
	}
	return g, err
}

// Has reports whether a gem is installed, in a version that meets requirement if there is one.
func (g Gem) Has(ctx context.Context, name, requirement string) (bool, error) {
	out, err := g.tool.Run(ctx, slices.Concat([]string{"list", "--installed", "^" + regexp.QuoteMeta(name) + "$"}, usertool.Option("--version", requirement))...)
	if err != nil || (out.Code == 1 && out.Stdout == "false") {
		return false, err
	}
	return out.Code == 0, usertool.Failure("gem", out)
}

// Options holds the arguments that say what to install, and from where.
type Options struct {
	Version     string `arg:"version" doc:"a version, or a requirement such as ~> 2.1"`
	RDoc        bool   `arg:"rdoc" doc:"with ri, build the documentation"`
	RI          bool   `arg:"ri" doc:"with rdoc, build the documentation"`
	PreReleases bool   `arg:"pre_releases" doc:"also take versions that are not final"`
	Proxy       string `arg:"proxy" doc:"URL of a proxy"`
	Source      string `arg:"source" doc:"URL of a further source of gems"`
}

// Install installs gems, and returns what gem prints.
func (g Gem) Install(ctx context.Context, o Options, names ...string) (string, error) {
	names, err := usertool.Operands("gem", names...)
	if err != nil {
		return "", err
	}
	if usertool.IsSecret(o.Proxy) {
		g.tool, o.Proxy = g.tool.With("http_proxy="+o.Proxy, "https_proxy="+o.Proxy), ""
	}
	if usertool.IsSecret(o.Source) {
		dir, err := g.tool.Scratch(map[string][]byte{"gemrc": fmt.Appendf(nil, ":sources:\n- %q\n", o.Source)})
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(dir)
		g.tool, o.Source = g.tool.With("GEMRC="+filepath.Join(dir, "gemrc")), ""
	}
	out, err := g.tool.Do(ctx, slices.Concat([]string{"install"}, names, usertool.Option("--version", o.Version),
		usertool.Flag(!o.RDoc || !o.RI, "--no-document"), usertool.Flag(o.PreReleases, "--prerelease"),
		usertool.Option("--http-proxy", o.Proxy), usertool.Option("--source", o.Source))...)
	return usertool.Redact(out), err
}

// Uninstall removes every version of gems, with their programs, and returns what gem prints.
func (g Gem) Uninstall(ctx context.Context, names ...string) (string, error) {
	names, err := usertool.Operands("gem", names...)
	if err != nil {
		return "", err
	}
	if len(names) == 0 { // With --all, that would mean every gem.
		return "", errors.New("name a gem to remove")
	}
	return g.tool.Do(ctx, append([]string{"uninstall", "--all", "--executables"}, names...)...)
}
