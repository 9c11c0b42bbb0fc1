// Package pip is the pip execution module, which installs Python packages.
package pip

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "pip.install", "Install packages, and return pip's retcode, stdout and stderr.", opened(install))
	fn.Add(r, "pip.uninstall", "Remove packages, and return pip's retcode, stdout and stderr.", opened(uninstall))
	fn.Add(r, "pip.upgrade", "Upgrade every package, and return the changes.", opened(upgrade))
	fn.Add(r, "pip.list", "Return the installed packages, with their versions.", opened(list))
	fn.Add(r, "pip.freeze", "Return the lines of pip freeze.", opened(freeze))
	fn.Add(r, "pip.is_installed", "Report whether a package is installed.", opened(isInstalled))
	fn.Add(r, "pip.list_upgrades", "Return the packages that have a newer version, with that version.", opened(listUpgrades))
	fn.Add(r, "pip.upgrade_available", "Report whether a package has a newer version.", opened(upgradeAvailable))
	fn.Add(r, "pip.list_all_versions", "List the versions of a package that the index has, the oldest first.", opened(listAllVersions))
	fn.Add(r, "pip.version", "Return the version of pip.", opened(pipVersion))
}

type opener interface {
	Open(context.Context) (Pip, error)
}

// opened gives a function the pip that its arguments name.
func opened[A opener](run func(context.Context, fn.Env, Pip, A) (data.Value, error)) func(context.Context, fn.Env, A) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		p, err := a.Open(ctx)
		if err != nil {
			return nil, err
		}
		return run(ctx, env, p, a)
	}
}

// SplitPackages reads a list of packages, or text with commas. Salt lets a semicolon stand for the
// comma between two versions, as in django>=4;<5.
func SplitPackages(v data.Value) (packages []string) {
	for _, item := range usertool.Split(v) {
		for _, operator := range []string{"<", ">", "=", "!", "~"} {
			item = strings.NewReplacer(";"+operator, ","+operator, "; "+operator, ","+operator).Replace(item)
		}
		if last := len(packages) - 1; last >= 0 && strings.ContainsAny(item[:1], "<>=!~") {
			packages[last] += "," + item
		} else {
			packages = append(packages, item)
		}
	}
	return packages
}

type orderArgs struct {
	Pkgs         data.Value `arg:"pkgs" doc:"packages, as a list or with commas"`
	Requirements data.Value `arg:"requirements" doc:"requirements files, on the minion or salt://, as a list or with commas"`
	Environment
	Saltenv string `arg:"saltenv,keyword" doc:"the environment of a salt:// file"`
}

func (a orderArgs) order(o Options) Order {
	return Order{SplitPackages(a.Pkgs), usertool.Split(a.Requirements), a.Saltenv, o}
}

func report(out hosttool.Output, err error) (data.Value, error) {
	return fn.Result{Value: usertool.Report(out), Retcode: out.Code}, err
}

type installArgs struct {
	orderArgs
	Options
	DisableVersionCheck bool `arg:"disable_version_check,keyword" doc:"ignored: pip never looks for a newer pip"`
}

func install(ctx context.Context, env fn.Env, p Pip, a installArgs) (data.Value, error) {
	if !slices.ContainsFunc([]data.Value{a.Pkgs, a.Requirements, a.Editable}, data.Truthy) {
		return data.MapOf("retcode", 0, "stdout", "No packages to install."), nil
	}
	return report(p.Install(ctx, env, a.order(a.Options)))
}

type uninstallArgs struct {
	orderArgs
	Network
}

func uninstall(ctx context.Context, env fn.Env, p Pip, a uninstallArgs) (data.Value, error) {
	return report(p.Uninstall(ctx, env, a.order(Options{Index: Index{Network: a.Network}})))
}

// Outdated returns the packages that have a newer version, with that version and its kind of file.
func (p Pip) Outdated(ctx context.Context) (*data.Map, error) {
	all, err := p.list(ctx, "--outdated")
	packages := &data.Map{}
	for _, one := range all {
		packages.Set(one.Name, one.LatestVersion+" ["+one.LatestFiletype+"]")
	}
	return packages, err
}

