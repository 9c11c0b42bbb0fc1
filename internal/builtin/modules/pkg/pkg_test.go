package pkg

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func newEnv(root, family, arch string) *fntest.Env {
	env := fntest.New((&module{root: root}).register)
	env.GrainsMap = data.MapOf("os_family", family, "osarch", arch)
	return env
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// age makes files look long settled.
func age(t testing.TB, seconds int64, paths ...string) {
	t.Helper()
	for _, path := range paths {
		must(t, os.Chtimes(path, time.Time{}, time.Unix(seconds, 0)))
	}
}

func stanza(name, status, version, arch string) string {
	return fmt.Sprintf("Package: %s\nStatus: %s\nVersion: %s\nArchitecture: %s\nMulti-Arch: same\nMaintainer: M\nDescription: Short\n Long.\n\n",
		name, status, version, arch)
}

func debianRoot(t testing.TB) string {
	if _, err := exec.LookPath("dpkg-query"); err != nil {
		t.Skip("needs dpkg-query")
	}
	t.Setenv("DPKG_ADMINDIR", "")
	root := tooltest.Root(t, map[string]string{
		"var/lib/dpkg/status": stanza("libc", "install ok installed", "2.36-9", "amd64") +
			stanza("libc", "install ok installed", "2.36-9", "i386") + stanza("held", "hold ok installed", "1:2", "amd64") +
			stanza("gone", "deinstall ok config-files", "3", "amd64") + stanza("doomed", "purge ok installed", "4", "amd64") +
			stanza("raw", "install ok unpacked", "5", "amd64"),
		"var/lib/dpkg/updates/": "", "var/lib/dpkg/info/held:amd64.list": "",
		"usr/share/doc/held/copyright": "License: MIT\nLicense: GPL-2+\nLicense: MIT\n",
	})
	age(t, 86400, root+"/var/lib/dpkg/status", root+"/var/lib/dpkg/updates", root+"/var/lib/dpkg/info/held:amd64.list")
	age(t, 60, root+"/usr/share/doc/held/copyright")
	return root
}

func TestDpkg(t *testing.T) {
	root := debianRoot(t)
	env := newEnv(root, "Debian", "amd64")
	env.Expect(t, "pkg.list_pkgs", "", "{doomed: '4', held: '1:2', libc: 2.36-9, 'libc:i386': 2.36-9}")
	env.Expect(t, "pkg.list_pkgs", "true, true", "{gone: ['3']}")
	env.Expect(t, "pkg.list_pkgs", `"**": {purge_desired: true}`, "{doomed: '4'}")
	env.Expect(t, "pkg.version", "held", "'1:2'")
	env.Expect(t, "pkg.version", "gone", "''")
	env.Expect(t, "pkg.version", `gone, "**": {versions_as_list: true, refresh: true}`, "[]")
	env.Expect(t, "pkg.version", "libc, raw", "{libc: 2.36-9, raw: ''}")
	env.Expect(t, "pkg.version", "'he*'", "{held: '1:2'}")
	env.Expect(t, "pkg.version", "", "{}")
	env.Expect(t, "pkg.version_cmp", "'1:1', 2", "1")
	env.Expect(t, "pkg.version_cmp", "'1:1', 2, true", "-1")
	env.Expect(t, "pkg.info_installed", "held, gone", `{held: {name: held, arch: amd64, packager: M, source: held, version: '1:2',
		description: "Short\n Long.\n", license: 'GPL-2+, MIT', install_date: '1970-01-02T00:00:00Z', install_date_time_t: 86400,
		build_date: '1970-01-01T00:01:00Z', build_date_time_t: 60}}`)
	env.Expect(t, "pkg.info_installed", `held, "**": {attr: 'version,maintainer', all_versions: true}`, "{held: [{version: '1:2', packager: M}]}")
	env.ExpectError(t, "pkg.info_installed", "none", "no packages found matching none")
	env.Expect(t, "pkg.info_installed", `none, "**": {failhard: false}`, "{}")

	// A change that is still only in dpkg's journal counts.
	must(t, os.WriteFile(root+"/var/lib/dpkg/updates/0000", []byte(stanza("new", "install ok installed", "6", "amd64")), 0o644))
	env.Expect(t, "pkg.version", "new", "'6'")
}

// The recordings are of rpm 4.18, on packages made for the test.
func TestRPM(t *testing.T) {
	tooltest.Install(t, "rpm", `case "$2" in --all) cat testdata/rpm-list.txt ;; --queryformat) cat testdata/rpm-info.txt; exit 1 ;; *) echo /none ;; esac`)
	env := newEnv(t.TempDir(), "RedHat", "x86_64")
	env.Expect(t, "pkg.list_pkgs", "", "{kernel: '5.14-1.el9,5.9-1.el9', libz.i686: 1.2-1.el9, tool: '3:2.0-1.el9'}")
	env.Expect(t, "pkg.version_cmp", "1.0-2, '1.0'", "0")
	env.Expect(t, "pkg.info_installed", `kernel, none, tool, "**": {attr: 'version,epoch,url,source_rpm,description,build_date'}`, `{
		kernel: {version: '5.14', source: kernel-5.14-1.el9.src.rpm, description: "First line.\n-----\nLast: line.", build_date: '2027-01-01T02:52:27Z'},
		tool: {version: '2.0', epoch: '3', url: 'https://example.com', source: tool-2.0-1.el9.src.rpm,
			description: "First line.\n-----\nLast: line.", build_date: '2027-01-01T02:52:27Z'}}`)
	env.Expect(t, "pkg.info_installed", `kernel, none, tool, "**": {attr: arch, all_versions: true}`, `{
		kernel: [{arch: x86_64, edition: 5.14-1.el9}, {arch: x86_64, edition: 5.9-1.el9}], tool: [{arch: noarch, edition: '3:2.0-1.el9'}]}`)
	env.ExpectError(t, "pkg.info_installed", `"**": {attr: colour}`, "no field")
}

const apkDatabase = "C:Q1a=\nP:musl\nV:1.2.4-r2\nA:x86_64\nF:lib\n\nP:.build-deps\nV:20240101.000000\n\n"

func TestAPK(t *testing.T) {
	stub := tooltest.Install(t, "apk", "echo '<'")
	env := newEnv(tooltest.Root(t, map[string]string{"lib/apk/db/installed": apkDatabase}), "Alpine", "x86_64")
	env.Expect(t, "pkg.list_pkgs", "", "{musl: 1.2.4-r2, .build-deps: '20240101.000000'}")
	env.Expect(t, "pkg.version_cmp", "1_rc1, "+strconv.Quote(tooltest.Hostile), "-1")
	env.ExpectError(t, "pkg.version_cmp", "1, --root=/", "dash")
	stub.ExpectLast(t, "version", "--test", "1_rc1", tooltest.Hostile)
	env.ExpectError(t, "pkg.info_installed", "musl", "not available on Alpine")
}

func TestPacmanIsReadOnceUntilItChanges(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"local/": "", "list": "bash 5.2.015-1\nzlib 1:1.3-2\n"})
	tooltest.Install(t, "pacman-conf", "echo "+root)
	tooltest.Install(t, "vercmp", "echo 1")
	stub := tooltest.Install(t, "pacman", "cat "+root+"/list")
	env := newEnv(root, "Arch", "x86_64")
	env.Expect(t, "pkg.version_cmp", "2, 1", "1")
	expectReads := func(version string, want int) {
		t.Helper()
		before := len(stub.Calls(t))
		env.Expect(t, "pkg.version", "bash", version)
		env.Expect(t, "pkg.version", "bash", version)
		if got := len(stub.Calls(t)) - before; got != want {
			t.Errorf("two calls for %s read the database %d times, want %d", version, got, want)
		}
	}
	age(t, 1, root+"/local")
	expectReads("5.2.015-1", 1)

	must(t, os.WriteFile(root+"/list", []byte("bash 6-1\n"), 0o644))
	age(t, 2, root+"/local")
	expectReads("6-1", 1)

	// What has only just changed could change again within one tick of the clock.
	age(t, time.Now().Add(time.Hour).Unix(), root+"/local")
	expectReads("6-1", 2)

	must(t, os.Remove(root+"/local"))
	expectReads("6-1", 2)

	must(t, os.Remove(root+"/list"))
	env.ExpectError(t, "pkg.version", "bash", "pacman exited with status 1")
}

