//go:build unix

package grains

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func readUname() uname {
	var u unix.Utsname
	_ = unix.Uname(&u) // It fails only on a bad pointer.
	text := unix.ByteSliceToString
	return uname{
		kernel: text(u.Sysname[:]), nodename: text(u.Nodename[:]), release: text(u.Release[:]), version: text(u.Version[:]), machine: text(u.Machine[:]),
	}
}

func userGrains(g *data.Map) {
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
}

func usersShell() string { return cmp.Or(os.Getenv("SHELL"), "/bin/sh") }

func systemLocale() (language, encoding string) { return defaultLocale(os.Getenv) }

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
