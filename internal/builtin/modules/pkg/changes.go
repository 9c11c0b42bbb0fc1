package pkg

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/debconf"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (m *module) registerChanges(r *fn.Registry) {
	add(r, m, "pkg.install", "Install packages, and return the old and new version of each that changed.", install)
	add(r, m, "pkg.remove", "Remove packages, and return what changed.", remover(false))
	add(r, m, "pkg.purge", "Remove packages with their configuration, and return what changed.", remover(true))
	add(r, m, "pkg.upgrade", "Upgrade all packages, or some, and return what changed.", upgrade)
	add(r, m, "pkg.refresh_db", "Fetch the package lists.", refreshDB)
	add(r, m, "pkg.autoremove", "Remove the packages that nothing needs any longer (apt).", autoremove)
	add(r, m, "pkg.hold", "Keep packages at their versions.", holdSetter(true))
	add(r, m, "pkg.unhold", "Let held packages change again.", holdSetter(false))
	add(r, m, "pkg.set_selections", "Set what dpkg is to do with packages.", setSelections)
}

func (o Options) options() Options { return o }

// add registers a function whose arguments include Options.
func add[A interface{ options() Options }](r *fn.Registry, m *module, name, summary string, run func(context.Context, *Host, A) (data.Value, error)) {
	fn.Add(r, name, summary, func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		h, err := m.open(env, a.options())
		if err != nil {
			return nil, err
		}
		return run(ctx, h, a)
	})
}

// noOptions stands in for Options in a function that does not take them.
type noOptions struct{}

func (noOptions) options() Options { return Defaults() }

func (h *Host) refreshIf(ctx context.Context, wanted bool) (err error) {
	if wanted {
		_, err = h.Refresh(ctx)
	}
	return err
}

// reported keeps what a failed transaction did change from being lost.
func reported(changes *data.Map, err error) (data.Value, error) {
	if err != nil && changes.Len() > 0 {
		err = fmt.Errorf("%w\nChanged before the failure: %s", err, data.Repr(changes))
	}
	return changes, err
}

type installArgs struct {
	Name      string     `arg:"name" doc:"a package, or several separated by commas"`
	Refresh   bool       `arg:"refresh" doc:"fetch the package lists first"`
	Version   string     `arg:"version,keyword" doc:"for name: a version, a glob, comparisons such as '>=1.2, <2', or latest"`
	Pkgs      data.Value `arg:"pkgs,keyword" doc:"instead of name: a list of names, each perhaps mapped to a version"`
	Sources   data.Value `arg:"sources,keyword" doc:"instead of name: a list of names, each mapped to the URL or path of a package file"`
	Reinstall bool       `arg:"reinstall,keyword" doc:"install even what is already installed"`
	Debconf   string     `arg:"debconf,keyword" doc:"apt: a file of answers to load first"`
	Saltenv   string     `arg:"saltenv,keyword" doc:"the environment of salt:// files"`
	Options
}

func install(ctx context.Context, h *Host, a installArgs) (data.Value, error) {
	targets, err := h.Targets(a.Name, a.Version, a.Pkgs, a.Sources)
	if err != nil {
		return nil, err
	}
	for i := range targets {
		targets[i].Reinstall = a.Reinstall
	}
	if err := h.refreshIf(ctx, a.Refresh); err != nil {
		return nil, err
	}
	if err := h.Preseed(ctx, a.Debconf, a.Saltenv); err != nil {
		return nil, err
	}
	return reported(h.Install(ctx, targets, a.Saltenv))
}

// Preseed loads a file of debconf answers, if there is one and this is Debian.
func (h *Host) Preseed(ctx context.Context, url, saltenv string) error {
	if url == "" || h.Family() != "Debian" {
		return nil
	}
	answers, err := debconf.File{URL: url, Saltenv: saltenv}.Read(ctx, h.env)
	if err != nil {
		return fmt.Errorf("debconf: %w", err)
	}
	return debconf.Set(ctx, answers)
}

type removeArgs struct {
	Name    string     `arg:"name" doc:"a package, or several separated by commas"`
	Pkgs    data.Value `arg:"pkgs" doc:"instead of name: a list of names, each perhaps mapped to a version"`
	Version string     `arg:"version,keyword" doc:"for name: remove it only at this version"`
	Options
}

