package pkgstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type installedArgs struct {
	Name            string     `arg:"name,required" doc:"the package, unless there are pkgs or sources"`
	Version         string     `arg:"version" doc:"for name: a version, a glob, comparisons such as '>=1.2, <2', or latest"`
	Pkgs            data.Value `arg:"pkgs" doc:"a list of names, each perhaps mapped to a version"`
	Sources         data.Value `arg:"sources" doc:"a list of names, each mapped to the URL or path of a package file"`
	Refresh         *bool      `arg:"refresh" doc:"whether to fetch the package lists before installing; by default, once in a run"`
	AllowUpdates    bool       `arg:"allow_updates" doc:"accept an installed version that is newer than the wanted one"`
	Reinstall       bool       `arg:"reinstall" doc:"install even what is already installed"`
	Hold            *bool      `arg:"hold" doc:"hold the packages, or release them (apt, dnf, zypper)"`
	Debconf         string     `arg:"debconf" doc:"apt: a file of answers to load before installing"`
	PkgVerify       data.Value `arg:"pkg_verify" doc:"refused unless False"`
	SkipSuggestions bool       `arg:"skip_suggestions" doc:"ignored: Salt makes suggestions only on Gentoo"`
	pkg.Options
}

func installed(ctx context.Context, env fn.Env, a installedArgs) (state.Plan, error) {
	if isEmptyList(a.Pkgs) {
		return state.Plan{Comment: "No packages to install provided"}, nil
	}
	if data.Truthy(a.PkgVerify) {
		return state.Plan{}, errors.New("pkg_verify is not supported; use reinstall, with an onlyif that runs the check")
	}
	if a.Hold != nil && !*a.Hold {
		a.UpdateHolds = new(true) // A hold that is to go must not block the install.
	}
	h, err := pkg.Open(env, a.Options)
	if err != nil {
		return state.Plan{}, err
	}
	in := &installation{h: h, args: a, saltenv: state.Current(ctx).Saltenv}
	if in.targets, err = h.Targets(a.Name, a.Version, a.Pkgs, a.Sources); err != nil {
		return state.Plan{}, err
	}
	if needed, err := in.needsLists(ctx); err != nil {
		return state.Plan{}, err
	} else if needed {
		in.args.Refresh = new(false)
		return withLists(h, a.Refresh, in.look), nil
	}
	return in.look(ctx)
}

// An installation is one pkg.installed state at work.
type installation struct {
	h       *pkg.Host
	args    installedArgs
	saltenv string
	targets []pkg.Target

	// What look found.
	missing, again, fine []pkg.Target
	doomed               []string // installed, but marked to be purged
}

// needsLists reports whether the database alone cannot tell what is missing.
func (in *installation) needsLists(ctx context.Context) (bool, error) {
	current, err := in.h.Installed(ctx)
	for _, t := range in.targets {
		if t.Version == pkg.Latest {
			return true, err
		}
		if err == nil && current[t.Name] == nil && t.Source == "" {
			var provider string
			if provider, err = in.h.Provider(ctx, t.Name); provider != "" {
				return true, err
			}
		}
	}
	return false, err
}

// realName returns the installed package that stands for a virtual name, or else name.
// A provider never stands for a package that really exists, as vim-nox would for vim.
func realName(ctx context.Context, h *pkg.Host, name string) (string, error) {
	current, err := h.Installed(ctx)
	if err != nil || current[name] != nil {
		return name, err
	}
	provider, err := h.Provider(ctx, name)
	if err != nil || provider == "" {
		return name, err
	}
	if candidates, err := h.Candidates(ctx, []string{name}); err != nil || candidates[name] != "" {
		return name, err
	}
	return provider, nil
}

func (in *installation) satisfied(ctx context.Context, t pkg.Target) (_ bool, err error) {
	name, wanted := t.Name, t.Version
	if t.Source == "" {
		name, err = realName(ctx, in.h, name)
	}
	current, readErr := in.h.Installed(ctx)
	switch {
	case err != nil || readErr != nil:
		return false, errors.Join(err, readErr)
	case t.Source != "" && current[name] != nil:
		if _, wanted, err = in.h.Fetch(ctx, t, in.saltenv); err != nil {
			return false, err
		}
	case wanted == pkg.Latest:
		if current[name] == nil {
			return false, nil
		}
		newer, err := in.h.Newer(ctx, []string{name})
		return len(newer) == 0, err
	}
	return in.h.Satisfies(ctx, current[name], wanted, in.args.AllowUpdates && t.Source == "")
}

