// Package npm is the npm execution module, which installs Node.js packages.
package npm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "npm.install", "Install packages, or a folder's dependencies, and return npm's report.", install)
	fn.Add(r, "npm.uninstall", "Remove a package.", uninstall)
	fn.Add(r, "npm.list", "Return the installed packages, as npm list describes them.", list)
	fn.Add(r, "npm.cache_path", "Return the folder of npm's cache.", cachePath)
}

// An NPM runs npm for one folder, or for the global packages.
type NPM struct {
	tool usertool.Tool
}

// Open finds npm. variables is a map, or a list of maps. Without dir, packages are global.
func Open(ctx context.Context, dir, user string, variables data.Value) (NPM, error) {
	given, givenErr := cmd.Variables(variables)
	tool, err := usertool.For(ctx, user)
	if err = cmp.Or(givenErr, err); err != nil {
		return NPM{}, err
	}
	tool.Dir = dir
	tool, err = tool.With("npm_config_update_notifier=false").With(given...).Using("npm", usertool.Flag(dir == "", "--global")...)
	return NPM{tool}, err
}

// query runs an npm command that is to change nothing. Every one writes to the cache, so it gets its own.
func (n NPM) query(ctx context.Context, args ...string) (hosttool.Output, error) {
	cache, err := n.tool.Scratch(nil)
	if err != nil {
		return hosttool.Output{}, err
	}
	defer os.RemoveAll(cache)
	return n.tool.With("NODE_DISABLE_COMPILE_CACHE=1").Run(ctx, append(args, "--cache="+cache)...)
}

// Install installs packages or, with none, the folder's dependencies. It returns npm's report, in JSON.
func (n NPM) Install(ctx context.Context, registry string, packages []string, options ...string) (string, error) {
	packages, err := usertool.Operands("package", packages...)
	if err != nil {
		return "", err
	}
	if registry != "" { // It may hold a password.
		n.tool = n.tool.With("npm_config_registry=" + registry)
	}
	out, err := n.tool.Do(ctx, slices.Concat([]string{"install", "--json"}, options, packages)...)
	return usertool.Redact(out), err
}

// Uninstall removes a package.
func (n NPM) Uninstall(ctx context.Context, name string) error {
	if err := hosttool.CheckOperand("package", name); err != nil {
		return err
	}
	_, err := n.tool.Do(ctx, "uninstall", name)
	return err
}

type placeArgs struct {
	Dir   string `arg:"dir" doc:"the project's folder; without it, packages are global"`
	Runas string `arg:"runas" doc:"user to run as"`
}

type envArg struct {
	Env data.Value `arg:"env" doc:"variables to set, as a map or a list of maps"`
}

type installArgs struct {
	Pkg  string   `arg:"pkg" doc:"one package, such as left-pad@1.3.0"`
	Pkgs []string `arg:"pkgs" doc:"several"`
	placeArgs
	Registry string `arg:"registry" doc:"URL of the registry"`
	envArg
	DryRun bool `arg:"dry_run" doc:"only report what would be done"`
	Silent bool `arg:"silent" default:"true" doc:"ignored: the report is the same, and an error always has npm's reason"`
}

func install(ctx context.Context, _ fn.Env, a installArgs) (data.Value, error) {
	n, err := Open(ctx, a.Dir, a.Runas, a.Env)
	if err != nil {
		return nil, err
	}
	if a.Pkg != "" {
		a.Pkgs = []string{a.Pkg}
	}
	out, err := n.Install(ctx, a.Registry, a.Pkgs, usertool.Flag(a.DryRun, "--dry-run")...)
	return ParseReport(out), err
}

type uninstallArgs struct {
	Pkg string `arg:"pkg,required" doc:"the package's name"`
	placeArgs
	envArg
}

func uninstall(ctx context.Context, _ fn.Env, a uninstallArgs) (data.Value, error) {
	n, err := Open(ctx, a.Dir, a.Runas, a.Env)
	if err != nil {
		return nil, err
	}
	return true, n.Uninstall(ctx, a.Pkg)
}

type listArgs struct {
	Pkg string `arg:"pkg" doc:"only this package"`
	placeArgs
	envArg
	Depth *int `arg:"depth" doc:"levels of dependencies to include"`
}

func list(ctx context.Context, _ fn.Env, a listArgs) (data.Value, error) {
	n, openErr := Open(ctx, a.Dir, a.Runas, a.Env)
	args, err := usertool.Operands("pkg", "list", a.Pkg)
	if err = cmp.Or(openErr, err); err != nil {
		return nil, err
	}
	if a.Depth != nil {
		args = append(args, fmt.Sprintf("--depth=%d", *a.Depth))
	}
	// It exits with 1 for a tree that has a fault, and still lists it.
	out, err := n.query(ctx, append(args, "--json")...)
	tree, isTree := ParseReport(usertool.Redact(out.Stdout)).(*data.Map)
	if err != nil || !isTree || (tree.Has("error") && !tree.Has("dependencies")) {
		return nil, cmp.Or(err, usertool.Failure("npm", out))
	}
	return cmp.Or(tree.Value("dependencies"), data.Value(&data.Map{})), nil
}

type cachePathArgs struct {
	Runas string `arg:"runas" doc:"user to run as"`
	envArg
}

func cachePath(ctx context.Context, _ fn.Env, a cachePathArgs) (data.Value, error) {
	n, err := Open(ctx, "", a.Runas, a.Env)
	if err != nil {
		return nil, err
	}
	return n.tool.Do(ctx, "config", "get", "cache")
}
