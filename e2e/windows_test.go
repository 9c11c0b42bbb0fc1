package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const windowsRoot = `C:\ProgramData\Salt Project\Salt`

// A windowsFleet is a master on Linux, and the minion win, which is a service under Wine.
type windowsFleet struct {
	*wine
	master *sandbox.Fleet
}

func TestWindows(t *testing.T) {
	w := startWine(t)
	t.Run("folders", w.findsSaltsFolders)
	t.Run("access lists", w.passesUnitTests)

	dir := t.TempDir()
	tree, err := txtar.ParseFile("testdata/windows.txtar")
	must(t, err)
	served, err := txtar.FS(tree)
	must(t, err)
	must(t, os.CopyFS(dir+"/salt", served))
	settings := masterSettings()
	settings.Set("file_roots", data.MapOf("base", data.ListOf(dir+"/salt")))
	master, err := sandbox.New(dir, bin, settings)
	must(t, err)
	t.Cleanup(master.Close)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, master.StartMaster(ctx))

	w.write(t, windowsRoot+`\conf\minion`, "id: win\r\nenable_dns_grains: False\r\n")
	w.write(t, windowsRoot+`\conf\minion.d\master.conf`, "master: "+master.Address()+"\r\n")
	t.Cleanup(func() {
		if log, _ := os.ReadFile(w.path(windowsRoot + `\var\log\salt\minion`)); t.Failed() {
			t.Logf("the minion's log:\n%s", log)
		}
	})
	w.expect(t, 0, "is running", brineExe, "minion", "--service=install")
	must(t, master.AwaitConnected(ctx, "win"))

	f := windowsFleet{w, master}
	t.Run("grains", f.hasSaltsGrains)
	t.Run("commands", f.runsCommands)
	t.Run("process trees", f.endsProcessTrees)
	t.Run("files", f.managesFiles)
	t.Run("refusals", f.refusesWhatItCannotDo)
	t.Run("secrets", f.keepsSecrets)
	t.Run("services", f.managesServices)
	t.Run("itself", f.restartsAndRemovesItself)
}

func (w *wine) findsSaltsFolders(t *testing.T) {
	call := func(code int, want string, args ...string) {
		t.Helper()
		w.expect(t, code, want, append([]string{brineExe, "call", "--local", "--out=txt"}, args...)...)
	}
	call(0, "local: "+windowsRoot+`\conf\pki\minion`, "--id=new", "config.get", "pki_dir")
	if w.allowsOthers(t, windowsRoot) {
		t.Error("the new root_dir is open to others")
	}

	w.write(t, `C:\salt\conf\minion`, "id: old\r\ninclude: C:\\salt\\more\\*.conf\r\n")
	w.write(t, `C:\salt\more\grains.conf`, "grains: {site: attic}\r\n")
	w.write(t, `C:\salt\srv\salt\hello.sls`, "C:\\hello.txt:\r\n  file.managed:\r\n    - contents: {{ grains.id }} in the {{ grains.site }}\r\n")
	call(0, "", "state.apply", "hello")
	w.holds(t, `C:\hello.txt`, "old in the attic\r\n")
	must(t, os.Chmod(w.path(`C:\salt`), 0o777))
	call(1, `C:\salt: refused because it is world-writable; run icacls`, "test.ping")

	const key = `HKLM\SOFTWARE\Salt Project\salt`
	w.write(t, `C:\elsewhere\conf\minion_id`, "registered\r\n")
	w.expect(t, 0, "", "reg", "add", key, "/v", "root_dir", "/d", `%SystemDrive%\elsewhere`, "/f")
	must(t, os.Link(w.path(brineExe), w.path(`C:\Salt-Call.exe`)))
	w.expect(t, 0, "local: registered", `C:\Salt-Call.exe`, "--local", "--out=txt", "grains.get", "id")
	w.expect(t, 0, "", "reg", "delete", key, "/f")
	must(t, os.RemoveAll(w.path(`C:\salt`)))

	w.expect(t, 1, "brine master runs only on Linux", brineExe, "master", "-d")
}