// Upgrade upgrades each package on its own, so that one failure does not hold up the rest.
// It returns the old and new versions of all that changed.
func (p Pip) Upgrade(ctx context.Context, env fn.Env, names []data.Value) (*data.Map, error) {
	before, err := p.Installed(ctx, "")
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, name := range names {
		out, err := p.Install(ctx, env, Order{Packages: []string{data.Str(name)}, Options: Options{Upgrade: true}})
		failures = append(failures, cmp.Or(err, Failure(out)))
	}
	after, err := p.Installed(ctx, "")
	changes := &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] != after[name] {
			changes.Set(name, data.MapOf("old", before[name], "new", after[name]))
		}
	}
	return changes, errors.Join(append(failures, err)...)
}

func upgrade(ctx context.Context, env fn.Env, p Pip, _ Environment) (data.Value, error) {
	outdated, err := p.Outdated(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := p.Upgrade(ctx, env, outdated.Keys())
	if err != nil {
		return fn.Result{Value: data.MapOf("changes", changes.Copy(), "result", false, "comment", err.Error()), Retcode: 1}, ctx.Err()
	}
	return data.MapOf("changes", changes, "result", true, "comment", ""), nil
}

type listArgs struct {
	Prefix string `arg:"prefix" doc:"only the packages whose names start with this"`
	Environment
}

func list(ctx context.Context, _ fn.Env, p Pip, a listArgs) (data.Value, error) {
	all, err := p.list(ctx)
	packages := &data.Map{}
	for _, one := range all {
		if strings.HasPrefix(Canonical(one.Name), Canonical(a.Prefix)) {
			packages.Set(one.Name, one.Version)
		}
	}
	return packages, err
}

func freeze(ctx context.Context, _ fn.Env, p Pip, _ Environment) (data.Value, error) {
	lines, err := p.Freeze(ctx)
	return data.ListOf(lines...), err
}

type packageArgs struct {
	Pkg string `arg:"pkg,required" alias:"pkgname" doc:"the package's name"`
	Environment
}

func isInstalled(ctx context.Context, _ fn.Env, p Pip, a packageArgs) (data.Value, error) {
	installed, err := p.Installed(ctx, "")
	return installed[Canonical(a.Pkg)] != "", err
}

func listUpgrades(ctx context.Context, _ fn.Env, p Pip, _ Environment) (data.Value, error) {
	return p.Outdated(ctx)
}

func upgradeAvailable(ctx context.Context, _ fn.Env, p Pip, a packageArgs) (data.Value, error) {
	outdated, err := p.Outdated(ctx)
	return slices.ContainsFunc(outdated.Keys(), func(name data.Value) bool { return Canonical(data.Str(name)) == Canonical(a.Pkg) }), err
}

type allVersionsArgs struct {
	packageArgs
	IncludeAlpha bool `arg:"include_alpha,keyword" doc:"also list alpha versions"`
	IncludeBeta  bool `arg:"include_beta,keyword" doc:"also list beta versions"`
	IncludeRC    bool `arg:"include_rc,keyword" doc:"also list release candidates"`
	Index
}

func listAllVersions(ctx context.Context, env fn.Env, p Pip, a allVersionsArgs) (data.Value, error) {
	wanted := [...]bool{a.PreReleases, a.IncludeAlpha || a.PreReleases, a.IncludeBeta || a.PreReleases, a.IncludeRC || a.PreReleases, final: true}
	a.PreReleases = true
	versions, err := p.available(ctx, env, a.Pkg, a.Index)
	versions = slices.DeleteFunc(versions, func(text string) bool {
		v, ok := parseVersion(text)
		return ok && !wanted[v.phase]
	})
	if len(versions) == 0 {
		if err != nil && strings.Contains(err.Error(), "No matching distribution") {
			err = nil
		}
		return nil, err
	}
	return data.ListOf(versions...), nil
}

func pipVersion(ctx context.Context, _ fn.Env, p Pip, _ Environment) (data.Value, error) {
	out, err := p.query(ctx, "--version")
	if fields := strings.Fields(out); len(fields) > 1 {
		return fields[1], err
	}
	return nil, err
}
