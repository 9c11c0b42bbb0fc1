package pkg

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/deb822"
	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// dpkg is the database of the Debian family.
type dpkg struct{ root, arch string }

func (d dpkg) adminDir() string {
	return cmp.Or(os.Getenv("DPKG_ADMINDIR"), filepath.Join(d.root, "var/lib/dpkg"))
}

// paths includes the journal, where changes wait until dpkg writes the status file again.
func (d dpkg) paths(context.Context) ([]string, error) {
	return []string{filepath.Join(d.adminDir(), "status"), filepath.Join(d.adminDir(), "updates")}, nil
}

// list reads the status file itself, unless a journal has to be applied to it.
func (d dpkg) list(ctx context.Context) (inventory, error) {
	if journal, _ := os.ReadDir(filepath.Join(d.adminDir(), "updates")); len(journal) > 0 {
		output, err := query(ctx, "dpkg-query", "--admindir", d.adminDir(), "--show", "--showformat",
			`Package: ${Package}\nStatus: ${Status}\nVersion: ${Version}\nArchitecture: ${Architecture}\nProvides: ${Provides}\n\n`)
		return d.parseList(output), err
	}
	status, err := os.ReadFile(filepath.Join(d.adminDir(), "status"))
	return d.parseList(string(status)), err
}

func (d dpkg) parseList(database string) inventory {
	all := inventory{installed: versions{}, removed: versions{}, purgeDesired: versions{}, selections: map[string]string{}, providers: map[string]string{}}
	for p := range deb822.Paragraphs(database) {
		field := func(name string) string { return strings.Clone(p.Get(name)) } // Or the cache would hold the whole file.
		name, version, arch, f := field("Package"), field("Version"), p.Get("Architecture"), strings.Fields(field("Status"))
		if name == "" || len(f) != 3 {
			continue
		}
		if arch != "" && d.arch != "" && arch != d.arch && arch != "all" {
			name += ":" + arch
		}
		wanted, status := f[0], f[2]
		all.selections[name] = wanted
		switch {
		case version == "" || status == "not-installed":
			continue
		case wanted == "purge" && status == "installed":
			all.purgeDesired.add(name, version)
		case wanted == "purge" || wanted == "unknown":
			continue
		case status == "installed" || status == "half-installed":
		case wanted == "deinstall":
			all.removed.add(name, version)
			continue
		default:
			continue
		}
		all.installed.add(name, version)
		for provided := range strings.SplitSeq(field("Provides"), ",") {
			if virtual, _, _ := strings.Cut(strings.TrimSpace(provided), " "); virtual != "" {
				all.providers[virtual] = name
			}
		}
	}
	return all
}

func (dpkg) compare(_ context.Context, a, b string) (int, error) { return compareDebian(a, b), nil }

func (d dpkg) describe(ctx context.Context, a infoArgs) ([]description, error) {
	columns := []column{
		{"status", "${db:Status-Abbrev}"},
		{"package", "${Package}"}, {"revision", "${binary:Revision}"}, {"arch", "${Architecture}"},
		{"maintainer", "${Maintainer}"}, {"summary", "${Summary}"}, {"source", "${source:Package}"},
		{"version", "${Version}"}, {"section", "${Section}"}, {"size", "${Size}"},
		{"origin", "${Origin}"}, {"homepage", "${Homepage}"}, {"description", `${Description}\n`},
	}
	// Salt's attr takes dpkg's names for the fields, and its result has rpm's.
	renamed := map[string]string{"package": "name", "maintainer": "packager", "section": "group", "origin": "vendor", "homepage": "url"}

	options := []string{"--admindir", d.adminDir(), "--show", "--showformat", formatOf(columns), "--"}
	out, err := hosttool.Run(ctx, "dpkg-query", append(options, a.Names...)...)
	switch {
	case err != nil:
		return nil, err
	case out.Code == 1 && !a.Failhard:
		return nil, nil
	case out.Code != 0:
		return nil, fmt.Errorf("Error getting packages information: %s", out.Stderr) //nolint:staticcheck // Salt's words.
	}
	var all []description
	for _, record := range parseRecords(out.Stdout, columns) {
		if status := record["status"]; len(status) < 2 || status[1] != 'i' {
			continue
		}
		fields := &data.Map{}
		for _, c := range columns[1:] {
			if record[c.name] != "" && a.wants(c.name) {
				fields.Set(cmp.Or(renamed[c.name], c.name), record[c.name])
			}
		}
		d.addFileFacts(fields, a, record["package"], record["arch"])
		all = append(all, description{record["package"], fields})
	}
	return all, nil
}

// addFileFacts adds what dpkg does not record, from the package's files.
func (d dpkg) addFileFacts(fields *data.Map, a infoArgs, name, arch string) {
	docs := filepath.Join(d.root, "usr/share/doc", name)
	list := filepath.Join(d.adminDir(), "info", name)
	changelogs, _ := filepath.Glob(filepath.Join(docs, "changelog.Debian*"))
	others, _ := filepath.Glob(filepath.Join(docs, "*"))
	dateBy := func(field string, paths ...string) {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				a.setDate(fields, field, info.ModTime())
				return
			}
		}
	}
	dateBy("install_date", list+":"+arch+".list", list+".list")
	dateBy("build_date", append(changelogs, others...)...)

	copyright, _ := os.ReadFile(filepath.Join(docs, "copyright"))
	var licenses []string
	for line := range strings.Lines(string(copyright)) {
		if license, ok := strings.CutPrefix(line, "License:"); ok {
			licenses = append(licenses, strings.ToValidUTF8(strings.TrimSpace(license), ""))
		}
	}
	slices.Sort(licenses)
	if license := strings.Join(slices.Compact(licenses), ", "); license != "" && a.wants("license") {
		fields.Set("license", license)
	}
}
