package pkg

import (
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/deb822"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// zypper is the manager of the SUSE family.
type zypper struct{ rpmTool }

// Exit statuses, from zypper(8).
const (
	zypperNoRepos       = 6
	zypperLocked        = 7
	zypperRebootNeeded  = 102
	zypperRestartNeeded = 103
	zypperNotFound      = 104
	zypperReposSkipped  = 106
)

func (z zypper) call(args ...[]string) call {
	c := call{program: "zypper", ok: []int{zypperRebootNeeded, zypperRestartNeeded}, args: slices.Concat(
		[]string{"--non-interactive"}, when(z.Options.SkipVerify, "--no-gpg-checks"),
		when(z.Options.GPGAutoImport, "--gpg-auto-import-keys"), slices.Concat(args...))}
	if z.Options.IgnoreRepoFailure {
		c.ok = append(c.ok, zypperReposSkipped)
	}
	return c
}

func (z zypper) transact(ctx context.Context, args ...[]string) error {
	c := z.call([]string{"--no-refresh"}, slices.Concat(args...))
	c.transaction = true
	return z.do(ctx, c)
}

// solving gives the options of the commands that bring packages in.
func (z zypper) solving() []string {
	o := z.Options
	return slices.Concat([]string{"--auto-agree-with-licenses"}, when(o.NoRecommends, "--no-recommends"),
		when(o.DownloadOnly, "--download-only"), when(o.AllowVendorChange || !o.NoVendorChange, "--allow-vendor-change"))
}

// list runs a command that prints packages as XML.
func (z zypper) list(ctx context.Context, args ...[]string) (versions, error) {
	c := z.call([]string{"--no-refresh", "--xmlout"}, slices.Concat(args...))
	c.ok = append(c.ok, zypperNotFound, zypperNoRepos)
	if z.ReadOnly {
		raw, release, err := z.mirror("var/cache/zypp/raw", "")
		if err != nil {
			return nil, err
		}
		defer release()
		c.env = []string{"ZYPP_READONLY_HACK=1", "ZYPP_LOGFILE=" + os.DevNull}
		c.args = append([]string{"--raw-cache-dir", raw, "--solv-cache-dir", filepath.Join(raw, "../solv")}, c.args...)
	}
	output, err := z.read(ctx, c)
	if err != nil {
		return nil, err
	}
	type item struct {
		Name    string `xml:"name,attr"`
		Edition string `xml:"edition,attr"`
		Arch    string `xml:"arch,attr"`
	}
	var stream struct {
		Found   []item `xml:"search-result>solvable-list>solvable"`
		Updates []item `xml:"update-status>update-list>update"`
	}
	if err := xml.Unmarshal([]byte(output), &stream); err != nil {
		return nil, fmt.Errorf("reading zypper's answer: %w", err)
	}
	found := versions{}
	for _, p := range append(stream.Found, stream.Updates...) {
		found.add(z.inventoryName(p.Name+"."+p.Arch), strings.TrimPrefix(p.Edition, "0:"))
	}
	return found, nil
}

func (z zypper) refresh(ctx context.Context) (data.Value, error) {
	var only []string
	if z.Options.GPGAutoImport { // Trust the keys of no other repository.
		only = z.Options.FromRepo
	}
	c := z.call([]string{"refresh", "--"}, only)
	c.ok = append(c.ok, zypperNoRepos)
	output, err := z.read(ctx, c)
	fetched := &data.Map{}
	for _, line := range lines(output) {
		if parts := strings.Split(line, "'"); len(parts) > 2 && (parts[0] == "Building repository " || parts[0] == "Repository ") {
			fetched.Set(parts[1], parts[0] != "Repository ")
		}
	}
	return fetched, err
}

func (z zypper) available(ctx context.Context, names []string) (versions, error) {
	bases := make([]string, len(names))
	for i, name := range names {
		bases[i], _ = cutArch(name)
	}
	return z.list(ctx, []string{"search", "--details", "--match-exact", "--type", "package"}, each("--repo=", z.Options.FromRepo), []string{"--"}, bases)
}

// candidates asks for the updates of installed packages, since zypper keeps each with its vendor.
func (z zypper) candidates(ctx context.Context, names []string) (map[string]string, error) {
	offered, err := z.available(ctx, names)
	if err != nil {
		return nil, err
	}
	installed, err := z.Installed(ctx)
	if err == nil && slices.ContainsFunc(names, func(name string) bool { return installed[name] != nil }) {
		var updates versions
		updates, err = z.updates(ctx)
		for _, name := range names {
			if installed[name] != nil {
				offered[name] = slices.Concat(installed[name], updates[name])
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return z.newestOfEach(ctx, offered, names)
}

func (z zypper) updates(ctx context.Context) (versions, error) {
	return z.list(ctx, []string{"list-updates"}, each("--repo=", z.Options.FromRepo))
}

func (z zypper) upgrades(ctx context.Context) (map[string]string, error) {
	offered, err := z.updates(ctx)
	if err != nil {
		return nil, err
	}
	return z.newestOfEach(ctx, offered, sortedKeys(offered))
}

func (z zypper) install(ctx context.Context, requests []request) error {
	operands := []string{"--"}
	downgrade := false
	for _, r := range requests {
		if downgrade = downgrade || r.downgrade; r.path != "" {
			operands = append(operands, r.path)
		} else {
			operands = append(operands, Target{Name: r.name, Version: r.version}.String())
		}
	}
	return z.transact(ctx, []string{"install"}, z.solving(), each("--from=", z.Options.FromRepo),
		when(downgrade, "--oldpackage"), when(requests[0].reinstall, "--force"), operands)
}

func (z zypper) remove(ctx context.Context, targets []Target, _ bool) error {
	operands := []string{"remove", "--name", "--"}
	for _, t := range targets {
		operands = append(operands, t.String())
	}
	return z.transact(ctx, operands)
}

func (z zypper) upgrade(ctx context.Context, names []string) error {
	if valueOr(z.Options.DistUpgrade, false) && len(names) == 0 {
		return z.transact(ctx, []string{"dist-upgrade"}, z.solving(), each("--from=", z.Options.FromRepo))
	}
	return z.transact(ctx, []string{"update"}, z.solving(), each("--repo=", z.Options.FromRepo), []string{"--"}, names)
}

// holds reads the file that locks(5) describes.
func (z zypper) holds(context.Context) (map[string]string, error) {
	text, err := textfile.Text(filepath.Join(z.module.root, "etc/zypp/locks"))
	if err != nil {
		return nil, err
	}
	holds := map[string]string{}
	for lock := range deb822.Paragraphs(text) {
		if name, kind := lock.Get("solvable_name"), lock.Get("type"); name != "" && (kind == "" || kind == "package") {
			holds[name] = strings.ReplaceAll(strings.TrimLeft(lock.Get("version"), "= "), " ", "")
		}
	}
	return holds, nil
}

func (z zypper) setHold(ctx context.Context, t Target, hold bool) error {
	verb := "removelock"
	if hold {
		verb = "addlock"
	}
	return z.do(ctx, z.call([]string{"--no-refresh", verb, "--", t.String()}))
}
