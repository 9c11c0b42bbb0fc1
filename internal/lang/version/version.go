// Package version names this build of Brine, and the Salt release that it behaves as.
package version

import (
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Salt is the release whose behaviour Brine follows. Templates branch on it.
const Salt = "3006.0"

// Brine is Brine's own version. It is a variable only so that the linker can stamp a package's version in.
var Brine = "0.1.0"

// Information returns a map of sections, each of which maps a component to its version.
func Information() *data.Map {
	dependencies := &data.Map{}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			dependencies.Set(shortName(module.Path), module.Version)
		}
	}
	return data.MapOf(
		"Salt Version", data.MapOf("Salt", Salt),
		"Brine Version", data.MapOf("Brine", Brine, "Go", runtime.Version()),
		"Dependency Versions", dependencies.Sorted(),
		"System Versions", data.MapOf("machine", runtime.GOARCH, "system", runtime.GOOS),
	)
}

// shortName drops a module's host and major version: github.com/a/b/v2 is a/b.
func shortName(module string) string {
	if strings.TrimRight(path.Base(module), "0123456789") == "v" {
		module = path.Dir(module)
	}
	_, name, _ := strings.Cut(module, "/")
	return name
}

// Report returns Information as the text of --versions-report, with no final line break.
func Report() string {
	sections := Information()
	width := 0
	for _, section := range sections.All() {
		for name := range section.(*data.Map).All() {
			width = max(width, len(data.Str(name)))
		}
	}
	var report strings.Builder
	for title, section := range sections.All() {
		fmt.Fprintf(&report, "%s:\n", title)
		for name, version := range section.(*data.Map).All() {
			fmt.Fprintf(&report, "%*s: %s\n", width+2, name, version)
		}
		report.WriteByte('\n')
	}
	return strings.TrimSpace(report.String())
}
