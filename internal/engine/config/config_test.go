package config

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// tree writes alternating names and contents into a new directory, for which @ stands.
func tree(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		write(t, filepath.Join(dir, file[0]), strings.ReplaceAll(file[1], "@", dir))
	}
	return dir
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func failure(t *testing.T, err error, want string) Error {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || !strings.Contains(e.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
	return *e
}

func TestDefaultsNeedNoFiles(t *testing.T) {
	m, err := LoadMaster(t.TempDir())
	must(t, err)
	equal(t, "StateDir", m.StateDir, "/var/lib/brine")
	equal(t, "PidFile", m.PidFile, "/var/run/salt-master.pid")
	equal(t, "Interface", m.Interface, "0.0.0.0")
	equal(t, "Timeout", m.Timeout, 5*time.Second)
	equal(t, "KeepJobs", m.KeepJobs, 24*time.Hour)
	equal(t, "switches", m.Color && m.ShowTimeout && m.MinionDataCache && !m.AutoAccept && m.Nodegroups != nil, true)
	equal(t, "ret_port", m.Opts.Value("ret_port"), 4506)
	equal(t, "Where", m.Where("ret_port"), "")
}

func TestFilesMergeAsInSalt(t *testing.T) {
	dir := tree(t,
		"master", "include: [extra/*]\nnodegroups: {lost: a}\ntimeout: 1\nlast: main\n",
		"master.d/a.conf", "nodegroups:\n  web: [a, b]\n  db: a\nschedule: {job: {seconds: 1}}\nlast: d\n",
		"master.d/b.conf", "\nnodegroups:\n  web: [b, c]\nschedule: {job: {hours: 1}}\ninclude: ../nested\napp: {own: 1}\n",
		"master.d/.hidden.conf", "timeout: 9\n",
		"master.d/c.conf.bak", "timeout: 9\n",
		"nested", "app: {nested: 1}\n",
		"extra/z", "last: extra\n")
	m, err := LoadMaster(dir)
	must(t, err)
	equal(t, "nodegroups", data.Repr(m.Nodegroups), "{'web': ['a', 'b', 'c'], 'db': 'a'}")
	equal(t, "schedule", data.Repr(m.Opts.Value("schedule")), "{'job': {'hours': 1}}")
	equal(t, "app", data.Repr(m.Opts.Value("app")), "{'nested': 1}")
	equal(t, "last", m.Opts.Value("last"), "extra")
	equal(t, "Timeout", m.Timeout, time.Second)
	equal(t, "Where db", m.Where("nodegroups", "db"), dir+"/master.d/a.conf:3")
	equal(t, "Where web", m.Where("nodegroups", "web"), dir+"/master.d/b.conf:3")
	equal(t, "Where lost", m.Where("nodegroups", "lost"), "")
	equal(t, "warnings", len(m.Warnings), 0)
}

func TestOlderSpellingsAndPaths(t *testing.T) {
	dir := tree(t, "master", "root_dir: @\ncachedir: @/c\nsock_dir: run\nautosign_file: /auto\nlog_file: file:///dev/log\n"+
		"keep_jobs: 2\nlog_level: DEBUG\noutput_indent: 0\nret_port:\nnodegroups:\n  - web: a\n")
	m, err := LoadMaster(dir)
	must(t, err)
	equal(t, "paths", [...]string{m.CacheDir, m.SockDir, m.AutosignFile, m.AutorejectFile, m.StateDir, m.LogFile},
		[...]string{dir + "/c", dir + "/run", dir + "/auto", "", dir + "/var/lib/brine", "file:///dev/log"})
	equal[any](t, "sock_dir", m.Opts.Value("sock_dir"), m.SockDir)
	equal(t, "KeepJobs", m.KeepJobs, 2*time.Hour)
	equal(t, "LogLevel", m.LogLevel, "debug")
	equal(t, "OutputIndent", *m.OutputIndent, 0)
	equal(t, "RetPort", m.RetPort, 4506)
	equal(t, "Where", m.Where("nodegroups", "web"), dir+"/master:10")
}

func TestErrorsNameFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"ret_port: many":        "ret_port: got str, want a whole number",
		"ret_port: 70000":       "ret_port: got 70000, want at most 65535",
		"heartbeat_interval: 0": "heartbeat_interval: got 0, want at least 1",
		"timeout: -1":           "timeout: ",
		"log_level: loud":       `log_level: got "loud"`,
		"nodegroups: [a]":       "nodegroups: got list, want a map",
		"auto_accept: 'true'":   "auto_accept: want True or False",
		"a: b: c":               "",
		"interface:0.0.0.0":     "got str, want lines",
		"include: {a: b}":       "include: got dict",
		"include: ../master":    "include: ",
	} {
		dir := tree(t, "master", "", "master.d/x.conf", "# comment\n"+text+"\n")
		_, err := LoadMaster(dir)
		e := failure(t, err, dir+"/master.d/x.conf:2: "+want)
		equal(t, "changed before the repair", e.Stamp.Changed(), false)
		write(t, e.File, "")
		equal(t, "changed after the repair", e.Stamp.Changed(), true)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"nodegroup: {}":      `did you mean "nodegroups"?`,
		"auto-accept: true":  `did you mean "auto_accept"?`,
		"autoacept: true":    `did you mean "auto_accept"?`,
		"mastre: a":          `did you mean "master"?`,
		"file_root: {}":      `did you mean "file_roots"?`,
		"open_mode: true":    "Brine ignores open_mode",
		"include: nothing/*": "matches no files",
		"open_mode: false\nworker_threads: 9\nmaster_type: str\nprocess_count_max: -1":  "",
		"users: 1\nroles: 1\napp: 1\nmysql.host: 1\ncluster: 1\ntests: 1\ncolour_id: 1": "",
	} {
		dir := tree(t, "master", text)
		m, err := LoadMaster(dir)
		must(t, err)
		got := strings.Join(m.Warnings, "\n")
		if (got == "") != (want == "") || !strings.Contains(got, want) || (got != "" && !strings.HasPrefix(got, dir+"/master:1: ")) {
			t.Errorf("%s: got warnings %q, want %q", text, got, want)
		}
	}
}

