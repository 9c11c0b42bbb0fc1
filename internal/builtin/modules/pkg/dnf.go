package pkg

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// dnf is the manager of the Red Hat family. It runs yum where there is no dnf.
type dnf struct{ rpmTool }

const dnfHasUpgrades = 100

func (dnf) program() string {
	if _, err := hosttool.Find("dnf"); err != nil {
		return "yum"
	}
	return "dnf"
}

func (d dnf) call(args ...[]string) call {
	o := d.Options
	repos := slices.Concat(each("--disablerepo=", o.DisableRepo), each("--enablerepo=", o.EnableRepo))
	if only := each("--enablerepo=", o.FromRepo); len(only) > 0 {
		repos = append([]string{"--disablerepo=*"}, only...)
	}
	var settings []string
	for _, setting := range o.SetOpt {
		if strings.Count(setting, "=") > 1 {
			settings = append(settings, each("--setopt=", []string{setting})...)
		} else { // Its commas belong to the value.
			settings = append(settings, "--setopt="+setting)
		}
	}
	return call{program: d.program(), args: slices.Concat([]string{"-y"}, repos, settings,
		when(o.DisableExcludes != "", "--disableexcludes="+o.DisableExcludes), when(o.SkipVerify, "--nogpgcheck"), slices.Concat(args...))}
}

func (d dnf) transact(ctx context.Context, verb string, args ...[]string) error {
	c := d.call([]string{verb}, when(d.Options.DownloadOnly, "--downloadonly"), slices.Concat(args...))
	c.transaction = true
	return d.do(ctx, c)
}

// list runs a command that prints packages.
func (d dnf) list(ctx context.Context, args ...[]string) (versions, error) {
	options := slices.Concat([]string{"--quiet"}, when(valueOr(d.Options.UpdateHolds, false), "--disableplugin=versionlock"))
	if d.ReadOnly {
		dir, release, err := d.mirror("var/cache/dnf", "*.json")
		if err != nil {
			return nil, err
		}
		defer release()
		options = append(options, "--cacheonly", "--setopt=logdir="+dir, "--setopt=persistdir="+dir)
		// dnf 4 writes to its cache even so. The caches of yum and dnf 5 are elsewhere.
		if _, err := os.Stat(filepath.Join(d.module.root, "var/cache/libdnf5")); err != nil && d.program() == "dnf" {
			options = append(options, "--setopt=cachedir="+dir, "--setopt=system_cachedir="+dir)
		}
	}
	c := d.call(options, slices.Concat(args...))
	c.ok = []int{dnfHasUpgrades}
	out, err := d.run(ctx, c)
	if strings.Contains(strings.ToLower(out.Stderr), "no matching packages") {
		err = nil
	}
	return d.parseList(out.Stdout), err
}

// parseList reads words and not lines, since a long name pushes the version onto the next line.
func (d dnf) parseList(output string) versions {
	output, _, _ = strings.Cut(output, "Obsoleting ")
	found, words := versions{}, strings.Fields(output)
	for i := 0; i+1 < len(words); i++ {
		if _, arch := cutArch(words[i]); arch != "" && strings.Contains(words[i+1], "-") && !strings.HasPrefix(words[i], "@") {
			found.add(d.inventoryName(words[i]), strings.TrimPrefix(words[i+1], "0:"))
			i += 2
		}
	}
	return found
}

func (d dnf) refresh(ctx context.Context) (data.Value, error) {
	var found versions
	err := d.do(ctx, d.call([]string{"--quiet", "clean", "expire-cache"}))
	if err == nil {
		found, err = d.list(ctx, []string{"check-update"})
	}
	if err != nil && strings.Contains(err.Error(), "no enabled repo") { // Such a host can still install files.
		return nil, nil
	} else if err != nil || len(found) == 0 {
		return nil, err
	}
	return true, nil
}

