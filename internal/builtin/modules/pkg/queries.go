package pkg

import (
	"context"
	"errors"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

func (m *module) registerQueries(r *fn.Registry) {
	for _, name := range []string{"pkg.latest_version", "pkg.available_version"} {
		add(r, m, name, "Return the version that a package would be installed or upgraded to, or ''; for several, a map.", latestVersion)
	}
	add(r, m, "pkg.upgrade_available", "Say whether there is a newer version of a package.", upgradeAvailable)
	add(r, m, "pkg.list_upgrades", "Return the version that an upgrade would bring each package to.", listUpgrades)
	add(r, m, "pkg.list_repo_pkgs", "Return the versions that the repositories offer of some packages, newest first.", listRepoPackages)
	add(r, m, "pkg.list_holds", "List the held packages.", listHolds)
	add(r, m, "pkg.get_selections", "List packages by what dpkg is to do with them.", getSelections)
	add(r, m, "pkg.normalize_name", "Return a package's name without the host's own architecture.", normalizeName)
	add(r, m, "pkg.owner", "Return the package that a file belongs to, or ''; for several, a map.", owner)
	add(r, m, "pkg.file_list", "List the files of installed packages.", fileList)
	add(r, m, "pkg.file_dict", "List the files of installed packages, by package.", fileDict)
}

// oneOrMap gives the one answer by itself, as Salt does.
func oneOrMap(questions []string, answers map[string]string) data.Value {
	if len(questions) == 0 {
		return ""
	} else if len(questions) == 1 {
		return answers[questions[0]]
	}
	result := &data.Map{}
	for _, question := range questions {
		result.Set(question, answers[question])
	}
	return result
}

// refreshForQuery changes nothing under test=True, since templates ask these questions too.
func (h *Host) refreshForQuery(ctx context.Context, wanted bool) error {
	h.ReadOnly = data.Truthy(h.env.Opts().Value("test"))
	return h.refreshIf(ctx, wanted && !h.ReadOnly)
}

type latestArgs struct {
	Names         []string `arg:"*names" doc:"packages"`
	Refresh       bool     `arg:"refresh" default:"true" doc:"fetch the package lists first"`
	ShowInstalled bool     `arg:"show_installed" doc:"give the version even if it is installed"`
	Options
}

func latestVersion(ctx context.Context, h *Host, a latestArgs) (data.Value, error) {
	if err := checkNames(a.Names...); err != nil {
		return nil, err
	}
	if err := h.refreshForQuery(ctx, a.Refresh && len(a.Names) > 0); err != nil {
		return nil, err
	}
	find := h.Newer
	if a.ShowInstalled {
		find = h.Candidates
	}
	names := make([]string, len(a.Names))
	for i, name := range a.Names {
		names[i] = h.normalize(name)
	}
	found, err := find(ctx, names)
	return oneOrMap(names, found), err
}

type upgradeAvailableArgs struct {
	Name    string `arg:"name,required" doc:"a package"`
	Refresh bool   `arg:"refresh,keyword" default:"true" doc:"fetch the package lists first"`
	Options
}

func upgradeAvailable(ctx context.Context, h *Host, a upgradeAvailableArgs) (data.Value, error) {
	version, err := latestVersion(ctx, h, latestArgs{Names: []string{a.Name}, Refresh: a.Refresh})
	return version != "", err
}

type listUpgradesArgs struct {
	Refresh bool `arg:"refresh" default:"true" doc:"fetch the package lists first"`
	Options
}

func listUpgrades(ctx context.Context, h *Host, a listUpgradesArgs) (data.Value, error) {
	if err := h.refreshForQuery(ctx, a.Refresh); err != nil {
		return nil, err
	}
	h.Options.DistUpgrade = new(valueOr(a.DistUpgrade, true))
	found, err := h.Upgrades(ctx)
	return sortedMap(found), err
}

type repoPackagesArgs struct {
	Names []string `arg:"*names" doc:"packages"`
	Options
}

func listRepoPackages(ctx context.Context, h *Host, a repoPackagesArgs) (data.Value, error) {
	if len(a.Names) == 0 {
		return nil, errors.New("name at least one package")
	}
	if err := checkNames(a.Names...); err != nil {
		return nil, err
	}
	offered, err := h.manager.available(ctx, a.Names)
	result := &data.Map{}
	for _, name := range sortedKeys(offered) {
		slices.SortFunc(offered[name], func(a, b string) int {
			order, _ := h.database.compare(ctx, b, a)
			return order
		})
		result.Set(name, data.ListOf(offered[name]...))
	}
	return result, err
}

func listHolds(ctx context.Context, h *Host, _ noOptions) (data.Value, error) {
	holds, err := h.Holds(ctx)
	return data.ListOf(sortedKeys(holds)...), err
}

type selectionsArgs struct {
	Pattern string `arg:"pattern" default:"*" doc:"a glob for names"`
	State   string `arg:"state" doc:"only this one of install, hold, deinstall and purge"`
	noOptions
}

func getSelections(ctx context.Context, h *Host, a selectionsArgs) (data.Value, error) {
	selections, err := h.Selections(ctx)
	groups, pattern := map[string][]string{}, glob.Compile(a.Pattern)
	for _, name := range sortedKeys(selections) {
		if pattern.Match(name) {
			groups[selections[name]] = append(groups[selections[name]], name)
		}
	}
	if a.State != "" {
		groups = map[string][]string{a.State: groups[a.State]}
	}
	result := &data.Map{}
	for _, selection := range sortedKeys(groups) {
		result.Set(selection, data.ListOf(groups[selection]...))
	}
	return result, err
}

type normalizeArgs struct {
	Name string `arg:"name,required" doc:"a package, perhaps with an architecture"`
	noOptions
}

func normalizeName(_ context.Context, h *Host, a normalizeArgs) (data.Value, error) {
	return h.inventoryName(a.Name), nil
}

type ownerArgs struct {
	Paths []string `arg:"*paths" doc:"files"`
	noOptions
}

func owner(ctx context.Context, h *Host, a ownerArgs) (_ data.Value, err error) {
	owners := map[string]string{}
	for _, path := range a.Paths {
		if owners[path], err = h.manager.owner(ctx, path); err != nil {
			return nil, err
		}
	}
	return oneOrMap(a.Paths, owners), nil
}

type filesArgs struct {
	Names []string `arg:"*packages" doc:"packages; all if none is given"`
	noOptions
}

func (h *Host) filesOf(ctx context.Context, names []string) (found map[string][]string, problems *data.List, err error) {
	installed, err := h.Installed(ctx)
	if len(names) == 0 {
		names = sortedKeys(installed)
	}
	found, problems = map[string][]string{}, &data.List{}
	for _, name := range names {
		if installed[h.inventoryName(name)] == nil {
			problems.Items = append(problems.Items, "package "+name+" is not installed")
		} else if err == nil {
			found[name], err = h.manager.files(ctx, name)
		}
	}
	return found, problems, err
}

func fileList(ctx context.Context, h *Host, a filesArgs) (data.Value, error) {
	found, problems, err := h.filesOf(ctx, a.Names)
	var all []string
	for _, paths := range found {
		all = append(all, paths...)
	}
	slices.Sort(all)
	return data.MapOf("errors", problems, "files", data.ListOf(slices.Compact(all)...)), err
}

func fileDict(ctx context.Context, h *Host, a filesArgs) (data.Value, error) {
	found, problems, err := h.filesOf(ctx, a.Names)
	packages := &data.Map{}
	for _, name := range sortedKeys(found) {
		packages.Set(name, data.ListOf(found[name]...))
	}
	return data.MapOf("errors", problems, "packages", packages), err
}
