package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// boot makes the real systemd the first process that the throwaway's later commands see.
func (w *throwaway) boot() {
	w.t.Helper()
	group := newControlGroup(w.t)
	script, err := filepath.Abs("testdata/systemd.sh")
	must(w.t, err)
	command := exec.Command("nsenter", slices.Concat(w.namespaces(),
		[]string{"unshare", "--pid", "--fork", "--kill-child", "bash", script, filepath.Join(w.dir, "merged"), group, kernelPowers})...)
	complaint := w.spool()
	command.Stderr = complaint
	output, err := command.StdoutPipe()
	must(w.t, err)
	must(w.t, command.Start())
	if _, err := fmt.Fscan(output, &w.holder); err != nil {
		w.t.Fatalf("booting: %v: %s", command.Wait(), w.unspool(complaint))
	}
	holder, _ := os.FindProcess(w.holder) // On Linux it cannot fail.
	w.t.Cleanup(func() {
		_, _ = holder.Kill(), command.Wait()
		if said := w.unspool(complaint); w.t.Failed() {
			w.t.Log("systemd said:\n", said)
		}
	})
	w.await("^running", "systemctl is-system-running")
}

// newControlGroup makes one below the test's own, and removes it at the end with all that is below it.
func newControlGroup(t *testing.T) string {
	t.Helper()
	mounts, _ := exec.Command("findmnt", "--noheadings", "--first-only", "--types=cgroup2", "--output=TARGET").Output()
	groups, _ := os.ReadFile("/proc/self/cgroup")
	_, own, _ := strings.Cut(string(groups), "0::")
	if _, err := os.Stat("/lib/systemd/systemd"); err != nil || len(mounts) == 0 {
		t.Skip("this takes systemd and cgroup2")
	}
	group, err := os.MkdirTemp(filepath.Join(strings.TrimSpace(string(mounts)), strings.TrimSpace(own)), "brine-e2e-") //nolint:usetesting // It must be there.
	if err != nil {
		t.Skip("this takes a control group of its own: ", err)
	}
	t.Cleanup(func() {
		waitUntil(t, group+" has no processes", func() bool { return removeControlGroup(group) == nil })
	})
	return group
}

func removeControlGroup(group string) error {
	entries, _ := os.ReadDir(group) // What is left makes the last step fail.
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		_ = removeControlGroup(filepath.Join(group, entry.Name()))
	}
	return os.Remove(group)
}

// await runs a script again and again, until its output matches.
func (w *throwaway) await(pattern, script string) {
	w.t.Helper()
	var got transcript
	if !poll(patience, func() bool { got = w.run(script, "sh"); return regexp.MustCompile(pattern).MatchString(got.stdout) }) {
		w.t.Fatalf("%s: want %s, and last got\n%s%s", script, pattern, got.stdout, got.stderr)
	}
}

// want runs a script, which must succeed with output that matches.
func (w *throwaway) want(pattern, script string) {
	w.t.Helper()
	got := w.sh(script, script)
	if !regexp.MustCompile(pattern).MatchString(got) {
		w.t.Fatalf("%s: want %s, got\n%s", script, pattern, got)
	}
}
