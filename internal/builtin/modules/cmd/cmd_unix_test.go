//go:build unix

package cmd_test

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func newEnv() *fntest.Env { return fntest.New(cmd.Register) }

// call takes its arguments as the inside of a YAML list, in which a map holds the keywords.
func call(t *testing.T, env *fntest.Env, name, arguments string) (fn.Result, error) {
	t.Helper()
	return env.Call(t, "cmd."+name, strings.Replace(arguments, ", {", `, "**": {`, 1))
}

type example struct {
	name, arguments string
	want            data.Value
	retcode         int
}

func check(t *testing.T, examples []example) {
	t.Helper()
	checkIn(t, newEnv(), examples)
}

func checkIn(t *testing.T, env *fntest.Env, examples []example) {
	t.Helper()
	for _, e := range examples {
		got, err := call(t, env, e.name, e.arguments)
		if m, ok := got.Value.(*data.Map); ok {
			m.Delete("pid")
		}
		if err != nil || !data.Equal(got.Value, e.want) || got.Retcode != e.retcode {
			t.Errorf("%s %s: got %s, %d, %v; want %s, %d",
				e.name, e.arguments, data.Repr(got.Value), got.Retcode, err, data.Repr(e.want), e.retcode)
		}
	}
}

func all(retcode data.Value, stdout, stderr string) *data.Map {
	return data.MapOf("retcode", retcode, "stdout", stdout, "stderr", stderr)
}

func TestOutputAndRetcode(t *testing.T) {
	const both = `'echo out; echo err >&2; exit 2'`
	check(t, []example{
		{"run", both, "out\nerr", 2},
		{"shell", both, "out\nerr", 2},
		{"run_stdout", both, "out", 2},
		{"run_stderr", both, "err", 2},
		{"retcode", both, 2, 2},
		{"run_all", both, all(2, "out", "err"), 2},
		{"run_all", both + `, {redirect_stderr: true}`, all(2, "out\nerr", ""), 2},
		{"run_all", both + `, {ignore_retcode: true}`, all(2, "out", "err"), 0},
		{"run_all", both + `, {hide_output: true, success_stderr: [rr]}`, all(0, "", ""), 0},
		{"run_all", both + `, {bg: true}`, all(nil, "", ""), 0},
		{"retcode", both + `, {success_retcodes: '1, 2'}`, 0, 0},
		{"retcode", both + `, {success_retcodes: [1]}`, 2, 2},
		{"retcode", both + `, {success_stdout: err}`, 0, 0},
		{"retcode", `'kill -9 $$'`, -9, -9},
		{"run", `'echo " a "', {rstrip: false}`, " a \n", 0},
		{"run", `'printf "a\377\376b\342\202c\360\237\230\355\240\200 \034"'`, "a\ufffd\ufffdb\ufffdc\ufffd\ufffd\ufffd\ufffd", 0},
		{"run", `'printf "\351"', {output_encoding: latin-1}`, "é", 0},
		{"exec_code", `sh, 'echo $#$1; exit 2', {args: a b}`, "1a b", 2},
		{"exec_code_all", `sh, 'pwd; echo $A >&2', /, {env: {A: b}}`, all(0, "/", "b"), 0},
	})
}

func TestHowTheCommandIsStarted(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("NOTIFY_SOCKET", "/notify")
	t.Setenv("LC_TIME", "POSIX")
	check(t, []example{
		{"run", `pwd`, home, 0},
		{"run", `'pwd; cat', /, 'a\nb'`, "/\na\nb", 0},
		{"run", `cat, {stdin: 'a\nb', stdin_raw_newlines: true}`, `a\nb`, 0},
		{"run", `'echo "a  b" | $c', {python_shell: false}`, "a  b | $c", 0},
		{"run", `[echo, 'a;', 1], {python_shell: false}`, "a; 1", 0},
		{"run", `['echo $0', zero]`, "zero", 0},
		{"shell", `'echo $A', null, null, null, null, /bin/sh, [{A: 1}]`, "1", 0},
		{"run", `'echo $A,$B,$LC_TIME,$NOTIFY_SOCKET', {env: [{A: true}, {B: null}]}`, "True,,C,", 0},
		{"run", `'echo $LC_TIME', {reset_system_locale: false}`, "POSIX", 0},
		{"run", `env, {python_shell: false, clean_env: true, reset_system_locale: false}`, "", 0},
		{"run", `'echo $PATH', {env: {PATH: /b}, prepend_path: /a}`, "/a:/b", 0},
		{"run", `'echo $PATH', {clean_env: true, prepend_path: /a}`, "/a", 0},
		{"run", `umask, {umask: 27}`, "0027", 0},
		{"run", `umask, {umask: '077'}`, "0077", 0},
	})
}

