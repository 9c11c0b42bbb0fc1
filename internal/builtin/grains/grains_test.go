package grains

import (
	"context"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// In a fixture, programs/NAME holds what that program prints.
type fixturePrograms fstest.MapFS

func (p fixturePrograms) find(name string) string {
	if p["programs/"+name] == nil {
		return ""
	}
	return "/usr/bin/" + name
}

func (p fixturePrograms) output(_ context.Context, name string, _ ...string) (string, bool) {
	if p.find(name) == "" {
		return "", false
	}
	return strings.TrimSpace(string(p["programs/"+name].Data)), true
}

// fixture returns a Collector for a host named web1, whose files are those of a txtar archive.
func fixture(archive string, opts ...data.Value) *Collector {
	root := fstest.MapFS{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		root[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	address := func(prefix string, secondary bool) hostnet.Address {
		return hostnet.Address{Prefix: netip.MustParsePrefix(prefix), Secondary: secondary}
	}
	c := NewCollector(data.MapOf(opts...))
	c.Root, c.programs, c.Resolver = root, fixturePrograms(root), nil
	c.uname = func() uname { return uname{kernel: "Linux", nodename: "web1", machine: "x86_64"} }
	c.interfaces = func() ([]hostnet.Interface, error) {
		return []hostnet.Interface{
			{Name: "lo", Hardware: "00:00:00:00:00:00", Addresses: []hostnet.Address{address("127.0.0.1/8", false)}},
			{Name: "eth0", Hardware: "02:00:00:00:00:01", Addresses: []hostnet.Address{
				address("192.0.2.10/24", false), address("192.0.2.9/24", true), address("2001:db8::1/64", false),
			}},
			{Name: "tun0"},
		}, nil
	}
	return c
}

// expect checks "name: value" lines, with values as Python prints them.
func expect(t *testing.T, grains *data.Map, lines string) {
	t.Helper()
	for name, want := range fieldsOf(lines) {
		if got, ok := grains.Get(name); !ok || data.Repr(got) != want {
			t.Errorf("%s: got %s, want %s", name, data.Repr(got), want)
		}
	}
}

// Each archive starts with all that Salt 3006.0 derives from its files, among the given grains.
func TestFixturesGiveSaltsGrains(t *testing.T) {
	for dir, prefixes := range map[string][]string{"os": {"os", "lsb_"}, "virtual": {"virtual", "ps"}} {
		paths, _ := filepath.Glob(filepath.Join("testdata", dir, "*.txtar"))
		if len(paths) == 0 {
			t.Fatalf("no fixtures in %s", dir)
		}
		for _, path := range paths {
			t.Run(dir+"/"+filepath.Base(path), func(t *testing.T) {
				archive, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				var got strings.Builder
				for key, value := range fixture(string(archive)).Collect(t.Context()).Sorted().All() {
					if name := key.(string); name != "osarch" && (strings.HasPrefix(name, prefixes[0]) || strings.HasPrefix(name, prefixes[1])) {
						got.WriteString(name + ": " + data.Repr(value) + "\n")
					}
				}
				if diff := cmp.Diff(string(txtar.Parse(archive).Comment), got.String()); diff != "" {
					t.Errorf("-Salt +Brine:\n%s", diff)
				}
			})
		}
	}
}

func TestAServer(t *testing.T) {
	archive, err := os.ReadFile("testdata/server.txtar")
	if err != nil {
		t.Fatal(err)
	}
	c := fixture(string(archive), "id", "web1", "master", data.ListOf("a", "b"))
	root := c.Root.(fstest.MapFS)
	root["sys/block/loop0"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../devices/virtual/block/loop0")}
	root["sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"] = &fstest.MapFile{Data: []byte{6, 0, 0, 0, 1}}
	expect(t, c.Collect(t.Context()), string(txtar.Parse(archive).Comment))
	expect(t, fixture(string(archive), "enable_gpu_grains", false, "enable_fqdns_grains", false).Collect(t.Context()), "gpus: []\nfqdns: []")
}

func TestAHostWithNoFiles(t *testing.T) {
	expect(t, fixture("").Collect(t.Context()), `
		os: 'Linux'
		osarch: 'x86_64'
		cpu_model: 'Unknown'
		mem_total: 0
		init: 'unknown'
		virtual: 'physical'
		fqdn: 'web1'
		ip_gw: False`)
}

func TestInitSystem(t *testing.T) {
	for want, archive := range map[string]string{
		"'sysvinit'": "-- proc/1/cmdline --\n/sbin/init\x00splash\n-- sbin/init --\n\x7fELF SysVinit",
		"'tini'":     "-- proc/1/cmdline --\n/usr/bin/tini\x00--\x00app\n-- programs/tini --\n",
		"'runit'":    "-- proc/1/cmdline --\nrunit",
		"'unknown'":  "-- proc/1/cmdline --\nbash",
	} {
		expect(t, fixture(archive).Collect(t.Context()), "init: "+want)
	}
}

func TestServerIDEqualsSalts(t *testing.T) {
	for _, c := range []struct {
		id   string
		crc  data.Value
		want int64
	}{
		{"", nil, 0}, {"web1", nil, 1289026884}, {"web1.example.com", false, 1995756556}, {"12345678", nil, 810945159},
		{"héllo", nil, 2116407100}, {"主机", nil, 675509318}, {"a😀", nil, 2025066737},
		{"web1.example.com", "crc32", 616330188}, {"web1", true, 67371376},
	} {
		if got := serverID(c.id, c.crc); int64(got) != c.want {
			t.Errorf("%q with %v: got %d, want %d", c.id, c.crc, got, c.want)
		}
	}
}

func TestDefaultLocale(t *testing.T) {
	for setting, want := range map[string]string{
		"": "en_US UTF-8", "LC_ALL=C": " ", "LANG=C.UTF-8": "en_US UTF-8", "LANG=de_DE.utf8": "de_DE UTF-8", "LANG=fr_FR": "fr_FR ISO8859-1",
	} {
		language, encoding := defaultLocale(func(name string) string { return parseAssignments(setting)[name] })
		if got := language + " " + encoding; got != want {
			t.Errorf("%s: got %q, want %q", setting, got, want)
		}
	}
}

func TestAProgramRunsOnceUntilItIsReplaced(t *testing.T) {
	bin, dir := t.TempDir(), t.TempDir()
	t.Setenv("PATH", bin)
	run := func() string {
		output, _ := (&hostPrograms{cache: cache(dir)}).output(t.Context(), "own-pid")
		return output
	}
	install := func(script string) {
		if err := os.WriteFile(filepath.Join(bin, "own-pid"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	install("echo $$")
	if first, second := run(), run(); first == "" || first != second {
		t.Errorf("got %q and then %q, want one run", first, second)
	}
	install("echo replaced")
	if got := run(); got != "replaced" {
		t.Errorf("got %q from the new program", got)
	}
}

func FuzzCollect(f *testing.F) {
	f.Add("NAME=\"openSUSE Leap\"\nCPE_NAME=cpe:/o:opensuse:leap:15.5\nVERSION_ID=15.5")
	f.Add("CentOS Linux release 7.9.2009 (Core)")
	f.Add("nameserver ::1\nsortlist 10.0.0.0 fd00::/8\nmd0 : active\nMemTotal: 1 kB")
	f.Fuzz(func(t *testing.T, text string) {
		c := fixture("")
		for name := range strings.FieldsSeq(`etc/os-release etc/lsb-release etc/centos-release etc/resolv.conf etc/hosts
			proc/cmdline proc/cpuinfo proc/meminfo proc/mdstat proc/1/cmdline proc/net/route proc/device-tree/model
			programs/systemctl programs/localectl programs/dmidecode`) {
			c.Root.(fstest.MapFS)[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if _, err := data.Pack(c.Collect(t.Context())); err != nil {
			t.Error(err)
		}
	})
}

// BenchmarkCollect is the work of each salt-call after the first.
func BenchmarkCollect(b *testing.B) {
	opts := data.MapOf("id", "web1", "cachedir", b.TempDir())
	NewCollector(opts).Collect(b.Context())
	for b.Loop() {
		NewCollector(opts).Collect(b.Context())
	}
}

func BenchmarkCollectWithoutCache(b *testing.B) {
	for b.Loop() {
		NewCollector(data.MapOf("id", "web1")).Collect(b.Context())
	}
}
