// Package virtualenvstate holds the state that keeps a Python virtual environment.
package virtualenvstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/modules/pip"
	"github.com/brine-fleet/brine/internal/builtin/modules/virtualenv"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the state to r, under both of its names.
func Register(r *state.Registry) {
	for _, name := range []string{"virtualenv.managed", "virtualenv.manage"} {
		state.Add(r, name, "Keep a Python virtual environment, and packages in it.", managed).Lacks = []string{"pip_download"}
	}
}

type managedArgs struct {
	Name string `arg:"name,required" doc:"absolute path of the environment"`
	virtualenv.Options
	Requirements       data.Value `arg:"requirements" doc:"requirements files, on the minion or salt://, as a list or with commas"`
	PipPkgs            data.Value `arg:"pip_pkgs" doc:"packages, as a list or with commas"`
	PipUpgrade         bool       `arg:"pip_upgrade" doc:"take the newest versions that fit"`
	PipIgnoreInstalled bool       `arg:"pip_ignore_installed" doc:"install over what is there"`
	PipExistsAction    string     `arg:"pip_exists_action" doc:"for a path that exists: s to switch, i to ignore, w to wipe or b to back up"`
	PipNoCacheDir      bool       `arg:"pip_no_cache_dir" doc:"use no cache"`
	PipCacheDir        string     `arg:"pip_cache_dir" alias:"pip_download_cache" doc:"the cache's folder"`
	NoDeps             bool       `arg:"no_deps" doc:"leave out dependencies"`
	ExtraArgs          data.Value `arg:"extra_args" doc:"more arguments for pip install"`
	pip.Index
	pip.Obsolete
}

func (a managedArgs) order(ctx context.Context) pip.Order {
	return pip.Order{
		Packages: pip.SplitPackages(a.PipPkgs), Requirements: usertool.Split(a.Requirements), Saltenv: state.Current(ctx).Saltenv,
		Options: pip.Options{
			Index: a.Index, Obsolete: a.Obsolete, Upgrade: a.PipUpgrade, IgnoreInstalled: a.PipIgnoreInstalled, ExistsAction: a.PipExistsAction,
			NoCacheDir: a.PipNoCacheDir, CacheDir: a.PipCacheDir, NoDeps: a.NoDeps, ExtraArgs: a.ExtraArgs,
		},
	}
}

func (a managedArgs) hasPackages() bool { return data.Truthy(a.PipPkgs) || data.Truthy(a.Requirements) }

func (a managedArgs) openPip(ctx context.Context) (pip.Pip, error) {
	return pip.Environment{BinEnv: a.Name, Process: a.Process}.Open(ctx)
}

func managed(ctx context.Context, env fn.Env, a managedArgs) (state.Plan, error) {
	if !filepath.IsAbs(a.Name) {
		return state.Plan{}, fmt.Errorf("name %q is not an absolute path", a.Name)
	}
	if err := a.order(ctx).Check(); err != nil {
		return state.Plan{}, err
	}
	_, err := os.Stat(virtualenv.Python(a.Name))
	if exists := err == nil; !exists || a.Clear {
		return a.planCreation(ctx, env, exists)
	}
	plan := state.Plan{Comment: "virtualenv exists", Done: "virtualenv exists"}
	if !a.hasPackages() {
		return plan, nil
	}
	would, met := fmt.Sprintf("Packages are set to be installed in virtualenv %s", a.Name), false
	p, err := a.openPip(ctx)
	if err == nil {
		met, err = p.Met(ctx, env, a.order(ctx))
	}
	if err != nil {
		return usertool.Unready(would, err)
	}
	if !met {
		plan.Comment = would
		plan.Apply = func(ctx context.Context, r *state.Result) error {
			r.Changes = &data.Map{}
			return a.installPackages(ctx, env, r.Changes)
		}
	}
	return plan, nil
}

func (a managedArgs) planCreation(ctx context.Context, env fn.Env, exists bool) (state.Plan, error) {
	plan := state.Plan{Changes: &data.Map{}, Comment: fmt.Sprintf("Virtualenv %s is set to be created", a.Name), Done: "Created new virtualenv"}
	if exists {
		plan.Comment, plan.Done = fmt.Sprintf("Virtualenv %s is set to be cleared", a.Name), "Cleared existing virtualenv"
		var frozen []string
		if p, err := a.openPip(ctx); err == nil {
			frozen, _ = p.Freeze(ctx) // A broken environment is one to clear.
		}
		plan.Changes = data.MapOf("cleared_packages", data.ListOf(frozen...), "old", a.pythonVersion(ctx))
	} else if entries, _ := os.ReadDir(a.Name); a.Clear && len(entries) > 0 {
		if _, err := os.Stat(filepath.Join(a.Name, "pyvenv.cfg")); err != nil {
			return state.Plan{}, fmt.Errorf("%s holds files and is not a virtual environment, so it is not cleared", a.Name)
		}
	}
	plan.Apply = func(ctx context.Context, r *state.Result) error {
		out, err := a.Create(ctx, env, a.Name)
		if err = cmp.Or(err, usertool.Failure("virtualenv", out)); err != nil {
			return fmt.Errorf("Failed to create virtualenv: %w", err)
		}
		r.Changes = plan.Changes.Copy()
		r.Changes.Set("new", a.pythonVersion(ctx))
		if !a.hasPackages() {
			return nil
		}
		return a.installPackages(ctx, env, r.Changes)
	}
	return plan, nil
}

// pythonVersion is what Salt reports: the standard error of python -V, which only Python 2 writes to.
func (a managedArgs) pythonVersion(ctx context.Context) string {
	tool, err := a.Tool(ctx)
	if err != nil {
		return ""
	}
	tool.Program, tool.Dir = []string{virtualenv.Python(a.Name)}, ""
	out, _ := tool.Run(ctx, "-V")
	return out.Stderr
}

func (a managedArgs) installPackages(ctx context.Context, env fn.Env, changes *data.Map) error {
	p, err := a.openPip(ctx)
	if err != nil {
		return err
	}
	before, err := p.Freeze(ctx)
	if err != nil {
		return err
	}
	out, installErr := p.Install(ctx, env, a.order(ctx))
	after, err := p.Freeze(ctx)
	if err == nil && !slices.Equal(before, after) {
		changes.Set("packages", data.MapOf("new", without(after, before), "old", without(before, after)))
	}
	return errors.Join(installErr, pip.Failure(out), err)
}

// without returns the lines that others lacks: as a list or, as Salt has it, "" for none.
func without(lines, others []string) data.Value {
	rest := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	if len(rest) == 0 {
		return ""
	}
	return data.ListOf(rest...)
}
