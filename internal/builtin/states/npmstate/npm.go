// Package npmstate holds the states that keep Node.js packages installed or removed.
package npmstate

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/npm"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "npm.installed", "Keep packages installed.", installed).Strict = true
	state.Add(r, "npm.removed", "Keep a package removed.", removed).Strict = true
	state.Add(r, "npm.bootstrap", "Install the dependencies of a project.", bootstrap).Strict = true
}

type packageArgs struct {
	Name string `arg:"name,required" doc:"the package"`
	Dir  string `arg:"dir" doc:"the project's folder; without it, packages are global"`
	User string `arg:"user" doc:"user to run as"`
}

func (a packageArgs) open(ctx context.Context, variables data.Value) (n npm.NPM, root npm.Root, err error) {
	if n, err = npm.Open(ctx, a.Dir, a.User, variables); err == nil {
		root, err = n.Root(ctx)
	}
	return n, root, err
}

type installedArgs struct {
	packageArgs
	Pkgs           []string   `arg:"pkgs" doc:"several packages, in place of name; each may have @ and a version, range or tag"`
	ForceReinstall bool       `arg:"force_reinstall" doc:"run npm install even if they are there"`
	Registry       string     `arg:"registry" doc:"URL of the registry"`
	Env            data.Value `arg:"env" doc:"variables to set, as a map or a list of maps"`
}

func shown(specs []string) string { return usertool.Redact(strings.Join(specs, ", ")) }

func installed(ctx context.Context, _ fn.Env, a installedArgs) (state.Plan, error) {
	if len(a.Pkgs) == 0 {
		a.Pkgs = []string{a.Name}
	}
	if _, err := usertool.Operands("package", a.Pkgs...); err != nil {
		return state.Plan{}, err
	}
	const would = "NPM package(s) '%s' are set to be installed"
	n, root, err := a.open(ctx, a.Env)
	if err != nil {
		return usertool.Unready(fmt.Sprintf(would, shown(a.Pkgs)), err)
	}
	var satisfied, missing []string
	added := &data.List{}
	for _, spec := range a.Pkgs {
		switch by, err := n.Satisfied(ctx, root, spec); {
		case err != nil:
			return state.Plan{}, err
		case by != "" && !a.ForceReinstall:
			satisfied = append(satisfied, by)
		default:
			missing, added.Items = append(missing, spec), append(added.Items, usertool.Redact(spec))
		}
	}
	if len(missing) == 0 {
		return state.Plan{Comment: fmt.Sprintf("Package(s) '%s' satisfied by %s", shown(a.Pkgs), shown(satisfied))}, nil
	}
	return state.Plan{
		Changes: data.MapOf("old", &data.List{}, "new", added),
		Comment: fmt.Sprintf(would, shown(missing)),
		Done:    fmt.Sprintf("Package(s) '%s' successfully installed", shown(missing)),
		Apply: func(ctx context.Context, r *state.Result) error {
			before := root.Versions()
			if _, err := n.Install(ctx, a.Registry, missing); err != nil {
				return fmt.Errorf("Error installing '%s': %w", shown(missing), err)
			}
			if !a.ForceReinstall && maps.Equal(before, root.Versions()) { // Only npm could tell, as for a tag or a URL.
				r.Changes, r.Comment = &data.Map{}, fmt.Sprintf("Package(s) '%s' already installed", shown(a.Pkgs))
			}
			return nil
		},
	}, nil
}

func removed(ctx context.Context, _ fn.Env, a packageArgs) (state.Plan, error) {
	would := fmt.Sprintf("Package '%s' is set to be removed", a.Name)
	n, root, err := a.open(ctx, nil)
	if err != nil {
		return usertool.Unready(would, err)
	}
	if _, found := root.Version(a.Name); !found {
		return state.Plan{Comment: fmt.Sprintf("Package '%s' is not installed", a.Name)}, nil
	}
	return state.Plan{Comment: would, Done: fmt.Sprintf("Package '%s' was successfully removed", a.Name), Apply: func(ctx context.Context, r *state.Result) error {
		if err := n.Uninstall(ctx, a.Name); err != nil {
			return fmt.Errorf("Error removing package '%s': %w", a.Name, err)
		}
		if _, found := root.Version(a.Name); found {
			r.Comment = fmt.Sprintf("Package '%s' stays, as a dependency of another", a.Name)
		} else {
			r.Changes = data.MapOf(a.Name, "Removed")
		}
		return nil
	}}, nil
}

type bootstrapArgs struct {
	Name   string `arg:"name,required" doc:"the project's folder"`
	User   string `arg:"user" doc:"user to run as"`
	Silent bool   `arg:"silent" default:"true" doc:"ignored: an error always has npm's reason"`
}

func bootstrap(_ context.Context, _ fn.Env, a bootstrapArgs) (state.Plan, error) {
	return state.Plan{Comment: a.Name + " is set to be bootstrapped", Apply: func(ctx context.Context, r *state.Result) error {
		n, root, err := packageArgs{Dir: a.Name, User: a.User}.open(ctx, nil)
		if err != nil {
			return err
		}
		before := root.Versions()
		if _, err := n.Install(ctx, "", nil); err != nil {
			return fmt.Errorf("Error Bootstrapping '%s': %w", a.Name, err)
		}
		r.Comment = "Directory is already bootstrapped"
		if !maps.Equal(before, root.Versions()) {
			r.Changes, r.Comment = data.MapOf(a.Name, "Bootstrapped"), "Directory was successfully bootstrapped"
		}
		return nil
	}}, nil
}
