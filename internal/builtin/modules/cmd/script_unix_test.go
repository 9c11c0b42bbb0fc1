//go:build unix

package cmd_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// scriptEnv serves scripts, and has them run below the folder that it returns.
func scriptEnv(t *testing.T) (*fntest.Env, string) {
	root := tooltest.Root(t, map[string]string{
		"base/args.sh":    "#!/bin/sh\nprintf '[%s]' \"$@\"; echo $A >&2; exit 3\n",
		"base/t/main.sh":  "#!/bin/sh\n{% from './lib' import n %}echo {{ grains.id }} {{ a }} {{ b }} {{ c }}; exit {{ n }}\n",
		"base/t/lib":      "{% set n = 4 %}",
		"base/code.sh":    "#!/bin/sh\nexit 1{# 0 #}\n",
		"base/private.sh": "#!/bin/sh\nls -ld \"$0\" \"${0%/*}\" | cut -c1-10; id -un\n",
		"base/later.sh":   "#!/bin/sh\nread word <\"$1\"; [ -f \"$0\" ] && echo $word >\"$2\"\n",
		"dev/args.sh":     "#!/bin/sh\necho dev\n",
		"it's tmp/":       "",
	})
	env := newEnv()
	env.OptsMap = data.MapOf("cachedir", root+"/cache")
	env.GrainsMap = data.MapOf("id", "web1", "claimed", "{{ 6 * 7 }}")
	env.Source = files.NewRoots([]config.FileEnv{
		{Name: "base", Dirs: []string{root + "/base"}}, {Name: "dev", Dirs: []string{root + "/dev"}},
	}, config.FileRules{})
	t.Setenv("TMPDIR", root+"/it's tmp")
	return env, root + "/it's tmp"
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

func TestScripts(t *testing.T) {
	env, tmp := scriptEnv(t)
	missing := all(1, "", "")
	missing.Set("cache_error", true)
	checkIn(t, env, []example{
		{"script", `salt://args.sh, 'a "b c" $A', {env: {A: x}}`, all(3, "[a][b c][x]", "x"), 3},
		{"script", `salt://args.sh, '$A;', {python_shell: false}`, all(3, "[$A;]", ""), 3},
		{"script", `salt://args.sh, [-n, ` + strconv.Quote(tooltest.Hostile) + `]`, all(3, "[-n]["+tooltest.Hostile+"]", ""), 3},
		{"script", `salt://args.sh, {saltenv: dev}`, all(0, "dev", ""), 0},
		{"script", `'salt://args.sh?saltenv=dev'`, all(0, "dev", ""), 0},
		{"script", `salt://t/main.sh, {template: jinja, a: 1, defaults: {b: 2, c: 0}, context: {c: 3}}`, all(4, "web1 1 2 3", ""), 4},
		{"script", `salt://none.sh`, missing, 1},
		{"script_retcode", `salt://code.sh`, 1, 1},
		{"script_retcode", `salt://args.sh, {template: null, success_retcodes: [3]}`, 0, 0},
	})
	if _, err := call(t, env, "script", `salt://args.sh, {cwd: /none}`); err == nil || !isEmpty(tmp) {
		t.Errorf("got %v; a script may be left behind", err)
	}
}

func TestAScriptIsPrivateToItsUser(t *testing.T) {
	if _, err := user.Lookup("nobody"); err != nil || os.Geteuid() != 0 {
		t.Skip("needs root and the user nobody")
	}
	env, _ := scriptEnv(t)
	if got, _ := call(t, env, "has_exec", "su"); got.Value != true {
		t.Skip("needs su")
	}
	t.Setenv("TMPDIR", "/tmp") // The test's own folder is closed to other users.
	checkIn(t, env, []example{
		{"script", `salt://private.sh`, all(0, "drwx------\n-r-x------\nroot", ""), 0},
		{"script", `salt://private.sh, {runas: nobody}`, all(0, "drwx------\n-r-x------\nnobody", ""), 0},
	})
}

func TestAScriptInTheBackgroundLastsUntilItEnds(t *testing.T) {
	in, out := t.TempDir()+"/in", t.TempDir()+"/out"
	env, tmp := scriptEnv(t)
	if err := syscall.Mkfifo(in, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := call(t, env, "script", fmt.Sprintf(`salt://later.sh, [%s, %s], {bg: true}`, in, out)); err != nil || isEmpty(tmp) {
		t.Fatalf("got %s, %v; the script may be gone", data.Repr(got.Value), err)
	}
	if err := os.WriteFile(in, []byte("go\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for !isEmpty(tmp) {
		time.Sleep(5 * time.Millisecond)
	}
	if said, err := os.ReadFile(out); string(said) != "go\n" {
		t.Errorf("the script said %q, %v", said, err)
	}
}

func TestAScriptFromAnUntrustedServerDoesNotRun(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "#!/bin/sh\n") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	env, _ := scriptEnv(t)
	env.ExpectError(t, "cmd.script", strconv.Quote(server.URL+"/a.sh"), "certificate")
}

func TestTemplatesInCommands(t *testing.T) {
	env, _ := scriptEnv(t)
	const head = `null, null, null, null, null, null, null, false, `
	checkIn(t, env, []example{
		{"run", `'echo {{ grains.id }}; pwd', '{{ "/" }}', {template: jinja}`, "web1\n/", 0},
		{"run", `[echo, '{{ grains.claimed }}'], {template: jinja, python_shell: false}`, "{{ 6 * 7 }}", 0},
		{"run", `'echo {{ 1 }}'`, "{{ 1 }}", 0},
		{"run", `'echo {{ 1 }}; umask', ` + head + `jinja, false, 27`, "1\n0027\n", 0},
		{"retcode", `'exit $(({{ 2 }} + $(umask)))', ` + head + `jinja, 7`, 9, 9},
	})
	env.OptsMap.Set("cmd_blacklist_glob", "id")
	for arguments, want := range map[string]string{
		`'{{ "i" ~ "d" }}', {template: jinja}`: "is not permitted",
		`'echo {{ nope }}', {template: jinja}`: "nope",
		`'echo', {template: mako}`:             `"mako" is not available`,
	} {
		if _, err := call(t, env, "run", arguments); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", arguments, err, want)
		}
	}
}
