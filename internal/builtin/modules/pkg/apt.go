package pkg

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// apt is the manager of the Debian family.
type apt struct{ *Host }

// get prepares a transaction that asks no questions, and keeps configuration files that were edited.
func (a apt) get(args ...[]string) call {
	o := a.Options
	return call{
		program: "apt-get", transaction: true,
		env: []string{"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1"},
		args: slices.Concat(
			[]string{"-q", "-y"}, a.selection(),
			when(o.ForceConfNew, "-o", "DPkg::Options::=--force-confnew"),
			when(!o.ForceConfNew, "-o", "DPkg::Options::=--force-confold", "-o", "DPkg::Options::=--force-confdef"),
			when(o.ForceYes, "--force-yes"), when(o.SkipVerify, "--allow-unauthenticated"),
			when(o.AllowDowngrades, "--allow-downgrades"), when(o.DownloadOnly, "--download-only"),
			when(!valueOr(o.InstallRecommends, true), "--no-install-recommends"), when(valueOr(o.InstallRecommends, false), "--install-recommends"),
			slices.Concat(args...)),
	}
}

// selection says where versions come from. Without Pattern-Only, an unknown name with a dot or a
// plus would be a regex, and install all that it matches.
func (a apt) selection() []string {
	return append(each("--target-release=", a.Options.FromRepo), "-o", "APT::Cmd::Pattern-Only=true")
}

// ask runs a query. apt rewrites its binary cache whenever that is stale, so ReadOnly gives it one in cachedir.
func (a apt) ask(ctx context.Context, program string, args ...string) (string, error) {
	options := a.selection()
	if a.ReadOnly {
		dir, err := a.scratch()
		if err != nil {
			return "", err
		}
		options = append(options, "-o", "Dir::Cache::pkgcache="+filepath.Join(dir, "pkgcache.bin"),
			"-o", "Dir::Cache::srcpkgcache="+filepath.Join(dir, "srcpkgcache.bin"), "-o", "Dir::Log="+dir)
	}
	return a.read(ctx, call{program: program, args: append(options, args...)})
}

func (a apt) refresh(ctx context.Context) (data.Value, error) { return a.update(ctx, false) }

// update fetches the lists. To apt, a repository that cannot be reached is only a warning, unless strict.
func (a apt) update(ctx context.Context, strict bool) (data.Value, error) {
	fetched := &data.Map{}
	if lists, err := os.Stat(filepath.Join(a.module.root, "var/lib/apt/lists")); err == nil && a.Options.CacheValidTime > 0 &&
		time.Since(lists.ModTime()) < time.Duration(a.Options.CacheValidTime)*time.Second {
		return fetched, nil
	}
	output, err := a.read(ctx, call{program: "apt-get", args: []string{"-q", "update"}})
	for _, line := range lines(output) {
		verb, item, _ := strings.Cut(line, " ")
		if at := strings.LastIndex(item, " ["); at > 0 && strings.HasSuffix(item, "B]") {
			item = item[:at]
		}
		switch verb, _, _ = strings.Cut(verb, ":"); verb {
		case "Get":
			fetched.Set(item, true)
		case "Hit":
			fetched.Set(item, nil)
		case "Ign", "Err":
			fetched.Set(item, false)
		}
		if strict && verb == "Err" && err == nil {
			err = fmt.Errorf("Error getting repos: %s", item) //nolint:staticcheck // Salt's words.
		}
	}
	return fetched, err
}

// policy returns the candidate and all the versions of each name.
func (a apt) policy(ctx context.Context, names []string) (map[string]string, versions, error) {
	output, err := a.ask(ctx, "apt-cache", append([]string{"-q", "policy", "--"}, names...)...)
	candidates, offered, name := map[string]string{}, versions{}, ""
	for _, line := range lines(output) {
		f := strings.Fields(strings.TrimPrefix(line, " ***"))
		switch {
		case line[0] != ' ':
			name = a.inventoryName(strings.TrimSuffix(line, ":"))
		case len(f) != 2 || f[1] == "(none)":
		case f[0] == "Candidate:":
			candidates[name] = f[1]
		case isDigit(rune(f[0][0])) && strings.Trim(f[1], "-0123456789") == "": // A version, and its priority.
			offered.add(name, f[0])
		}
	}
	return candidates, offered, err
}

func (a apt) candidates(ctx context.Context, names []string) (map[string]string, error) {
	candidates, _, err := a.policy(ctx, names)
	return candidates, err
}

func (a apt) available(ctx context.Context, names []string) (versions, error) {
	_, offered, err := a.policy(ctx, names)
	return offered, err
}

func (a apt) upgradeVerb() string {
	if valueOr(a.Options.DistUpgrade, false) {
		return "dist-upgrade"
	}
	return "upgrade"
}