func TestStampSeesEveryKindOfEdit(t *testing.T) {
	for _, name := range []string{"minion", "minion.d/new.conf", "absent/deep/new", "later", "grains"} {
		dir := tree(t, "minion", "id: a\nroot_dir: @\ninclude: [absent/*/*, later]")
		m, err := LoadMinion(dir, nil)
		must(t, err)
		equal(t, "changed at once", m.Stamp.Changed(), false)
		write(t, filepath.Join(dir, name), "id: b")
		equal(t, name, m.Stamp.Changed(), name != "grains")
	}
}

var trustedFiles = []string{".", "minion", "minion.d", "minion.d/a.conf", "minion_id", "grains"}

func minionTree(t *testing.T) string {
	return tree(t, "minion", "root_dir: @\n", "minion.d/a.conf", "", "minion_id", "a", "grains", "")
}

func TestWorldWritableIsRefused(t *testing.T) {
	for _, name := range trustedFiles {
		dir := minionTree(t)
		path := filepath.Join(dir, name)
		must(t, os.Chmod(path, 0o777))
		_, err := LoadMinion(dir, nil)
		failure(t, err, path+": refused because it is world-writable")

		must(t, os.Chmod(path, 0o777|os.ModeSticky))
		_, err = LoadMinion(dir, nil)
		equal(t, "sticky "+name+" accepted", err == nil, name == "." || name == "minion.d")
	}
}

func TestForeignOwnerIsRefused(t *testing.T) {
	account, err := user.Lookup("nobody")
	if err != nil || os.Geteuid() != 0 {
		t.Skip("needs root, and an account named nobody to give files to")
	}
	uid, _ := strconv.Atoi(account.Uid)
	for _, name := range trustedFiles {
		dir := minionTree(t)
		must(t, os.Chown(filepath.Join(dir, name), uid, -1))
		_, err := LoadMinion(dir, nil)
		failure(t, err, "its owner")
		_, err = ReadGrains(dir + "/grains")
		equal(t, "grains refused for "+name, err != nil, name == "." || name == "grains")

		write(t, dir+"/minion.d/user.conf", "user: nobody")
		_, err = LoadMinion(dir, nil)
		must(t, err)
		_, err = ReadGrains(dir + "/grains")
		must(t, err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("master: [a, '[::1]:5']\ngrains: {a: [1]}\nminion_id_remove_domain: x\n")
	f.Add("nodegroups: [{a: b}]\nkeep_jobs: 1.5\nlog_dir: x\n")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "include") || strings.ContainsAny(text, `\!`) {
			t.Skip("could read outside the test's directory")
		}
		dir := tree(t, "master", text, "minion", text)
		_, masterErr := LoadMaster(dir)
		_, minionErr := LoadMinion(dir, data.MapOf("id", "a"))
		for _, err := range []error{masterErr, minionErr} {
			if err != nil {
				failure(t, err, "")
			}
		}
	})
}

func BenchmarkLoadMaster(b *testing.B) {
	dir := tree(b, "master", "root_dir: @\nworker_threads: 5\napp: 1", "master.d/a.conf", "nodegroups: {a: b}")
	for b.Loop() {
		_, err := LoadMaster(dir)
		must(b, err)
	}
}