func (d dnf) candidates(ctx context.Context, names []string) (map[string]string, error) {
	offered, err := d.list(ctx, []string{"list", "--"}, names)
	if err != nil {
		return nil, err
	}
	return d.newestOfEach(ctx, offered, names)
}

func (d dnf) available(ctx context.Context, names []string) (versions, error) {
	return d.list(ctx, []string{"list", "--showduplicates", "--"}, names)
}

func (d dnf) upgradeFilter() []string {
	return slices.Concat(each("--exclude=", d.Options.Exclude), when(d.Options.Security, "--security"), when(!d.Options.Obsoletes, "--setopt=obsoletes=0"))
}

func (d dnf) upgrades(ctx context.Context) (map[string]string, error) {
	offered, err := d.list(ctx, []string{"check-update"}, d.upgradeFilter())
	if err != nil {
		return nil, err
	}
	return d.newestOfEach(ctx, offered, sortedKeys(offered))
}

// spec gives name-[epoch:]version-release.arch.
func (dnf) spec(name, version string) string {
	if version == "" {
		return name
	}
	base, arch := cutArch(name)
	return strings.TrimSuffix(base+"-"+version+"."+arch, ".")
}

func (d dnf) install(ctx context.Context, requests []request) error {
	operands := map[string][]string{}
	for _, r := range requests {
		verb := "install" // dnf's also downgrades, and yum's puts an older kernel beside the others.
		if r.reinstall {
			verb = "reinstall"
		} else if r.downgrade && d.program() == "yum" && !strings.HasPrefix(r.name, "kernel") {
			verb = "downgrade"
		}
		operands[verb] = append(operands[verb], cmp.Or(r.path, d.spec(r.name, r.version)))
	}
	for _, verb := range sortedKeys(operands) {
		if err := d.transact(ctx, verb, []string{"--"}, operands[verb]); err != nil {
			return err
		}
	}
	return nil
}

func (d dnf) remove(ctx context.Context, targets []Target, _ bool) error {
	operands := []string{"--"}
	for _, t := range targets {
		operands = append(operands, d.spec(t.Name, t.Version))
	}
	return d.transact(ctx, "remove", operands)
}

func (d dnf) upgrade(ctx context.Context, names []string) error {
	verb := "upgrade"
	if d.Options.Minimal {
		verb = "upgrade-minimal"
	}
	return d.transact(ctx, verb, d.upgradeFilter(), []string{"--"}, names)
}

// holds reads the versionlock plugin's list, in the forms of yum, dnf 4 and dnf 5.
func (d dnf) holds(context.Context) (map[string]string, error) {
	holds := map[string]string{}
	for _, path := range []string{"etc/yum/pluginconf.d/versionlock.list", "etc/dnf/plugins/versionlock.list", "etc/dnf/versionlock.toml"} {
		text, err := textfile.Text(filepath.Join(d.module.root, path))
		if err != nil {
			return nil, err
		}
		for _, line := range lines(text) {
			if name := lockedName(strings.TrimSpace(line)); name != "" {
				holds[name] = ""
			}
		}
	}
	return holds, nil
}

// lockedName reads `0:name-1.0-1.*`, `name-0:1.0-1.*` or `name = "name"`.
func lockedName(line string) string {
	if quoted, ok := strings.CutPrefix(line, "name = "); ok {
		return strings.Trim(quoted, `"'`)
	}
	parts := strings.Split(line, "-")
	if len(parts) < 3 || strings.ContainsAny(line, "#! ") {
		return ""
	}
	_, name := cutEpoch(strings.Join(parts[:len(parts)-2], "-"))
	return name
}

func (d dnf) setHold(ctx context.Context, t Target, hold bool) error {
	args := []string{"versionlock", "add", t.Name}
	if !hold && d.program() == "yum" { // Its patterns are matched against whole entries.
		args = []string{"versionlock", "delete", "*:" + t.Name + "-[0-9]*"}
	} else if !hold {
		args[1] = "delete"
	}
	return d.do(ctx, d.call(args))
}