func TestTimeoutAlwaysFails(t *testing.T) {
	t.Parallel()
	check(t, []example{
		{"run", `'echo a; sleep 1000', {timeout: 1, ignore_retcode: true, success_stdout: a}`,
			"a\necho a; sleep 1000 : Timed out after 1 seconds", 1},
		{"run_all", `sleep 1000, {timeout: 0.2, python_shell: false}`,
			all(1, "['sleep', '1000'] : Timed out after 0.2 seconds", ""), 1},
	})
}

func TestErrorsNameTheCause(t *testing.T) {
	for arguments, want := range map[string]string{
		`''`:                                   "the command is empty",
		`'echo no; exit 1', {raise_err: true}`: "no",
		`id, {runas: no-such-user}`:            "User 'no-such-user' is not available",
		`id, {group: no-such-group}`:           "Group 'no-such-group' is not available",
		`id, {shell: /no/sh}`:                  "The shell /no/sh is not available",
		`id, {cwd: .}`:                         "Specified cwd '.' either not absolute or does not exist",
		`id, {umask: 0}`:                       "Zero umask is not allowed.",
		`id, {umask: 9}`:                       "Invalid umask: '9'",
		`id, {env: A=b}`:                       `argument "env": got str`,
		`id, {success_retcodes: x}`:            "success_retcodes must be a list of integers",
		`id, {output_encoding: x}`:             `output_encoding "x" is not supported`,
		`id, {stdout: /tmp/out}`:               `unknown argument "stdout"`,
		`no-such, {python_shell: false}`:       "cannot run no-such",
	} {
		if _, err := call(t, newEnv(), "run", arguments); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", arguments, err, want)
		}
	}
}

func TestStrayArgumentsAreNamed(t *testing.T) {
	env := newEnv()
	got, err := call(t, env, "run", `echo hi, {colour: 1, use_vt: true}`)
	notices := strings.Join(env.Notices, "\n")
	if err != nil || got.Value != "hi" || !strings.Contains(notices, "colour") || strings.Contains(notices, "use_vt") {
		t.Errorf("got %v, %v, with notices %q", got, err, notices)
	}
	if _, err := call(t, env, "run", `echo hi, {runsa: nobody}`); err == nil || !strings.Contains(err.Error(), `"runas"`) {
		t.Errorf("a misspelt runas gave the error %v", err)
	}
}

func TestBlacklistAndWhitelist(t *testing.T) {
	env := newEnv()
	env.OptsMap = fntest.Map(t, "cmd_whitelist_glob: ['echo *']")
	env.PillarMap = fntest.Map(t, "cmd_blacklist_glob: ['*/secret*']")
	for arguments, permitted := range map[string]bool{
		`echo /a/b`:                              true,
		`id`:                                     false,
		`echo /a/secret`:                         false,
		`"echo a\n: /secret"`:                    false,
		`[echo, /secret], {python_shell: false}`: false,
	} {
		_, err := call(t, env, "run", arguments)
		if refused := err != nil && strings.HasSuffix(err.Error(), "is not permitted"); refused == permitted {
			t.Errorf("%s: got %v", arguments, err)
		}
	}
	env.OptsMap.Set("cmd_blacklist_glob", data.MapOf("a", "b"))
	if _, err := call(t, env, "run", `echo a`); err == nil {
		t.Error("a malformed blacklist let a command run")
	}
}

func TestRunBackgroundDoesNotWait(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := call(t, newEnv(), "run_bg", fmt.Sprintf(`'echo $$ >%s'`, fifo))
	if err != nil {
		t.Fatal(err)
	}
	if pid, err := os.ReadFile(fifo); string(pid) != fmt.Sprintln(got.Value.(*data.Map).Value("pid")) {
		t.Errorf("got %s; the command said %q, %v", data.Repr(got.Value), pid, err)
	}
}

func TestRunas(t *testing.T) {
	nobody, err := user.Lookup("nobody")
	if err != nil || os.Geteuid() != 0 {
		t.Skip("needs root and the user nobody")
	}
	if got, _ := call(t, newEnv(), "has_exec", "su"); got.Value != true {
		t.Skip("needs su")
	}
	check(t, []example{
		{"run", `'id -un; echo $USER $LOGNAME $HOME $A', {runas: nobody, env: {A: b}}`,
			"nobody\nnobody nobody " + nobody.HomeDir + " b", 0},
		{"run", `id -G, {runas: nobody, group: root, umask: 22}`, "0 " + nobody.Gid, 0},
		{"exec_code", `sh, id -un, {runas: nobody}`, "nobody", 0},
	})
}

func TestWhich(t *testing.T) {
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"program": 0o755, "text": 0o644} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	program := filepath.Join(dir, "program")
	check(t, []example{
		{"which", "program", program, 0},
		{"which", program, program, 0},
		{"which", "text", nil, 0},
		{"which", "''", nil, 0},
		{"which_bin", "[text, program]", program, 0},
		{"has_exec", "sh", true, 0},
		{"has_exec", "text", false, 0},
	})
}