func (w *wine) passesUnitTests(t *testing.T) {
	must(t, succeed(forWindows("test", "-c", "-vet=off", "-o", w.drive+"/", "../internal/engine/hostos", "../internal/builtin/winacl")))
	for _, name := range []string{"hostos", "winacl"} {
		w.expect(t, 0, "PASS", `C:\`+name+".test.exe")
	}
}

// call runs a function on the minion through the master, and returns its value and what the command printed beside that.
func (f windowsFleet) call(t *testing.T, args ...string) (value any, notices string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command, stderr := f.master.Command(ctx, "salt", append([]string{"--out=json", "--static", "win"}, args...)...), &strings.Builder{}
	command.Stderr = stderr
	out, _ := command.Output() // Some calls are meant to fail.
	var byID map[string]any
	if err := json.Unmarshal(out, &byID); err != nil {
		t.Fatalf("%q: %v\n%s%s", args, err, out, stderr)
	}
	return byID["win"], stderr.String()
}

// gives checks a function's value, as fmt prints it, against a pattern in which * stands for any text.
func (f windowsFleet) gives(t *testing.T, want string, args ...string) {
	t.Helper()
	value, notices := f.call(t, args...)
	pattern := `(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(want), `\*`, ".*") + "$"
	if got := fmt.Sprint(value); !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("%q: got %q, want %q\n%s", args, got, want, notices)
	}
}

// apply runs an SLS in which every state must succeed, and returns the ids of those that changed something.
func (f windowsFleet) apply(t *testing.T, args ...string) (changed []string) {
	t.Helper()
	value, _ := f.call(t, append([]string{"state.apply"}, args...)...)
	states, ran := value.(map[string]any)
	if !ran {
		t.Fatalf("%q: %v", args, value)
	}
	for _, state := range states {
		if state := state.(map[string]any); state["result"] == false {
			t.Errorf("%v: %v", state["__id__"], state["comment"])
		} else if len(state["changes"].(map[string]any)) > 0 {
			changed = append(changed, state["__id__"].(string))
		}
	}
	slices.Sort(changed)
	return changed
}

func (f windowsFleet) hasSaltsGrains(t *testing.T) {
	f.gives(t, "true", "test.ping")
	f.gives(t, "map[cpuarch:AMD64 init:Windows kernel:Windows os:Windows os_family:Windows osfinger:Windows-10 osrelease:10]",
		"grains.item", "os", "os_family", "kernel", "osrelease", "osfinger", "cpuarch", "init")
	f.gives(t, "[127.0.0.1*", "grains.get", "ip_interfaces:lo")
	for _, name := range []string{"mem_total", "num_cpus"} {
		if value, _ := f.call(t, "grains.get", name); value.(float64) < 1 {
			t.Errorf("%s is %v", name, value)
		}
	}
	// salt-call returns only when the daemon, which it reaches on a pipe, has told the master.
	f.expect(t, 0, "", brineExe, "call", "grains.setval", "role", "desk")
	if out, err := f.master.Command(t.Context(), "salt", "--out=txt", "-C", "G@os:Windows and G@role:desk", "test.ping").Output(); string(out) != "win: True\n" {
		t.Errorf("got %q, %v", out, err)
	}
	f.expect(t, 0, "connected to the master", brineExe, "migrate", "connected")
}

func (f windowsFleet) runsCommands(t *testing.T) {
	f.gives(t, "\"a  b\"\r\nc", "cmd.run", `echo "a  b"&& echo c`)
	f.gives(t, "map[pid:* retcode:3 stderr:bad stdout:]", "cmd.run_all", "echo bad>&2& exit 3")
	f.gives(t, `C:\windows 7 C:\first;*`, "cmd.run", "echo %CD% %Seven% %PATH%", `cwd=C:\windows`, "env={seven: 7}", `prepend_path=C:\first`)
	f.gives(t, "café", "cmd.run", "echo café")
	f.gives(t, "brine *", "cmd.run", `"`+brineExe+`" --version`)
	f.gives(t, "local: a & b", "cmd.run", `"`+brineExe+`" call --local --out=txt test.echo "a & b"`, "python_shell=False")
	f.gives(t, `C:\windows\system32\net.exe`, "cmd.which", "net")
	f.gives(t, `map[pid:* retcode:4 stderr: stdout:[one] ["two & three"]]`, "cmd.script", "salt://arguments.bat", `args=[one, "two & three"]`)
	f.gives(t, "*cannot be given an argument*", "cmd.script", "salt://arguments.bat", `args=['%PATH%']`)

	// Wine has no PowerShell.
	f.write(t, `C:\windows\pwsh.cmd`, "@echo {\"Name\": \"%~1 %~2 %~3 %~4 %~5\"}\r\n")
	f.gives(t, "map[Name:-NonInteractive -NoProfile -ExecutionPolicy Bypass -Command]", "cmd.powershell", "Get-Date", "shell=pwsh")
	f.gives(t, "map[pid:* result:[map[Name:* -EncodedCommand]] retcode:0 stderr:]", "cmd.powershell_all", "Get-Date", "shell=pwsh", "encode_cmd=True", "force_list=True")
	f.gives(t, "*Bypass -File*", "cmd.script", "salt://arguments.bat", "shell=pwsh")
}

func (f windowsFleet) endsProcessTrees(t *testing.T) {
	// Each runs a minion of its own, below two shells of which the first does not wait. While that lives, a second is refused.
	sleeper := func(name string) (line string, alive func() bool) {
		dir := `C:\sleepers\` + name
		f.write(t, dir+`\minion`, "{id: sleeper, master_type: disable, enable_dns_grains: false, root_dir: '"+dir+"'}")
		f.write(t, dir+`\start.bat`, "@echo off\r\n"+`start /b "" "`+brineExe+`" minion -c `+dir+"\r\n:wait\r\nif not exist "+dir+"\\var\\run\\salt-minion.pid goto wait\r\n")
		return dir + `\start.bat`, func() bool {
			pid, _ := os.ReadFile(f.path(dir + `\var\run\salt-minion.pid`))
			processes, _ := f.run(t, "wmic", "process", "get", "processid")
			return len(pid) > 0 && slices.Contains(strings.Fields(strings.ReplaceAll(processes, "\x00", "")), strings.TrimSpace(string(pid)))
		}
	}
	sleep := ` & "` + brineExe + `" call --local test.sleep 600`

	line, alive := sleeper("left")
	if f.gives(t, "done", "cmd.run", "cmd /c "+line+" & echo done"); !alive() {
		t.Error("what a finished command had started was ended")
	}

	line, alive = sleeper("killed")
	jid, err := f.master.Command(t.Context(), "salt", "--async", "win", "cmd.run", "cmd /c "+line+sleep).Output()
	must(t, err)
	waitUntil(t, "it has started", alive)
	f.gives(t, "*", "saltutil.term_job", regexp.MustCompile(`\d{20}`).FindString(string(jid)))
	waitUntil(t, "it has ended", func() bool { return !alive() })
	waitUntil(t, "its job has ended", func() bool {
		jobs, _ := f.call(t, "saltutil.running")
		return fmt.Sprint(jobs) == "[]"
	})

	f.gives(t, "*Timed out after 1 seconds", "cmd.run", "echo begun"+sleep, "timeout=1")
}

func (f windowsFleet) managesFiles(t *testing.T) {
	all := []string{"archive", "copy", "edit", "folder", "served", "template", "tree", "unpacked"}
	if changed := f.apply(t, "files", "test=True"); !slices.Contains(changed, "served") {
		t.Errorf("a test would change %q", changed)
	} else if _, err := os.Stat(f.path(`C:\app`)); err == nil {
		t.Error("a test made the folder")
	}
	if changed := f.apply(t, "files", "pillar={all: true}"); !slices.Equal(changed, all) {
		t.Errorf("the first run changed %q", changed)
	}
	f.holds(t, `C:\app\conf\app.ini`, "port=80\n")
	f.holds(t, `C:\app\os.txt`, "Windows\r\n")
	f.holds(t, `C:\app\tree\sub\Deep.txt`, "deep\n")
	f.holds(t, `C:\app\copy.ini`, "port=8080\n")
	f.holds(t, `C:\app\unpacked\app\conf\app.ini`, "port=80\n")

	// A name in another case is the same file, and no stray.
	must(t, os.Rename(f.path(`C:\app\tree\sub\Deep.txt`), f.path(`C:\app\tree\sub\DEEP.TXT`)))
	if changed := f.apply(t, "files", "pillar={all: true}"); changed != nil {
		t.Errorf("the second run changed %q", changed)
	}
	f.write(t, `C:\app\conf\app.ini`, "edited\n")
	f.write(t, `C:\app\tree\stray\file`, "")
	must(t, os.Chmod(f.path(`C:\app\tree\stray\file`), 0o444))
	if changed := f.apply(t, "files", "pillar={all: true}"); !slices.Equal(changed, []string{"served", "tree"}) {
		t.Errorf("the repair changed %q", changed)
	}
	f.holds(t, `C:\app\conf\app.ini`, "port=80\n")
	f.gives(t, `map[0:*\file_backup\C_\app\conf\app.ini_* Size:7]]`, "file.list_backups", `C:\app\conf\app.ini`)

	f.gives(t, `[C:\app\conf\app.ini C:\app\copy.ini]`, "file.find", `C:\app`, "name=*.ini", "maxdepth=2")
	f.gives(t, `map[*size:9 target:C:\app\os.txt type:file uid:S-1-5-21-* user:*]`, "file.stats", `C:/app/os.txt`)
	f.gives(t, `C:\app\b`, "file.join", `C:\app`, "b")
	f.gives(t, `C:\`, "file.dirname", `C:\app`)
	f.gives(t, "Wrote 2 lines*", "file.write", `C:\app\lines.txt`, "a", "b")
	f.gives(t, "Wrote 1 lines*", "file.append", `C:\app\lines.txt`, "c")
	f.gives(t, "*result:true]", "file.move", `C:\app\lines.txt`, `C:\app\tree`)
	f.holds(t, `C:\app\tree\lines.txt`, "a\r\nb\r\nc\r\n")
	f.gives(t, "true", "file.touch", `C:\app\os.txt`, "mtime=1000000000")
	f.gives(t, "*mtime:1e+09 *", "file.stats", `C:\app\os.txt`)
	f.gives(t, "true", "file.link", `C:\app\os.txt`, `C:\app\again.txt`)
	f.gives(t, "true", "file.copy", `C:\app\tree`, `C:\app\forest`, "recurse=True")
	f.holds(t, `C:\app\forest\sub\DEEP.TXT`, "deep\n")
	f.gives(t, "true", "file.remove", `C:\APP`)
	f.gives(t, "false", "file.directory_exists", `C:\app`)
}

func (f windowsFleet) refusesWhatItCannotDo(t *testing.T) {
	const file = `name=C:\refused.txt`
	for want, args := range map[string][]string{
		"'pkg.install' is not available. Brine does not have it on Windows": {"pkg.install", "vim"},
		"The 'mode' option is not supported on Windows":                     {"state.single", "file.managed", file, "mode=600"},
		"The 'group' option is not supported on Windows":                    {"state.single", "file.managed", file, "group=Users"},
		"only on Linux":                          {"state.single", "file.managed", file, "attrs=i"},
		"User nemo is not available":             {"state.single", "file.managed", file, "win_owner=nemo"},
		"the argument 'win_perms'":               {"state.single", "file.touch", file, "win_perms={Users: {perms: read}}"},
		"is not an absolute path":                {"state.single", "file.managed", "name=/etc/motd"},
		`Refusing to make "C:\" absent`:          {"state.single", "file.absent", `name=C:\`, "test=True"},
		"another user or group is not supported": {"cmd.run", "echo", "runas=ann"},
		"permanent is not supported":             {"state.single", "environ.setenv", "name=A", "value=b", "permanent=HKLM"},
		"umask is not supported":                 {"cmd.run", "echo", "umask=077"},
		"only the first line":                    {"cmd.run", "echo a\necho b"},
		"Windows has no other signals":           {"saltutil.signal_job", "1", "USR1"},
		"stays inside the tree":                  {"cp.cache_file", `salt://..\..\x`},
	} {
		f.gives(t, "*"+want+"*", args...)
	}
	f.gives(t, "false", "file.file_exists", `C:\refused.txt`)
}

