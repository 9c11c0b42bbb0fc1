package grains

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/engine/process"
)

// parseAssignments reads the KEY=value lines of os-release, which are quoted as for a shell.
func parseAssignments(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		if !ok || strings.HasPrefix(key, "#") {
			continue
		}
		if strings.ContainsAny(value, `"'\`) {
			words, _ := process.SplitWords(value)
			value = strings.Join(words, " ")
		}
		values[key] = value
	}
	return values
}

// parseLSBRelease returns the DISTRIB_ values under their lower-case names.
// Like Salt, it ends a value at the first mark other than a dot, dash or underscore.
func parseLSBRelease(text string) map[string]string {
	values := map[string]string{}
	for key, value := range parseAssignments(text) {
		if end := strings.IndexFunc(value, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" \t.-_", r)
		}); end >= 0 {
			value = value[:end]
		}
		if name, ok := strings.CutPrefix(key, "DISTRIB_"); ok && value != "" {
			values[strings.ToLower(name)] = strings.TrimSpace(value)
		}
	}
	return values
}

// A releaseLine is the parts of a line such as "CentOS Linux release 7.9.2009 (Core)".
type releaseLine struct{ name, version, codename string }

// parseReleaseLine takes the last word that starts with a digit for the version, and brackets
// after it for the codename.
func parseReleaseLine(line string) releaseLine {
	line = strings.TrimSpace(line)
	rest, codename := line, ""
	if open, end := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')'); 0 <= open && open < end {
		rest, codename = line[:open], line[open+1:end]
	}
	words := strings.Fields(strings.TrimSuffix(strings.TrimSpace(rest), " LTS"))
	last := len(words) - 1
	if last < 1 || words[last][0] < '0' || words[last][0] > '9' {
		return releaseLine{name: line}
	}
	return releaseLine{strings.TrimSuffix(strings.Join(words[:last], " "), " release"), words[last], codename}
}

// vendorRelease reads the first of the vendor's own files, such as /etc/centos-release.
func (h host) vendorRelease() releaseLine {
	for _, name := range h.list("etc") {
		switch name {
		case "debian_version", "lsb-release", "os-release", "system-release", "oem-release", "plesk-release", "iredmail-release":
			continue
		}
		if kind := name[strings.LastIndexAny(name, "-_")+1:]; kind != name && (kind == "release" || kind == "version") {
			if line, _, _ := strings.Cut(h.text("etc/"+name), "\n"); line != "" {
				return parseReleaseLine(line)
			}
		}
	}
	return releaseLine{}
}

// codenameIn returns the codename, which may hide in a VERSION such as "8.9 (Ootpa)".
func codenameIn(osRelease map[string]string, vendor releaseLine) string {
	if codename, ok := osRelease["VERSION_CODENAME"]; ok {
		return codename // Fedora's is empty on purpose.
	}
	return cmp.Or(osRelease["UBUNTU_CODENAME"], parseReleaseLine("version "+osRelease["VERSION"]).codename, vendor.codename)
}

// parseCPE reads a name such as cpe:/o:opensuse:leap:15.5 or cpe:2.3:o:opensuse:leap:15.5.
func parseCPE(name string) (vendor, version string) {
	parts := strings.Split(strings.Replace(name, "cpe:2.3:", "cpe:/", 1), ":")
	if len(parts) < 5 || parts[0] != "cpe" {
		return "", ""
	}
	return strings.ToLower(parts[2]), strings.TrimPrefix(parts[4], "*")
}
