package grains

import (
	"os"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/version"
)

// minionGrains adds what follows from the configuration and from Brine's version.
func (h host) minionGrains(g *data.Map) {
	id := ""
	if value := h.opts.Value("id"); value != nil {
		id = data.Str(value)
	}
	g.Set("id", id)
	g.Set("server_id", serverID(id, h.opts.Value("server_id_use_crc")))
	g.Set("master", "")
	for _, setting := range []string{"master", "append_domain"} {
		if value := h.opts.Value(setting); data.Truthy(value) {
			g.Set(setting, data.Clone(value))
		}
	}
	g.Set("saltversion", version.Salt)
	g.Set("saltversioninfo", VersionInfo())
	g.Set("brineversion", version.Brine)
}

// processGrains adds the identity and environment of this process.
func (h host) processGrains(g *data.Map) {
	userGrains(g)
	g.Set("pid", os.Getpid())
	if cwd, err := os.Getwd(); err == nil {
		g.Set("cwd", cwd)
	}
	path := strings.TrimSpace(os.Getenv("PATH"))
	g.Set("path", path)
	g.Set("systempath", data.ListOf(strings.Split(path, string(os.PathListSeparator))...))
	g.Set("shell", usersShell())

	language, encoding := systemLocale()
	zone, _ := time.Now().Zone()
	g.Set("locale_info", data.MapOf(
		"defaultlanguage", orNone(language),
		"defaultencoding", orNone(encoding),
		"detectedencoding", "utf-8",
		"timezone", zone,
	))
}

// VersionInfo returns the saltversioninfo grain.
func VersionInfo() *data.List { return data.ListOf(versionParts(version.Salt)...) }
