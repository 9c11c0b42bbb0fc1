package grains

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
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
	username, groupname := "", ""
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		username = account.Username
		if group, err := user.LookupGroupId(account.Gid); err == nil {
			groupname = group.Name
		}
	}
	g.Set("username", username)
	g.Set("groupname", groupname)
	g.Set("uid", os.Geteuid())
	g.Set("gid", os.Getegid())
	g.Set("pid", os.Getpid())
	if cwd, err := os.Getwd(); err == nil {
		g.Set("cwd", cwd)
	}
	path := strings.TrimSpace(os.Getenv("PATH"))
	g.Set("path", path)
	g.Set("systempath", data.ListOf(strings.Split(path, ":")...))
	g.Set("shell", cmp.Or(os.Getenv("SHELL"), "/bin/sh"))

	language, encoding := defaultLocale(os.Getenv)
	zone, _ := time.Now().Zone()
	g.Set("locale_info", data.MapOf(
		"defaultlanguage", orNone(language),
		"defaultencoding", orNone(encoding),
		"detectedencoding", "utf-8",
		"timezone", zone,
	))
}

// defaultLocale follows Python, which takes the C locale for en_US.UTF-8 unless LC_ALL insists.
func defaultLocale(getenv func(string) string) (language, encoding string) {
	name, _, _ := strings.Cut(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG"), "C"), "@")
	if name == "C" || name == "POSIX" {
		if getenv("LC_ALL") != "" {
			return "", ""
		}
		name = "C.UTF-8"
	}
	language, encoding, _ = strings.Cut(name, ".")
	if language == "C" {
		language = "en_US"
	}
	if strings.EqualFold(strings.ReplaceAll(encoding, "-", ""), "utf8") {
		encoding = "UTF-8"
	}
	return language, cmp.Or(strings.Replace(encoding, "ISO-8859", "ISO8859", 1), "ISO8859-1")
}

// VersionInfo returns the saltversioninfo grain.
func VersionInfo() *data.List { return data.ListOf(versionParts(version.Salt)...) }
