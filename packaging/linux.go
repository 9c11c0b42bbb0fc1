package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/front/cli"
)

const (
	// nfpmModule pins nfpm, and keeps its many dependencies out of Brine's go.mod.
	nfpmModule = "packaging/nfpm/go.mod"
	unitDir    = "usr/lib/systemd/system/"
)

// settings are a part of nfpm's configuration.
type settings = map[string]any

// A linuxPackage is one deb or rpm.
type linuxPackage struct {
	name, format, description string
	files                     tree
	depends, conflicts        []string
	provides                  []string

	// The functions of hooks.sh to call: before rpm first installs it, after it is installed or upgraded, and before it is removed.
	coming, installed, leaving string
}

// linuxPackages writes brine, which can stand beside Salt, and brine-salt, which takes Salt's names.
func (r *release) linuxPackages(t target, program *fstest.MapFile, notices []byte) error {
	for _, format := range []string{"deb", "rpm"} {
		brine, err := r.programPackage(format, program, notices)
		if err != nil {
			return err
		}
		names, err := r.namesPackage(format)
		if err != nil {
			return err
		}
		if err := errors.Join(r.pack(brine, t), r.pack(names, t)); err != nil {
			return err
		}
	}
	return nil
}

func (r *release) programPackage(format string, program *fstest.MapFile, notices []byte) (*linuxPackage, error) {
	p := &linuxPackage{
		name: "brine", format: format, files: tree{"usr/bin/brine": program}, installed: "brine_installed", leaving: "brine_leaving",
		description: "fleet control with Salt's commands, configuration and states\n" +
			"Brine is a master, a minion, a syndic and a REST interface in one static\n" +
			"program. It can be installed beside Salt, and starts nothing by itself.",
	}
	return p, errors.Join(r.addHelp(p, cli.Programs()[0]), r.addLegal(p, notices), addManual(p.files, "usr/share/doc/brine/"),
		add(p.files, unitDir, "packaging/systemd", "*.service"), add(p.files, "usr/share/brine/", "packaging/linux", "logrotate"))
}

