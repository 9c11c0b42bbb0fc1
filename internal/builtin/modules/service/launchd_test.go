package service

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"howett.net/plist"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

// launchctl keeps what is loaded in a folder. The job db is loaded and has crashed.
const launchctl = `
loaded=$0.loaded
[ -d "$loaded" ] || { mkdir "$loaded"; touch "$loaded/web" "$loaded/db" "$loaded/com.example.tidy"; }
case $1 in
print)
	[ -e "$loaded/${2##*/}" ] || { echo 'Could not find service' >&2; exit 113; }
	printf '%s = {\n\tactive count = 1\n\tendpoints = {\n\t\tpid = 1\n\t}\n' "$2"
	case $2 in */db | */com.example.tidy) ;; *) printf '\tpid = 321\n' ;; esac ;;
print-disabled) printf 'disabled services = {\n\t"db" => disabled\n\t"com.example.off" => enabled\n\t"web.old" => true\n}\n' ;;
list) printf 'PID\tStatus\tLabel\n321\t0\tweb\n-\t1\tdb\n' ;;
bootout) rm "$loaded/${2##*/}"; exit 36 ;;
bootstrap)
	case $3 in *broken*) echo 'Bootstrap failed: 5: Input/output error' >&2; exit 5 ;; esac
	touch "$loaded/$(basename "$3" .plist)" ;;
esac`

func newMac(t *testing.T) (*fntest.Env, tooltest.Stub) {
	t.Helper()
	list := func(format int, job map[string]any) string {
		content, err := plist.Marshal(job, format)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	own, err := os.ReadFile("../../../../packaging/launchd/io.github.brine-fleet.minion.plist")
	if err != nil {
		t.Fatal(err)
	}
	const daemons = "Library/LaunchDaemons/"
	stub := tooltest.Install(t, "launchctl", launchctl)
	return newEnv(t, "{init: launchd, os_family: MacOS}", map[string]string{
		daemons + "web.plist":                          list(plist.XMLFormat, map[string]any{"Label": "web", "KeepAlive": true}),
		"System/" + daemons + "db.plist":               list(plist.BinaryFormat, map[string]any{"Label": "db", "KeepAlive": map[string]any{"PathState": map[string]bool{"/": true}}}),
		daemons + "Tidy.plist":                         list(plist.XMLFormat, map[string]any{"Label": "com.example.tidy", "Disabled": true}),
		daemons + "com.example.off.plist":              list(plist.XMLFormat, map[string]any{"Label": "com.example.off", "Disabled": true}),
		daemons + "broken.plist":                       list(plist.XMLFormat, map[string]any{"Label": "broken"}),
		daemons + "torn.plist":                         "<plist><dict><key>Label",
		daemons + "io.github.brine-fleet.minion.plist": string(own),
		"Library/LaunchAgents/tray.plist":              list(plist.XMLFormat, map[string]any{"Label": "tray"}),
		"dev/console":                                  "",
	}), stub
}

func TestLaunchdIsAsked(t *testing.T) {
	env, _ := newMac(t)
	for function, answers := range map[string]map[string]bool{
		"available": {"web": true, "WEB": true, "tidy": true, "com.example.tidy": true, "brine-minion": true, "torn": false, "ghost": false},
		"status":    {"web": true, "db": false, "tidy": true, "com.example.off": false, "ghost": false},
		"enabled":   {"web": true, "db": false, "tidy": false, "com.example.off": true},
	} {
		for name, want := range answers {
			env.Expect(t, "service."+function, name, strconv.FormatBool(want))
		}
	}
	env.Expect(t, "service.get_all", "", "[broken, com.example.off, com.example.tidy, db, io.github.brine-fleet.minion, tray, web]")
	env.Expect(t, "service.get_enabled", "", "[db, web]")
	env.Expect(t, "service.get_running", "", "[web]")
	env.Expect(t, "service.get_disabled", "", "[com.example.tidy, db]")
	env.Expect(t, "service.status", "'*b'", "{db: false, web: true}")
	env.ExpectError(t, "service.enabled", "ghost", "Service not found: ghost")
}

func TestLaunchdIsTold(t *testing.T) {
	env, stub := newMac(t)
	seen, agents := 0, fmt.Sprint("gui/", os.Geteuid())
	for _, c := range [][3]string{
		{"restart", "web", "bootout system/web, bootstrap system web.plist, kickstart system/web"},
		{"start", "db", "kickstart system/db"},
		{"stop", "web", "bootout system/web"},
		{"stop", "web", ""},
		{"start", "tray", "bootstrap " + agents + " tray.plist"},
		{"disable", "tidy", "disable system/com.example.tidy"},
		{"enable", "tray", "enable " + agents + "/tray"},
		{"start", "brine-minion", "bootstrap system io.github.brine-fleet.minion.plist"},
	} {
		env.Expect(t, "service."+c[0], c[1], "true")
		var told []string
		for _, call := range stub.Calls(t)[seen:] {
			if seen++; len(call) == 3 {
				call[2] = filepath.Base(call[2])
			}
			if call[0] != "print" {
				told = append(told, strings.Join(call, " "))
			}
		}
		if got := strings.Join(told, ", "); got != c[2] {
			t.Errorf("%s %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
	env.ExpectError(t, "service.start", "broken", "Bootstrap failed: 5")
	env.ExpectError(t, "service.reload", "db", "cannot reload")
}

func TestTheMinionsOwnJobIsRestartedByOneCommand(t *testing.T) {
	env, _ := newMac(t)
	root := tooltest.Root(t, map[string]string{"Library/LaunchDaemons/web.plist": "{Label = web;}"})
	s, err := module{root}.find(env, "web")
	if err != nil {
		t.Fatal(err)
	}
	if !s.runsMinion(t.Context(), 321) || s.runsMinion(t.Context(), 1) {
		t.Error("the job's process was not told from another")
	}
	d, err := s.departure(t.Context(), Restart, Options{})
	if err != nil || !d.Restart || !filepath.IsAbs(d.Command[0]) || strings.Join(d.Command[1:], " ") != "kickstart -k system/web" {
		t.Errorf("got %v, %v", d, err)
	}
}
