// Package timezone is Salt's timezone module. It reads the files that timedatectl reads, so it works without systemd.
package timezone

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	zoneDir   = "/usr/share/zoneinfo"
	localtime = "/etc/localtime"
	nameFile  = "/etc/timezone"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "timezone.get_zone", "Return the name of the system's time zone.", getZone)
	fn.Add(r, "timezone.get_zonecode", "Return the zone's present abbreviation, such as CET.", date("+%Z"))
	fn.Add(r, "timezone.get_offset", "Return the zone's present offset, such as +0100.", date("+%z"))
	fn.Add(r, "timezone.zone_compare", "Report whether the system has a zone's rules.", zoneCompare)
	fn.Add(r, "timezone.set_zone", "Set the system's time zone.", setZone)
	fn.Add(r, "timezone.get_hwclock", "Return what the hardware clock keeps: UTC or localtime.", getClock)
	fn.Add(r, "timezone.set_hwclock", "Say what the hardware clock keeps.", setClock)
}

func rulesOf(zone string) ([]byte, error) {
	if fs.ValidPath(zone) {
		if rules, _ := os.ReadFile(filepath.Join(zoneDir, zone)); bytes.HasPrefix(rules, []byte("TZif")) {
			return rules, nil
		}
	}
	return nil, fmt.Errorf("there is no time zone %q in %s", zone, zoneDir)
}

// Is reports whether the system has the rules of a zone, under whatever name.
func Is(zone string) (bool, error) {
	rules, err := rulesOf(zone)
	current, _ := os.ReadFile(localtime) // A missing one is set like any other.
	return err == nil && bytes.Equal(rules, current), err
}

// Set changes the system's zone.
func Set(ctx context.Context, env fn.Env, zone string) error {
	if _, err := rulesOf(zone); err != nil {
		return err
	}
	grains := env.Grains()
	if grains.Value("init") == "systemd" {
		// This tells running services. Where it cannot, as with no D-Bus, the link still decides.
		_, _ = hosttool.Run(ctx, "timedatectl", "set-timezone", "--", zone)
	}
	if err := renameio.Symlink(filepath.Join(zoneDir, zone), localtime); err != nil {
		return err
	}
	switch grains.Value("os_family") {
	case "Debian", "Gentoo":
		return textfile.Edit(ctx, nameFile, func(string) string { return zone + "\n" })
	case "RedHat":
		return replaceVariable(ctx, "/etc/sysconfig/clock", "ZONE", `"`+zone+`"`)
	case "Suse":
		return replaceVariable(ctx, "/etc/sysconfig/clock", "TIMEZONE", `"`+zone+`"`)
	}
	return nil
}

// replaceVariable keeps an older kind of setting in step, on a system that has it.
func replaceVariable(ctx context.Context, path, key, value string) error {
	return textfile.Edit(ctx, path, func(text string) string {
		if _, found := textfile.Variable(text, key); !found {
			return text
		}
		return textfile.SetVariable(text, key, value)
	})
}

func getZone(context.Context, fn.Env, struct{}) (data.Value, error) {
	target, err := os.Readlink(localtime)
	if _, zone, found := strings.Cut(target, "zoneinfo/"); found {
		return zone, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return "UTC", nil // as the C library then assumes
	}
	name, _ := textfile.Text(nameFile)
	if matches, _ := Is(strings.TrimSpace(name)); matches {
		return strings.TrimSpace(name), nil
	}
	// It is a copy, so look for the original. Names in lower case are aliases and tables.
	for _, pattern := range []string{"[A-Z]*/*", "[A-Z]*/*/*", "[A-Z]*"} {
		zones, _ := fs.Glob(os.DirFS(zoneDir), pattern)
		for _, zone := range zones {
			if matches, _ := Is(zone); matches {
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf("%s matches no zone in %s", localtime, zoneDir)
}

// date asks a new process, since this one read the zone once, when it started.
func date(format string) func(context.Context, fn.Env, struct{}) (data.Value, error) {
	return func(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
		return hosttool.Read(ctx, "date", format)
	}
}

type zoneArg struct {
	Zone string `arg:"timezone,required" doc:"a zone, such as Europe/Berlin"`
}

func zoneCompare(_ context.Context, _ fn.Env, a zoneArg) (data.Value, error) { return Is(a.Zone) }

func setZone(ctx context.Context, env fn.Env, a zoneArg) (data.Value, error) {
	return true, Set(ctx, env, a.Zone)
}
