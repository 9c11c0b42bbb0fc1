package e2e

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// A throwaway is a copy-on-write view of a root folder, with its own mounts, processes and
// loopback, a fake /proc/sys, and no power over the kernel. It ends with the test.
type throwaway struct {
	t      *testing.T
	lower  string // the root that it is a view of
	dir    string // holds upper and merged, in its own mount namespace only
	path   string // its PATH
	holder int    // a process in its namespaces
}

const (
	throwawayPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	kernelPowers  = "-sys_module,-sys_time,-sys_boot,-sys_admin,-sys_rawio,-sys_pacct,-syslog,-mac_admin,-audit_control"
	commandLimit  = 5 * time.Minute
)

// mountThrowaway starts the process that holds a throwaway's namespaces.
func mountThrowaway(lower, dir string, shown []string) (pid int, discard func(), err error) {
	holder := exec.Command("unshare", "--mount", "--pid", "--net", "--uts", "--ipc", "--fork", "--kill-child",
		"bash", "testdata/throwaway.sh", lower, dir)
	holder.Args = append(holder.Args, shown...)
	var complaint strings.Builder
	holder.Stderr = &complaint
	input, err := holder.StdinPipe()
	if err != nil {
		return 0, nil, err
	}
	output, err := holder.StdoutPipe()
	if err != nil {
		return 0, nil, err
	}
	if err := holder.Start(); err != nil {
		return 0, nil, err
	}
	discard = func() { _, _ = input.Close(), holder.Wait() }
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		discard()
		return 0, nil, fmt.Errorf("%s: %s", holder.ProcessState, &complaint)
	}
	return holder.Process.Pid, discard, nil
}

// noThrowaways returns why this machine cannot make one, or nil.
var noThrowaways = sync.OnceValue(func() error {
	dir, err := os.MkdirTemp("", "brine-probe-")
	if err != nil {
		return err
	}
	defer os.Remove(dir)
	_, discard, err := mountThrowaway("/", dir, nil)
	if err == nil {
		discard()
	}
	return err
})

// newThrowaway makes a view of lower. Each of shown is FROM:TO, a folder of this machine and its place in the view.
func newThrowaway(t *testing.T, lower string, shown ...string) *throwaway {
	t.Helper()
	if err := noThrowaways(); err != nil {
		t.Skip("a throwaway root takes root, namespaces and overlayfs: ", err)
	}
	dir := t.TempDir()
	holder, discard, err := mountThrowaway(lower, dir, shown)
	must(t, err)
	t.Cleanup(discard)
	return &throwaway{t: t, lower: lower, dir: dir, path: throwawayPath, holder: holder}
}

// layer returns the way from outside to upper or merged.
func (w *throwaway) layer(name string) string {
	return filepath.Join(fmt.Sprintf("/proc/%d/root", w.holder), w.dir, name)
}

// hideProc covers the view's /proc with a plain folder, which holds only what Salt needs to start.
func (w *throwaway) hideProc() {
	w.t.Helper()
	cover := exec.Command("nsenter", "--target", fmt.Sprint(w.holder), "--mount",
		"mount", "-t", "tmpfs", "throwaway", filepath.Join(w.dir, "merged/proc"))
	if output, err := cover.CombinedOutput(); err != nil {
		w.t.Fatalf("hiding /proc: %v: %s", err, output)
	}
	for _, path := range []string{"/proc/cpuinfo", "/proc/meminfo", "/proc/stat"} {
		text, err := os.ReadFile(path)
		must(w.t, err)
		w.write(path, string(text))
	}
}

// namespaces returns the options with which nsenter joins it.
func (w *throwaway) namespaces() []string {
	return []string{"--target", fmt.Sprint(w.holder), "--mount", "--net", "--uts", "--ipc", fmt.Sprintf("--pid=/proc/%d/ns/pid_for_children", w.holder)}
}

// run runs a command inside. What that leaves in the background lives until the test ends.
func (w *throwaway) run(input string, argv ...string) transcript {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), commandLimit)
	defer cancel()
	command := exec.CommandContext(ctx, "nsenter", append(w.namespaces(),
		"chroot", filepath.Join(w.dir, "merged"), "setpriv", "--bounding-set", kernelPowers, "--inh-caps", "-all")...)
	command.Args = append(command.Args, argv...)
	command.Env = []string{
		"PATH=" + w.path, "HOME=/root", "USER=root", "LANG=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1",
		// So that a setup makes the same commits each time.
		"GIT_AUTHOR_DATE=2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z",
	}
	// Files, not pipes, which a background process would hold open.
	stdout, stderr := w.spool(), w.spool()
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), stdout, stderr
	if err := command.Run(); command.ProcessState == nil || ctx.Err() != nil {
		w.t.Fatalf("%q: %v", argv, err)
	}
	return transcript{command.ProcessState.ExitCode(), w.unspool(stdout), w.unspool(stderr)}
}

func (w *throwaway) spool() *os.File {
	file, err := os.CreateTemp(w.dir, "")
	must(w.t, err)
	return file
}

func (w *throwaway) unspool(file *os.File) string {
	defer file.Close()
	text, err := os.ReadFile(file.Name())
	must(w.t, err)
	return string(text)
}

// sh runs a script, which must succeed in every line, and returns its output.
func (w *throwaway) sh(what, script string) string {
	w.t.Helper()
	if script == "" {
		return ""
	}
	got := w.run("", "sh", "-exc", script)
	if got.exit != 0 {
		w.t.Fatalf("%s: exit status %d\n%s%s", what, got.exit, got.stdout, got.stderr)
	}
	return got.stdout
}

// write makes a file, and its folder.
func (w *throwaway) write(path, text string) {
	w.t.Helper()
	root, err := os.OpenRoot(w.layer("merged")) // An absolute link must not lead out.
	must(w.t, err)
	defer root.Close()
	must(w.t, root.MkdirAll(filepath.Dir("."+path), 0o755))
	must(w.t, root.WriteFile("."+path, []byte(text), 0o644))
}