func (in *installation) look(ctx context.Context) (state.Plan, error) {
	in.missing, in.again, in.fine, in.doomed = nil, nil, nil, nil
	selections, err := in.h.Selections(ctx)
	if err != nil {
		return state.Plan{}, err
	}
	for _, t := range in.targets {
		switch ok, err := in.satisfied(ctx, t); {
		case err != nil:
			return state.Plan{}, err
		case !ok:
			in.missing = append(in.missing, t)
		case in.args.Reinstall:
			t.Reinstall = true
			in.again = append(in.again, t)
		default:
			if in.fine = append(in.fine, t); selections[t.Name] == "purge" {
				in.doomed = append(in.doomed, t.Name)
			}
		}
	}
	if len(in.missing)+len(in.again)+len(in.doomed) == 0 {
		return in.lookAtHolds(ctx)
	}
	var comment remarks
	comment.list("The following packages would be installed/updated: %s", pkg.Names(in.missing))
	comment.list("The following packages would have their selection status changed from 'purge' to 'install': %s", in.doomed)
	comment.list("The following packages would be reinstalled: %s", labels(in.again))
	changes := &data.Map{}
	for _, name := range slices.Concat(pkg.Names(in.missing), in.doomed, labels(in.again)) {
		changes.Set(name, pkg.Change("", "installed"))
	}
	return state.Plan{Changes: changes, Comment: comment.lines(), Apply: in.apply}, nil
}

func labels(targets []pkg.Target) []string {
	all := make([]string, len(targets))
	for i, t := range targets {
		all[i] = t.String()
	}
	return all
}

func (in *installation) apply(ctx context.Context, result *state.Result) (err error) {
	result.Changes = &data.Map{}
	if work := slices.Concat(in.missing, in.again); len(work) > 0 {
		if result.Changes, err = install(ctx, in.h, work, in.args.Refresh, in.args.Debconf); err != nil {
			return err
		}
	}
	if err := in.reprieve(ctx, result.Changes); err != nil {
		return err
	}
	if in.args.DownloadOnly {
		result.Comment = "The packages were downloaded, and not installed"
		return nil
	}
	if err := in.verify(ctx, result.Changes); err != nil {
		return err
	}
	for i, t := range in.missing {
		if change, _ := result.Changes.Value(t.Name).(*data.Map); t.Version == pkg.Latest && change != nil {
			in.missing[i].Version = data.Str(change.Value("new"))
		}
	}
	var comment remarks
	if summary := strings.Join(labels(in.missing), ", "); len(summary) < 20 {
		comment.list("The following packages were installed/updated: %s", labels(in.missing))
	} else if len(in.missing) == 1 {
		comment = append(comment, "1 targeted package was installed/updated.")
	} else {
		comment = append(comment, fmt.Sprintf("%d targeted packages were installed/updated.", len(in.missing)))
	}
	holdComments, err := in.setHolds(ctx, result.Changes)
	comment = append(comment, holdComments...)
	comment.brief("The following packages were already installed: %s", labels(in.fine), 20, "%d targeted packages were already installed")
	for _, t := range in.again {
		comment = append(comment, fmt.Sprintf("Package %s was reinstalled.", t))
	}
	if err == nil {
		result.Comment = comment.lines()
	}
	return err
}

// install does what comes before every install, and then installs.
func install(ctx context.Context, h *pkg.Host, targets []pkg.Target, wantRefresh *bool, debconf string) (changes *data.Map, err error) {
	saltenv := state.Current(ctx).Saltenv
	if err = refresh(ctx, h, wantRefresh); err == nil {
		err = h.Preseed(ctx, debconf, saltenv)
	}
	if err == nil {
		changes, err = h.Install(ctx, targets, saltenv)
	}
	if err != nil {
		err = fmt.Errorf("Problem encountered installing package(s): %w", err) //nolint:staticcheck // Salt's words.
	}
	return changes, err
}

// reprieve takes the mark off packages that dpkg was to purge.
func (in *installation) reprieve(ctx context.Context, changes *data.Map) error {
	current, err := in.h.Installed(ctx)
	if err != nil {
		return err
	}
	reprieved := &data.Map{}
	for _, name := range in.doomed {
		if err := in.h.Select(ctx, name, "install"); err != nil {
			return err
		}
		reprieved.Set(name, pkg.Change(strings.Join(current[name], ","), ""))
		changes.Set("purge_desired", reprieved)
	}
	return nil
}

// verify checks the database, since a package manager may skip a package and still succeed.
func (in *installation) verify(ctx context.Context, changes *data.Map) error {
	var failed []pkg.Target
	for _, t := range in.missing {
		ok, err := changes.Has(t.Name), error(nil)
		if t.Source == "" {
			ok, err = in.satisfied(ctx, t)
		}
		if err != nil {
			return err
		} else if !ok {
			failed = append(failed, t)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("The following packages failed to install/update: %s", strings.Join(labels(failed), ", ")) //nolint:staticcheck // Salt's words.
	}
	return nil
}
