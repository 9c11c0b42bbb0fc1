package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// writtenByPeople has a file of each kind, and each first line matters. DIR is the folder of them all.
func writtenByPeople() map[string]string {
	return map[string]string{
		"master/master.d/site.conf": "auto_accept: False\nautosign_file: /autosign\nautoreject_file: /autoreject\nreactor: DIR/reactor.yaml\n" +
			"file_roots:\n  base:\n    - DIR/salt\npillar_roots:\n  base:\n    - DIR/pillar\nnodegroups:\n  front: G@role:café\n",
		"master/autosign":   "web1\nweb2\n",
		"master/autoreject": "web2\n# retired\n",
		"reactor.yaml":      "- ring:\n  - DIR/ring.sls\n",
		"ring.sls":          "answer:\n  runner.event.send:\n    - args:\n      - tag: rang\n",
		"passwords":         "alice:PASSWORD\nbob:other\n",
		"roster.json":       "{\"minions\": {\n\"db1\": {\"grains\": {\"role\": \"café\"}}}}\n",
		"arguments":         "one\ntwo\n",

		"minions/web1/minion_id":          "web1\n",
		"minions/web1/grains":             "role: café\nracks:\n  - 7\n",
		"minions/web1/minion.d/site.conf": "id:\ngrains:\n  site: north\n",
		"pillar/top.sls":                  "base:\n  front:\n    - match: nodegroup\n    - app\n    - blank\n    - remarks\n",
		"pillar/app.sls":                  "#!jinja|yaml\nport: {{ 8000 + grains.racks[0] }}\n",
		"salt/top.sls":                    "base:\n  'site:north':\n    - match: grain\n    - app\n",
		"salt/app/defaults.yaml":          "user: www\n",
		"salt/app/extra.json":             "{\"workers\":\n4}\n",
		"salt/app/map.jinja":              "{% import_yaml 'app/defaults.yaml' as app %}\n{% import_json 'app/extra.json' as extra %}\n{% do app.update(extra) %}\n",
		"salt/app/init.sls": "{% from 'app/map.jinja' import app %}\n{% import_yaml 'remarks.sls' as nothing %}\ninclude:\n  - blank\n  - remarks\n" +
			"show:\n  test.succeed_without_changes:\n    - name: {{ app.user }} {{ app.workers }} {{ pillar.port }} {{ grains.role }}\n",
		"salt/deploy.sls": "step:\n  salt.state:\n    - tgt: web1\n    - highstate: True\n",

		"master/master.d/blank.conf": "", "master/master.d/remarks.conf": "# nothing yet\n",
		"pillar/blank.sls": "", "pillar/remarks.sls": "# nothing yet\n", "salt/blank.sls": "", "salt/remarks.sls": "# nothing yet\n",
	}
}

func TestFilesAsPeopleSaveThemGiveTheCleanResult(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String("\ufeff" + crlf(text))
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"a mark with CRLF and no last line end": func(text string) string { return "\ufeff" + crlf(strings.TrimSuffix(text, "\n")) },
		"trailing blanks":                       func(text string) string { return strings.ReplaceAll(text, "\n", " \t \n") + " \n\n" },
		"UTF-16 from Notepad":                   utf16(unicode.LittleEndian),
		"big-endian UTF-16":                     utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			useSavedFiles(t, save)
		})
	}
}

func useSavedFiles(t *testing.T, save func(string) string) {
	dir := t.TempDir()
	api, err := sandbox.NewConsole(dir, data.MapOf("alice", sandbox.AllRights()))
	must(t, err)
	settings := masterSettings()
	settings.Update(api.Settings)
	fleet, err := sandbox.New(dir, plainBin, settings)
	must(t, err)
	t.Cleanup(fleet.Close)
	f := &restFleet{Fleet: fleet, api: api, t: t}
	defer func() {
		if t.Failed() {
			eachFile(dir, "console.log", func(path string, log []byte) { t.Logf("%s:\n%s", path, log) })
		}
	}()
	for name, text := range writtenByPeople() {
		f.write("../"+name, save(strings.NewReplacer("DIR", dir, "PASSWORD", api.Password).Replace(text)))
	}
	must(t, errors.Join(api.Start(f.patient(), fleet), f.StartMaster(f.patient()), f.addMinion("web2").Start()))
	web1, err := f.AddMinion("web1", data.MapOf("stop_grace", 0))
	must(t, errors.Join(err, web1.Start(), f.AwaitConnected(f.patient(), "web1")))
	prints := func(want string, name string, args ...string) {
		t.Helper()
		command := f.Command(f.patient(), name, args...)
		arguments, err := os.Open(filepath.Join(dir, "arguments"))
		must(t, err)
		defer arguments.Close()
		command.Stdin = arguments
		if out, err := command.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("%s %q: got %v, want %s in:\n%s", name, args, err, want, out)
		}
	}

	must(t, f.Await(f.patient(), func(keys string) bool { return strings.Contains(keys, "web2") }, "salt-key", "-l", "rejected"))
	prints("Name: www 4 8007 café\n", "salt", "-N", "front", "state.apply")
	prints("Succeeded: 1", "salt-run", "state.orchestrate", "deploy")
	prints("- db1\n", "brine", "match", "--roster", filepath.Join(dir, "roster.json"), "--type=grain", "role:café")
	if !strings.Contains(save("\n"), " ") { // Blanks are part of an argument.
		prints("'args': ['one', 'two']", "salt", "web1", "--args-stdin", "test.arg", "--out=raw")
	}
	heard := f.listen(f.login("alice"), "")
	prints("True", "salt", "web1", "event.send", "ring")
	heard("tag: rang")
}
