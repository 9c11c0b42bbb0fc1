package pkg

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// rpm is the database of the Red Hat and SUSE families.
type rpm struct{ arch string }

// rpmEdition prints [epoch:]version-release.
const rpmEdition = "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"

// paths names the files of each of rpm's stores: Berkeley DB, ndb and SQLite.
func (rpm) paths(ctx context.Context) ([]string, error) {
	dir, err := query(ctx, "rpm", "--eval", "%{_dbpath}")
	paths := []string{"Packages", "Packages.db", "rpmdb.sqlite", "rpmdb.sqlite-wal"}
	for i, name := range paths {
		paths[i] = filepath.Join(dir, name)
	}
	return paths, err
}

func (r rpm) list(ctx context.Context) (inventory, error) {
	output, err := query(ctx, "rpm", "--query", "--all", "--queryformat", "%{NAME} "+rpmEdition+` %{ARCH}\n`)
	return r.parseList(output), err
}

func (r rpm) parseList(output string) inventory {
	installed := versions{}
	for line := range strings.Lines(output) {
		if f := strings.Fields(line); len(f) == 3 {
			name, version, arch := f[0], strings.TrimPrefix(f[1], "0:"), f[2]
			if arch != "noarch" && archFamily(arch) != archFamily(r.arch) {
				name += "." + arch
			}
			installed.add(name, version)
		}
	}
	return inventory{installed: installed}
}

// archFamily joins the 32-bit variants of one processor.
func archFamily(arch string) string {
	switch {
	case slices.Contains([]string{"i386", "i486", "i586", "i686"}, arch):
		return "i386"
	case strings.HasPrefix(arch, "armv"):
		return "arm"
	}
	return arch
}

func (rpm) compare(_ context.Context, a, b string) (int, error) { return compareRPM(a, b), nil }

func rpmColumns() []column {
	optional := func(tag string) string { return "%|" + tag + "?{%{" + tag + "}}|" }
	signature := "(none)"
	for _, tag := range []string{"SIGPGP", "SIGGPG", "RSAHEADER", "DSAHEADER"} {
		signature = "%|" + tag + "?{%{" + tag + ":pgpsig}}:{" + signature + "}|"
	}
	return []column{
		{"name", "%{NAME}"}, {"edition", rpmEdition}, {"build_date", "%{BUILDTIME}"}, {"install_date", "%{INSTALLTIME}"},
		{"relocations", "%|PREFIXES?{[%{PREFIXES} ]}:{(not relocatable)}|"}, {"version", "%{VERSION}"},
		{"vendor", "%{VENDOR}"}, {"release", "%{RELEASE}"}, {"epoch", optional("EPOCH")}, {"build_host", "%{BUILDHOST}"},
		{"group", "%{GROUP}"}, {"source_rpm", "%{SOURCERPM}"}, {"size", "%{LONGSIZE}"}, {"arch", "%{ARCH}"},
		{"license", optional("LICENSE")}, {"signature", signature}, {"packager", optional("PACKAGER")},
		{"url", optional("URL")}, {"summary", "%{SUMMARY}"}, {"description", "%{DESCRIPTION}"},
	}
}

// describe leaves out a package that is not installed, as Salt does.
func (rpm) describe(ctx context.Context, a infoArgs) ([]description, error) {
	columns := rpmColumns()
	if !slices.ContainsFunc(columns, func(c column) bool { return a.wants(c.name) || a.wants(c.name+"_time_t") }) {
		return nil, errors.New("attr names no field that rpm has")
	}
	args := []string{"--query", "--queryformat", formatOf(columns), "--all"}
	if len(a.Names) > 0 {
		args = slices.Concat(args[:3], []string{"--"}, a.Names)
	}
	out, err := hosttool.Run(ctx, "rpm", args...)
	if err != nil {
		return nil, err
	}
	if out.Code != 0 && strings.Contains(out.Stderr, "error:") {
		return nil, out.Failure("rpm")
	}
	records := parseRecords(out.Stdout, columns)
	slices.SortStableFunc(records, func(a, b map[string]string) int { return compareRPM(b["edition"], a["edition"]) })
	var all []description
	for _, record := range records {
		if !strings.HasPrefix(record["name"], "gpg-pubkey") {
			all = append(all, description{record["name"], rpmFields(a, record, columns[1:])})
		}
	}
	return all, nil
}

func rpmFields(a infoArgs, record map[string]string, columns []column) *data.Map {
	fields := &data.Map{}
	for _, c := range columns {
		switch value := strings.TrimSpace(record[c.name]); {
		case c.name == "edition":
			if a.AllVersions {
				fields.Set(c.name, value)
			}
		case strings.HasSuffix(c.name, "_date"):
			if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
				a.setDate(fields, c.name, time.Unix(seconds, 0))
			}
		case value != "" && a.wants(c.name):
			fields.Set(strings.TrimSuffix(c.name, "_rpm"), value)
		}
	}
	return fields
}