func TestNamesAreLiteralOperands(t *testing.T) {
	for family, program := range map[string]string{"Debian": "dpkg-query", "Suse": "rpm"} {
		stub := tooltest.Install(t, program, "")
		env := newEnv(t.TempDir(), family, "")
		env.Expect(t, "pkg.info_installed", strconv.Quote(tooltest.Hostile), "{}")
		env.ExpectError(t, "pkg.info_installed", "a, --pipe=id", "dash")
		calls := stub.Calls(t)
		if args := calls[0]; len(calls) != 1 || args[len(args)-2] != "--" || args[len(args)-1] != tooltest.Hostile {
			t.Errorf("%s got %q", program, calls)
		}
	}
	newEnv(t.TempDir(), "Plan9", "").ExpectError(t, "pkg.version", "a", "os_family grain 'Plan9'")
}

func FuzzParsers(f *testing.F) {
	f.Add(apkDatabase)
	f.Add("install ok installed a 1 all\nb 0:1-1 noarch\n")
	f.Add(formatOf(rpmColumns()))
	f.Fuzz(func(t *testing.T, text string) {
		for _, all := range []inventory{parseAPK(text), dpkg{}.parseList(text), rpm{}.parseList(text)} {
			if _, found := all.installed[""]; found {
				t.Error("a package has no name")
			}
		}
		for _, record := range parseRecords(text, rpmColumns()) {
			rpmFields(infoArgs{}, record, rpmColumns())
		}
	})
}

func BenchmarkVersion(b *testing.B) {
	env := newEnv(debianRoot(b), "Debian", "amd64")
	for b.Loop() {
		env.Expect(b, "pkg.version", "libc", "2.36-9")
	}
}