func (r *release) namesPackage(format string) (*linuxPackage, error) {
	p := &linuxPackage{
		name: "brine-salt", format: format, files: tree{}, coming: "names_coming", installed: "names_installed",
		description: "Salt's names for Brine's commands and services\n" +
			"Makes salt, salt-call, salt-minion.service and the rest mean Brine's.\n" +
			"It cannot be installed beside Salt.",
		depends: []string{"brine (>= " + r.packageVersion() + ")"}, conflicts: []string{"salt-common"},
	}
	if format == "rpm" {
		p.depends, p.conflicts = []string{"brine >= " + r.packageVersion()}, []string{"salt"}
	}
	err := r.addLegal(p, nil)
	for _, program := range cli.Programs()[1:] {
		name := program.Name()
		p.files["usr/bin/"+name] = symlink("brine")
		err = errors.Join(err, r.addHelp(p, program))
		// Each of Salt's daemons has a unit and a package of its own name.
		if unit := "brine" + strings.TrimPrefix(name, "salt") + ".service"; exists("packaging/systemd/" + unit) {
			p.files[unitDir+name+".service"] = symlink(unit)
			p.conflicts, p.provides = append(p.conflicts, name), append(p.provides, name)
		}
	}
	return p, err
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// packageVersion sorts a pre-release before its release, as nfpm does.
func (r *release) packageVersion() string { return strings.Replace(r.version, "-", "~", 1) + "-1" }

func (r *release) addHelp(p *linuxPackage, program *cobra.Command) error {
	r.addManPages(p.files, "usr/share/man/man1/", program)
	zsh := map[string]string{"deb": "usr/share/zsh/vendor-completions/", "rpm": "usr/share/zsh/site-functions/"}[p.format]
	return addCompletions(p.files, program, "usr/share/bash-completion/completions/", zsh, "usr/share/fish/vendor_completions.d/")
}

// addLegal puts the licences where even a system that leaves out documentation keeps them.
func (r *release) addLegal(p *linuxPackage, notices []byte) error {
	if p.format == "rpm" {
		if notices != nil {
			p.files["usr/share/licenses/brine/NOTICES"] = plain(notices)
		}
		return add(p.files, "usr/share/licenses/"+p.name+"/", ".", "LICENSE")
	}
	const terms = "Copyright the Brine contributors. Brine is under the Apache License, version 2.0,\nwhich is in /usr/share/common-licenses/Apache-2.0.\n\n"
	p.files["usr/share/doc/"+p.name+"/copyright"] = plain(slices.Concat([]byte(terms), notices))
	p.files["usr/share/doc/"+p.name+"/changelog.Debian.gz"] = plain(gzipped(fmt.Appendf(nil,
		"%s (%s) stable; urgency=medium\n\n  * See /usr/share/doc/brine/CHANGELOG.md.\n\n -- %s  %s\n",
		p.name, r.packageVersion(), r.maintainer, r.date.Format("Mon, 02 Jan 2006 15:04:05 -0700"))))
	return nil
}

// pack writes a package's files and scripts to disk, and has nfpm make it.
func (r *release) pack(p *linuxPackage, t target) error {
	stage, err := os.MkdirTemp(r.work, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	hooks, err := os.ReadFile("packaging/linux/hooks.sh")
	if err != nil {
		return err
	}
	staged := r.below("root", p.files)
	script := func(name, when, function string) string {
		if function == "" {
			return ""
		}
		staged[name] = plain(fmt.Appendf(slices.Clone(hooks), "if %s; then %s; fi\n", when, function))
		return filepath.Join(stage, name)
	}
	config := settings{
		"name": p.name, "description": p.description, "arch": t.arch, "version": r.version, "release": "1", "mtime": r.date,
		"maintainer": r.maintainer, "homepage": homepage, "license": "Apache-2.0", "section": "admin",
		"depends": p.depends, "conflicts": p.conflicts, "provides": p.provides, "contents": p.contents(filepath.Join(stage, "root")),
	}
	name, compression := fmt.Sprintf("%s_%s_%s.deb", p.name, r.packageVersion(), t.arch), map[bool]string{false: "gzip", true: "none"}
	if p.format == "deb" {
		config["deb"] = settings{"compression": compression[r.quick]}
		config["scripts"] = settings{
			"postinstall": script("postinst", `[ "$1" = configure ]`, p.installed),
			"preremove":   script("prerm", `[ "$1" = remove ]`, p.leaving),
			"postremove":  script("postrm", `[ "$1" = remove ]`, "reload"),
		}
	} else {
		name = fmt.Sprintf("%s-%s.%s.rpm", p.name, r.packageVersion(), map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[t.arch])
		compression[true] = "gzip:1"
		// Not %post: the packages that this one replaces are removed after that.
		config["rpm"] = settings{"compression": compression[r.quick], "buildhost": "localhost", "scripts": settings{"posttrans": script("posttrans", "true", p.installed)}}
		config["scripts"] = settings{
			"preinstall": script("pre", `[ "$1" = 1 ]`, p.coming),
			"preremove":  script("preun", `[ "$1" = 0 ]`, p.leaving),
			"postremove": script("postun", `[ "$1" = 0 ]`, "reload"),
		}
	}
	text, err := json.Marshal(config)
	staged["nfpm.json"] = plain(text)
	if err := errors.Join(err, os.CopyFS(stage, staged)); err != nil {
		return err
	}
	// go tool would ignore GOFLAGS, and so compile the standard library once more.
	_, err = run([]string{"CGO_ENABLED=0"}, "go", "-C", path.Dir(nfpmModule), "run", "github.com/goreleaser/nfpm/v2/cmd/nfpm", "package",
		"--config", filepath.Join(stage, "nfpm.json"), "--packager", p.format, "--target", r.output(name))
	return err
}

// contents lists the package's files, which are below root, and the folders that it alone has.
func (p *linuxPackage) contents(root string) (all []settings) {
	_ = fs.WalkDir(p.files, ".", func(name string, entry fs.DirEntry, _ error) error { // A tree in memory can be read.
		item := settings{"dst": "/" + name}
		switch file := p.files[name]; {
		case entry.IsDir() && !slices.Contains(strings.Split(name, "/"), p.name):
			return nil
		case entry.IsDir():
			item["type"] = "dir"
		case file.Mode.Type() == fs.ModeSymlink:
			item["type"], item["src"] = "symlink", string(file.Data)
		default:
			item["src"], item["file_info"] = filepath.Join(root, name), settings{"mode": file.Mode}
		}
		all = append(all, item)
		return nil
	})
	return all
}