func remover(purge bool) func(context.Context, *Host, removeArgs) (data.Value, error) {
	return func(ctx context.Context, h *Host, a removeArgs) (data.Value, error) {
		targets, err := h.Targets(a.Name, a.Version, a.Pkgs, nil)
		if err != nil {
			return nil, err
		}
		return reported(h.Remove(ctx, targets, purge))
	}
}

type upgradeArgs struct {
	Refresh *bool      `arg:"refresh,keyword" doc:"fetch the package lists first; by default, except with pacman"`
	Name    string     `arg:"name" doc:"only this package; but True or False here is refresh, as with Salt's apt"`
	Pkgs    data.Value `arg:"pkgs,keyword" doc:"only these packages"`
	Options
}

func upgrade(ctx context.Context, h *Host, a upgradeArgs) (_ data.Value, err error) {
	refresh := valueOr(a.Refresh, h.Family() != "Arch")
	var targets []Target
	if a.Name == "True" || a.Name == "False" {
		refresh, a.Name = a.Name == "True", ""
	}
	if a.Name != "" || data.Truthy(a.Pkgs) {
		if targets, err = h.Targets(a.Name, "", a.Pkgs, nil); err != nil {
			return nil, err
		}
	}
	if err := h.refreshIf(ctx, refresh); err != nil {
		return nil, err
	}
	return reported(h.Upgrade(ctx, Names(targets)))
}

type refreshArgs struct {
	Failhard bool `arg:"failhard,keyword" doc:"apt: fail if any repository cannot be reached"`
	Options
}

func refreshDB(ctx context.Context, h *Host, a refreshArgs) (data.Value, error) {
	if manager, ok := h.manager.(apt); ok {
		return manager.update(ctx, a.Failhard)
	}
	return h.Refresh(ctx)
}

type autoremoveArgs struct {
	ListOnly bool `arg:"list_only" doc:"only name them"`
	Purge    bool `arg:"purge" doc:"remove their configuration too"`
	noOptions
}

func autoremove(ctx context.Context, h *Host, a autoremoveArgs) (data.Value, error) {
	manager, ok := h.manager.(apt)
	if !ok {
		return nil, fmt.Errorf("pkg.autoremove is not available on %s", h.Family())
	}
	if a.ListOnly {
		names, err := manager.unneeded(ctx)
		return data.ListOf(names...), err
	}
	return reported(h.track(ctx, func() error { return manager.autoremove(ctx, a.Purge) }))
}

type holdArgs struct {
	Name    string     `arg:"name" doc:"a package"`
	Pkgs    data.Value `arg:"pkgs" doc:"instead of name: a list of packages"`
	Sources data.Value `arg:"sources" doc:"instead of name: a list as for pkg.install"`
	noOptions
}

func holdSetter(hold bool) func(context.Context, *Host, holdArgs) (data.Value, error) {
	return func(ctx context.Context, h *Host, a holdArgs) (data.Value, error) {
		targets, err := h.Targets(a.Name, "", a.Pkgs, a.Sources)
		if err != nil {
			return nil, err
		}
		accounts := &data.Map{}
		for _, t := range targets {
			account, err := h.SetHold(ctx, t, hold)
			if err != nil {
				return reported(accounts, err)
			}
			accounts.Set(t.Name, account)
		}
		return accounts, nil
	}
}

type setSelectionsArgs struct {
	Selection *data.Map `arg:"selection,keyword" doc:"install, hold, deinstall or purge, each mapped to a list of packages"`
	noOptions
}

func setSelections(ctx context.Context, h *Host, a setSelectionsArgs) (data.Value, error) {
	before, err := h.Selections(ctx)
	if err != nil || before == nil {
		return nil, errors.Join(err, errors.New("pkg.set_selections needs dpkg's database"))
	}
	changes := &data.Map{}
	for selection, list := range a.Selection.All() {
		targets, err := h.Targets("", "", list, nil)
		if err != nil {
			return nil, err
		}
		for _, t := range targets {
			if err := h.Select(ctx, t.Name, data.Str(selection)); err != nil {
				return reported(changes, err)
			}
			if after, _ := h.Selections(ctx); after[t.Name] != before[t.Name] {
				changes.Set(t.Name, Change(before[t.Name], after[t.Name]))
			}
		}
	}
	return changes, nil
}
