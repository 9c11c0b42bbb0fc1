package grains

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A distribution is the grains that name the operating system.
type distribution struct {
	name, family, fullName string
	release, codename      data.Value // text, or None
}

func (h host) osGrains(ctx context.Context, g *data.Map) {
	osRelease := parseAssignments(h.text("etc/os-release", "usr/lib/os-release"))
	lsb := parseLSBRelease(h.text("etc/lsb-release"))

	var d distribution
	switch osRelease["ID"] {
	case "almalinux", "astra", "debian", "linuxmint", "mendel", "pop", "rocky", "ubuntu":
		d = fromOSRelease(osRelease)
	default:
		d = h.fromAllReleaseFiles(osRelease, lsb)
	}

	for _, key := range []string{"id", "release", "codename", "description"} {
		if value, ok := lsb[key]; ok {
			g.Set("lsb_distrib_"+key, value)
		}
	}
	g.Set("os", d.name)
	g.Set("os_family", d.family)
	g.Set("osfullname", d.fullName)
	g.Set("oscodename", d.codename)
	g.Set("osrelease", d.release)
	g.Set("osarch", h.packageArch(ctx, d.family))
	if release, _ := d.release.(string); release != "" {
		parts := versionParts(release)
		g.Set("osrelease_info", data.Tuple(parts))
		if major, ok := parts[0].(int); ok {
			g.Set("osmajorrelease", major)
		}
		switch d.name {
		case "Debian", "Raspbian":
			g.Set("osfinger", d.name+"-"+data.Str(parts[0]))
		case "Ubuntu", "Pop":
			g.Set("osfinger", d.fullName+"-"+release)
		default:
			g.Set("osfinger", d.fullName+"-"+data.Str(parts[0]))
		}
	}
}

// fromOSRelease describes the distributions for which Salt trusts os-release alone.
func fromOSRelease(osRelease map[string]string) distribution {
	name, release, codename := osRelease["NAME"], osRelease["VERSION_ID"], osRelease["VERSION_CODENAME"]
	d := distribution{name: osName(name), family: "Debian", fullName: strings.TrimSpace(name)}
	switch osRelease["ID"] {
	case "almalinux", "rocky":
		d.family = "RedHat"
		codename = cmp.Or(codename, parseReleaseLine("version "+osRelease["VERSION"]).codename)
	case "astra":
		codename = cmp.Or(codename, osRelease["VARIANT_ID"])
	case "mendel":
		release = cmp.Or(release, parseReleaseLine(osRelease["PRETTY_NAME"]).version)
	}
	d.release, d.codename = orNone(release), orNone(codename)
	return d
}

// fromAllReleaseFiles describes every other distribution. If lsb names none, it is filled in from
// os-release. Salt's oddities are kept, such as a pretty name for a codename: states compare them.
func (h host) fromAllReleaseFiles(osRelease, lsb map[string]string) distribution {
	vendor := h.vendorRelease()
	name := strings.TrimSpace(cmp.Or(osRelease["NAME"], lsb["id"], vendor.name, h.uname.kernel))
	d := distribution{name: osName(name), fullName: name}

	if _, ok := lsb["id"]; !ok && len(osRelease) > 0 {
		fillLSB(lsb, osRelease)
		if cpeVendor, cpeVersion := parseCPE(osRelease["CPE_NAME"]); cpeVendor == "suse" || cpeVendor == "opensuse" {
			d.name = "SUSE"
			if name == "openSUSE Leap" {
				d.fullName = "Leap"
			} else if osRelease["VERSION"] == "Tumbleweed" {
				d.fullName = "Tumbleweed"
			}
			if cpeVendor == "opensuse" && cpeVersion != "" {
				lsb["release"] = cpeVersion
			}
		}
	}
	if containsAny(lsb["codename"], "CentOS Linux 7", "CentOS Linux 8") {
		delete(lsb, "release") // It is the major version alone; centos-release has the rest.
	}

	release, ok := lsb["release"]
	if !ok {
		release = h.mostPreciseVersion(osRelease, vendor)
	}
	codename := strings.TrimSpace(lsb["codename"])
	if codename == "" || strings.Contains(codename, "Red Hat") {
		codename = codenameIn(osRelease, vendor)
	}
	d.family, d.release, d.codename = osFamily(d.name), strings.TrimSpace(release), codename
	return d
}

func fillLSB(lsb, osRelease map[string]string) {
	for _, field := range []struct{ key, source string }{
		{"id", "NAME"}, {"release", "VERSION_ID"}, {"codename", "PRETTY_NAME"}, {"codename", "VERSION_CODENAME"},
	} {
		if value, ok := osRelease[field.source]; ok {
			lsb[field.key] = strings.TrimSpace(value)
		}
	}
}

func (h host) mostPreciseVersion(osRelease map[string]string, vendor releaseLine) string {
	candidates := []string{osRelease["VERSION_ID"], vendor.version, parseReleaseLine(osRelease["PRETTY_NAME"]).version}
	if strings.Contains(osRelease["ID_LIKE"], "debian") {
		candidates = append(candidates, h.text("etc/debian_version"))
	}
	best := ""
	for _, version := range candidates {
		if best == "" || strings.Count(version, ".") > strings.Count(best, ".") {
			best = version
		}
	}
	return best
}

// packageArch returns the architecture as the package manager spells it.
func (h host) packageArch(ctx context.Context, family string) string {
	var arch string
	switch family {
	case "Debian":
		arch, _ = h.programs.output(ctx, "dpkg", "--print-architecture")
	case "RedHat", "Suse":
		arch, _ = h.programs.output(ctx, "rpm", "--eval", "%{_host_cpu}")
	}
	return cmp.Or(strings.Replace(arch, "powerpc64le", "ppc64le", 1), h.uname.machine)
}

// versionParts splits a version at its dots, and turns the parts that are digits into numbers.
func versionParts(version string) []data.Value {
	var parts []data.Value
	for part := range strings.SplitSeq(version, ".") {
		if n, err := strconv.ParseUint(part, 10, strconv.IntSize-1); err == nil {
			parts = append(parts, int(n))
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}
