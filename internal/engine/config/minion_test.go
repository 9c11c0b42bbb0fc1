package config

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestMasterAddresses(t *testing.T) {
	dir := tree(t, "minion", "id: 12\nmaster_port: 99\ngrains_refresh_every: 1.5\n"+
		"master: [a, 'b:1', '::1', '[2001:db8:0::1]', '[::1]:2', a]")
	m, err := LoadMinion(dir, nil)
	must(t, err)
	equal(t, "Masters", strings.Join(m.Masters, " "), "a:99 b:1 [::1]:99 [2001:db8::1]:99 [::1]:2")
	equal(t, "id", m.Opts.Value("id"), "12")
	equal(t, "GrainsRefreshEvery", m.GrainsRefreshEvery, 90*time.Second)

	m, err = LoadMinion(dir, data.MapOf("master", "c", "id", "other"))
	must(t, err)
	equal(t, "overridden", m.ID+" "+m.Masters[0], "other c:99")

	for _, bad := range []string{"a, b", "a:0", "a:port", "tcp://a", ""} {
		_, err = LoadMinion(dir, data.MapOf("master", bad))
		failure(t, err, "command line: master: ")
	}
}

func TestID(t *testing.T) {
	for _, c := range []struct{ config, file, want string }{
		{"", "", "Web1.Example.com"},
		{"id: set", "cached", "set"},
		{"", "\ufeffcached\r\nmore", "cached"},
		{"", "localhost", "Web1.Example.com"},
		{"minion_id_caching: false", "cached", "Web1.Example.com"},
		{"minion_id_lowercase: true", "", "web1.example.com"},
		{"minion_id_remove_domain: true", "", "Web1"},
		{"minion_id_remove_domain: COM", "", "Web1.Example"},
		{"minion_id_remove_domain: org", "", "Web1.Example.com"},
		{"append_domain: lan", "cached", "cached.lan"},
		{"append_domain: com", "", "Web1.Example.com"},
	} {
		dir := tree(t, "minion", "root_dir: @\n"+c.config, "minion_id", c.file)
		m, err := loadMinion(dir, nil, func() string { return "Web1.Example.com" })
		must(t, err)
		equal(t, c.config+" with "+c.file, m.ID, c.want)
	}
}

func TestGeneratedIDOutlivesARename(t *testing.T) {
	dir := tree(t, "minion", "root_dir: @")
	for _, host := range []string{"first", "second"} {
		m, err := loadMinion(dir, nil, func() string { return host })
		must(t, err)
		equal(t, "ID", m.ID, "first")
		equal(t, "changed", m.Stamp.Changed(), false)
	}
}

func TestValidID(t *testing.T) {
	for _, id := range []string{"web1", "a b", "wéb*", "...", strings.Repeat("a", 255)} {
		must(t, ValidID(id))
	}
	for _, id := range []string{"", ".", "..", "a/b", `a\b`, " a", "a\n", "a\x1bb", "a\u009bb", "a\u202eb", "\xff", strings.Repeat("a", 256)} {
		if err := ValidID(id); err == nil || strings.ContainsFunc(err.Error(), actsOnText) {
			t.Errorf("%q: got %v", id, err)
		}
	}
	_, err := LoadMinion(tree(t, "minion", "\nid: a/b"), nil)
	failure(t, err, "minion:2: id: ")
}

// reverseNames answers for every address. With none, it is a server that never answers.
type reverseNames []string

func (reverseNames) LookupHost(context.Context, string) ([]string, error) {
	return []string{"192.0.2.1"}, nil
}

func (r reverseNames) LookupAddr(ctx context.Context, _ string) ([]string, error) {
	if r == nil {
		<-ctx.Done()
	}
	return r, ctx.Err()
}

func TestHostNames(t *testing.T) {
	equal(t, "dotted", fqdn(t.Context(), reverseNames{"web1.", "web1.example.com."}, "web1"), "web1.example.com")
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, "no answer", fqdn(expired, reverseNames(nil), "web1"), "web1")
	hosts := "10.0.0.1 other\n127.0.0.1 localhost.localdomain # not\n::1 ip6-loopback mine\n"
	equal(t, "hosts file", firstDistinctive(ownNames(hosts)), "mine")
}

func TestGrainsFile(t *testing.T) {
	dir := tree(t, "real/grains", "# nothing yet\n")
	path := dir + "/grains"
	grains, err := ReadGrains(path)
	must(t, err)
	equal(t, "missing", grains.Len(), 0)

	must(t, os.Symlink("real/grains", path))
	must(t, os.Chmod(path, 0o640))
	want := data.MapOf("mode", "0644", "on", "yes", "roles", data.ListOf("é", "a: b"))
	must(t, WriteGrains(path, want))
	grains, err = ReadGrains(dir + "/real/grains")
	must(t, err)
	equal(t, "round trip", data.Repr(grains), data.Repr(want))
	info, err := os.Stat(path)
	must(t, err)
	equal(t, "mode", info.Mode(), 0o640)

	write(t, path, "a: 1\na: 2\n")
	_, err = ReadGrains(path)
	failure(t, err, "grains:2: ")
}

func TestGrainsFileKeepsItsOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	path := tree(t, "grains", "") + "/grains"
	must(t, os.Chown(path, 12, 34))
	must(t, WriteGrains(path, &data.Map{}))
	st, err := hostos.StatOf(path)
	must(t, err)
	equal(t, "owner", [2]uint32{st.UID, st.GID}, [2]uint32{12, 34})
}