// simulate returns the names and versions on the lines of a dry run that start with action.
func (a apt) simulate(ctx context.Context, action string, args ...string) (map[string]string, error) {
	output, err := a.ask(ctx, "apt-get", append([]string{"--simulate"}, args...)...)
	found := map[string]string{}
	for _, line := range lines(output) {
		if f := strings.Fields(line); len(f) > 2 && f[0] == action {
			found[a.inventoryName(f[1])] = strings.Trim(f[2], "([])")
		}
	}
	return found, err
}

func (a apt) upgrades(ctx context.Context) (map[string]string, error) {
	return a.simulate(ctx, "Conf", a.upgradeVerb())
}

func (a apt) provider(ctx context.Context, name string) (string, error) {
	all, err := a.inventory(ctx)
	return all.providers[name], err
}

func (a apt) install(ctx context.Context, requests []request) error {
	var operands []string
	downgrade := false
	for _, r := range requests {
		downgrade = downgrade || r.downgrade
		operands = append(operands, r.operand())
	}
	return a.do(ctx, a.get(when(downgrade, "--allow-downgrades"), when(requests[0].reinstall, "--reinstall"),
		when(a.Options.OnlyUpgrade, "--only-upgrade"), []string{"install", "--"}, operands))
}

func (a apt) remove(ctx context.Context, targets []Target, purge bool) error {
	return a.do(ctx, a.get(when(purge, "--purge"), []string{"remove", "--"}, Names(targets)))
}

func (a apt) upgrade(ctx context.Context, names []string) error {
	if len(names) > 0 {
		return a.do(ctx, a.get([]string{"--only-upgrade", "install", "--"}, names))
	}
	return a.do(ctx, a.get([]string{a.upgradeVerb()}))
}

func (a apt) unneeded(ctx context.Context) ([]string, error) {
	found, err := a.simulate(ctx, "Remv", "autoremove")
	return sortedKeys(found), err
}

func (a apt) autoremove(ctx context.Context, purge bool) error {
	return a.do(ctx, a.get(when(purge, "--purge"), []string{"autoremove"}))
}

func (a apt) inspect(ctx context.Context, path string) (string, error) {
	return query(ctx, "dpkg-deb", "--field", path, "Version")
}

func (a apt) owner(ctx context.Context, path string) (string, error) {
	output, err := a.read(ctx, call{program: "dpkg-query", args: []string{"--search", "--", path}, ok: []int{1}})
	for _, line := range lines(output) {
		if !strings.Contains(line, "diversion ") {
			name, _, _ := strings.Cut(line, ":")
			return name, err
		}
	}
	return "", err
}

func (a apt) files(ctx context.Context, name string) ([]string, error) {
	output, err := query(ctx, "dpkg-query", "--listfiles", "--", name)
	return slices.DeleteFunc(lines(output), func(line string) bool { return line[0] != '/' }), err
}

func (a apt) holds(ctx context.Context) (map[string]string, error) {
	all, err := a.inventory(ctx)
	holds := map[string]string{}
	for name, selection := range all.selections {
		if selection == "hold" {
			holds[name] = ""
		}
	}
	return holds, err
}

func (a apt) setHold(ctx context.Context, t Target, hold bool) error {
	all, err := a.inventory(ctx)
	switch {
	case err != nil:
		return err
	case !hold:
		return a.Select(ctx, t.Name, "install")
	case all.selections[t.Name] == "": // dpkg ignores a package that it has never seen; apt-mark introduces it.
		return a.do(ctx, call{program: "apt-mark", args: []string{"hold", "--", t.Name}})
	}
	return a.Select(ctx, t.Name, "hold")
}

// Selections returns what dpkg is to do with each package: install, hold, deinstall or purge. The map must not be changed.
func (h *Host) Selections(ctx context.Context) (map[string]string, error) {
	all, err := h.inventory(ctx)
	return all.selections, err
}

// Select sets what dpkg is to do with a package.
func (h *Host) Select(ctx context.Context, name, selection string) error {
	if !slices.Contains([]string{"install", "hold", "deinstall", "purge"}, selection) {
		return fmt.Errorf("selection %q: want install, hold, deinstall or purge", selection)
	}
	if err := checkNames(name); err != nil {
		return err
	}
	operand := name
	if installed, _ := h.Installed(ctx); !strings.Contains(name, ":") && hasForeignTwin(installed, name) {
		operand += ":" + h.arch()
	}
	// apt trusts its cache if dpkg's database has the same size and second, as it does when one hold replaces another.
	defer os.Remove(filepath.Join(h.module.root, "var/cache/apt/pkgcache.bin"))
	return h.do(ctx, call{program: "dpkg", args: []string{"--set-selections"}, stdin: operand + " " + selection + "\n"})
}

// hasForeignTwin reports whether name is also installed for another architecture, which makes it ambiguous to dpkg.
func hasForeignTwin(installed versions, name string) bool {
	for other := range installed {
		if strings.HasPrefix(other, name+":") {
			return true
		}
	}
	return false
}