func (f windowsFleet) keepsSecrets(t *testing.T) {
	for _, path := range []string{`var\lib\brine`, `var\lib\brine\minion`, `var\cache\salt\minion`, `var\run\salt\minion`} {
		if f.allowsOthers(t, windowsRoot+`\`+path) {
			t.Errorf("%s is open to others", path)
		}
	}
	// Wine gives a list what the folder passes down even when told not to, so the vault passes down nothing.
	must(t, errors.Join(os.Mkdir(f.path(`C:\vault`), 0o700), os.WriteFile(f.path(`C:\secret.txt`), []byte("old\n"), 0o600)))
	f.apply(t, "secret")
	f.holds(t, `C:\secret.txt.bak`, "old\n")
	for path, want := range map[string]bool{
		`C:\secret.txt.bak`: false, `C:\vault\closed.txt`: false, `C:\vault\open.txt`: true, `C:\vault\closed`: false, `C:\vault\open`: true,
	} {
		if f.allowsOthers(t, path) != want {
			t.Errorf("%s: that others may use it should be %v", path, want)
		}
	}
}

func (f windowsFleet) managesServices(t *testing.T) {
	// The second service is a minion without a master.
	f.write(t, `C:\second\minion`, `{id: second, master_type: disable, enable_dns_grains: false, root_dir: 'C:\second'}`)
	f.gives(t, "*DisplayName:The Second *StartType:Manual *Status:Stopped *",
		"service.create", "second one", brineExe, `exe_args=minion --service=run -c C:\second`, "display_name=The Second")
	f.gives(t, "map[The Second:second one]", "service.get_service_name", "The Second")
	f.gives(t, "[*brine-minion *second one*]", "service.get_all")
	f.gives(t, "map[brine-minion:true]", "service.status", "brine*")
	f.gives(t, "false", "service.available", "ghost")

	running := []string{"state.single", "service.running", "second one", "enable=True"}
	f.gives(t, "*Service second one has been enabled, and is running*", running...)
	f.gives(t, "*changes:map[] comment:The service second one is already running*", running...)
	first, _ := os.ReadFile(f.path(`C:\second\var\run\salt-minion.pid`))
	f.gives(t, "true", "service.restart", "second one")
	if next, err := os.ReadFile(f.path(`C:\second\var\run\salt-minion.pid`)); err != nil || bytes.Equal(first, next) {
		t.Errorf("the process was %s and is %s, %v", first, next, err)
	}
	f.gives(t, "*Service second one has been disabled, and is dead*", "state.single", "service.dead", "second one", "enable=False")
	f.gives(t, "*StartType:Disabled *Status:Stopped *", "service.info", "second one")

	f.write(t, `C:\second\minion`, "id: [")
	f.gives(t, "*Failed To Start second one*", "service.start", "second one")
	f.gives(t, "true", "service.delete", "second one")
	f.gives(t, "true", "service.missing", "second one")
}

func (f windowsFleet) restartsAndRemovesItself(t *testing.T) {
	f.expect(t, 1, "another daemon is already running", brineExe, "minion")
	before, _ := f.call(t, "grains.get", "pid")
	f.gives(t, "true", "service.restart", "brine-minion")
	if after, _ := f.call(t, "grains.get", "pid"); after == before || reflect.TypeOf(after) != reflect.TypeOf(before) {
		t.Errorf("the process was %v and is %v", before, after)
	}
	f.expect(t, 0, "", brineExe, "minion", "--service=remove")
	f.gives(t, "Minion did not return. [Not connected]", "test.ping")
	f.expect(t, 0, "local: False", brineExe, "call", "--local", "--out=txt", "service.available", "brine-minion")
}
