package extension

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
)

// Kinds returns the kinds of extension, each of which has a folder with "_" before its name.
func Kinds() []string { return []string{grains, modules, pillars, runners, states, utils} }

// VirtualNames returns the other names that a Python file's text gives its module.
func VirtualNames(text []byte) []string { return claimsOf(text).names }

// SaltLacks returns the start of a dotted name, such as salt.utils.files.fopen, that the salt
// package of extensions does not have; "" if it has it. It reads the package, and runs nothing.
func SaltLacks(name string) string {
	parts := strings.Split(name, ".")
	dir := "python"
	for i, part := range parts {
		stem := dir + "/" + part
		if strings.HasPrefix(part, "__") || stem == "python/salt/modules" || stem == "python/salt/ext/six" {
			return "" // These need no source.
		}
		if text, err := bridge.ReadFile(stem + ".py"); err == nil {
			if i+1 < len(parts) && !defines(text, parts[i+1]) {
				return strings.Join(parts[:i+2], ".")
			}
			return ""
		}
		if _, err := bridge.ReadDir(stem); err != nil {
			text, _ := bridge.ReadFile(dir + "/__init__.py")
			if defines(text, part) || slices.Contains(movedNames(text), part) {
				return ""
			}
			return strings.Join(parts[:i+1], ".")
		}
		dir = stem
	}
	return ""
}

// defines reports whether a Python text binds a name at its top level.
func defines(text []byte, name string) bool {
	return regexp.MustCompile(strings.ReplaceAll(
		`(?m)^(?:(?:def|class) NAME\b|(?:from \S+ )?import .*\bNAME\b|(?:[\w, =]*\W)?NAME\b[^=\n(]*=)`, "NAME", regexp.QuoteMeta(name))).Match(text)
}

// movedNames returns the older names that a package's tables give to members of its modules.
func movedNames(text []byte) (names []string) {
	for _, row := range regexp.MustCompile(`(?m)^ +"(\w+)": "([\w .]+)",$`).FindAllSubmatch(text, -1) {
		if bytes.ContainsRune(row[2], '.') {
			names = append(names, string(row[1]))
		} else {
			names = append(names, strings.Fields(string(row[2]))...)
		}
	}
	return names
}

// ConfiguredDirs returns the folders that settings such as module_dirs name for a kind.
func ConfiguredDirs(cfg *config.Common, kind string) []string {
	named := cfg.Extensions
	if cfg.Where("extension_modules") == "" {
		named.ExtensionModules = ""
	}
	return searchPath(&named, kind)
}
