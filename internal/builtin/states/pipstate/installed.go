package pipstate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/pip"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type installedArgs struct {
	Name         string     `arg:"name,required" doc:"a package, perhaps with versions, or a URL or path; unused with pkgs, requirements or editable"`
	Pkgs         *data.List `arg:"pkgs" doc:"several packages"`
	Requirements data.Value `arg:"requirements" doc:"requirements files, on the minion or salt://, as a list or with commas"`
	PipBin       string     `arg:"pip_bin" doc:"an older name for bin_env"`
	Repo         data.Value `arg:"repo" doc:"ignored, as Salt ignores it"`
	pip.Environment
	pip.Options
}

func installed(ctx context.Context, env fn.Env, a installedArgs) (state.Plan, error) {
	if err := a.Check(); err != nil {
		return state.Plan{}, err
	}
	a.BinEnv = cmp.Or(a.BinEnv, a.PipBin)
	var plan state.Plan
	p, err := a.Open(ctx)
	switch {
	case err != nil:
	case data.Truthy(a.Requirements) || data.Truthy(a.Editable):
		plan, err = a.planFiles(ctx, env, p)
	default:
		plan, err = a.planPackages(ctx, env, p)
	}
	if err != nil {
		return usertool.Unready("Python packages are set to be installed", err)
	}
	return plan, nil
}

// wanted reads name or pkgs, in which a map gives the versions of its key.
func (a installedArgs) wanted() (wanted []pip.Requirement, err error) {
	items := []data.Value{a.Name}
	if a.Pkgs != nil && len(a.Pkgs.Items) > 0 {
		items = a.Pkgs.Items
	}
	for _, item := range items {
		if pair, ok := item.(*data.Map); ok && pair.Len() == 1 {
			name, versions := pair.Entry(0)
			item = data.Str(name) + " " + data.Str(versions)
		}
		r, err := pip.ParseRequirement(strings.Join(pip.SplitPackages(data.ListOf(item)), ""))
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, r)
	}
	return wanted, nil
}

func (a installedArgs) reinstalls() bool { return a.ForceReinstall || a.IgnoreInstalled }

func (a installedArgs) planPackages(ctx context.Context, env fn.Env, p pip.Pip) (state.Plan, error) {
	wanted, err := a.wanted()
	if err != nil {
		return state.Plan{}, err
	}
	before, err := p.Installed(ctx, a.Target)
	if err != nil {
		return state.Plan{}, err
	}
	var met strings.Builder
	var missing []pip.Requirement
	order := pip.Order{Options: a.Options}
	for _, r := range wanted {
		if !a.reinstalls() && r.MetBy(before) && (!a.Upgrade || p.IsNewest(ctx, env, r, before, a.Index)) {
			fmt.Fprintf(&met, "Python package %s was already installed\n", usertool.Redact(r.Text))
		} else {
			missing, order.Packages = append(missing, r), append(order.Packages, r.Text)
		}
	}
	already := met.String()
	unchanged := already + "All specified packages are already installed"
	if a.Upgrade {
		unchanged += " and up-to-date"
	}
	if len(missing) == 0 {
		return state.Plan{Comment: unchanged}, nil
	}

	names := usertool.Redact(strings.Join(order.Packages, "\n"))
	plan := state.Plan{Comment: fmt.Sprintf("Python package %s is set to be installed", names), Done: already + "All packages were successfully installed"}
	if len(wanted) > 1 {
		plan.Comment = "Python package(s) set to be installed:\n" + names
	}
	plan.Apply = func(ctx context.Context, r *state.Result) error {
		after, acted, err := install(ctx, env, p, order, before)
		if err != nil {
			return fmt.Errorf("%sFailed to install packages: %s. Error: %w", already, strings.ReplaceAll(names, "\n", ", "), err)
		}
		if !acted {
			r.Comment = unchanged
			return nil
		}
		r.Changes = a.changes(missing, before, after)
		return nil
	}
	return plan, nil
}

// install returns the packages afterwards, and whether pip installed any.
func install(ctx context.Context, env fn.Env, p pip.Pip, order pip.Order, before pip.Packages) (after pip.Packages, acted bool, err error) {
	out, err := p.Install(ctx, env, order)
	if err = cmp.Or(err, pip.Failure(out)); err != nil {
		return nil, false, err
	}
	after, err = p.Installed(ctx, order.Target)
	return after, strings.Contains(out.Stdout, "Successfully installed") || !maps.Equal(before, after), err
}

func (a installedArgs) changes(missing []pip.Requirement, before, after pip.Packages) *data.Map {
	changes := &data.Map{}
	for _, r := range missing {
		switch name := pip.Canonical(r.Name); {
		case name == "":
			changes.Set(usertool.Redact(r.Text)+"==???", "Installed")
		case after[name] != "" && (after[name] != before[name] || a.reinstalls() || strings.Contains(r.Text, "/")):
			changes.Set(strings.ReplaceAll(r.Name, "_", "-")+"=="+after[name], "Installed")
		}
	}
	return changes
}

// planFiles plans requirements and editable, which take the place of name and pkgs.
func (a installedArgs) planFiles(ctx context.Context, env fn.Env, p pip.Pip) (state.Plan, error) {
	const unchanged = "Requirements were already installed."
	order := pip.Order{Requirements: usertool.Split(a.Requirements), Saltenv: state.Current(ctx).Saltenv, Options: a.Options}
	if met, err := p.Met(ctx, env, order); met || err != nil {
		return state.Plan{Comment: unchanged}, err
	}
	changes := &data.Map{}
	var would, done []string
	if files := usertool.Redact(data.Str(a.Requirements)); data.Truthy(a.Requirements) {
		changes.Set("requirements", true)
		would = append(would, fmt.Sprintf("Requirements file '%s' will be processed.", files))
		done = append(done, fmt.Sprintf("Successfully processed requirements file %s.", files))
	}
	if sources := usertool.Redact(data.Str(a.Editable)); data.Truthy(a.Editable) {
		changes.Set("editable", true)
		would = append(would, fmt.Sprintf("Package will be installed in editable mode from %s.", sources))
		done = append(done, fmt.Sprintf("Package successfully installed from VCS checkout %s.", sources))
	}
	return state.Plan{Comment: strings.Join(would, " "), Done: unchanged, Apply: func(ctx context.Context, r *state.Result) error {
		before, err := p.Installed(ctx, a.Target)
		if err != nil {
			return err
		}
		_, acted, err := install(ctx, env, p, order, before)
		if acted {
			r.Changes, r.Comment = changes, strings.Join(done, " ")
		}
		return err
	}}, nil
}
