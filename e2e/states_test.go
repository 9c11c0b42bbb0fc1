package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v4"

	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// A topic is one file of testdata/states.
type topic struct {
	Needs  []string // programs, without which it is skipped
	Setup  string   // sh, run first in every case; stub tools go in /usr/local/sbin, and may log to /run
	Ignore []string // globs for paths that are not watched, as /run is not
	Cases  []stateCase

	FakeProc bool // /proc is a plain folder, in which stub tools keep the kernel's tables
}

// A stateCase is an SLS that makes a change once, unless it says otherwise.
type stateCase struct {
	Name    string
	Setup   string         // sh; /srv/salt and /srv/pillar are the roots
	SLS     string         // applied with state.apply
	Config  map[string]any // more minion settings
	Ignore  []string
	Changes map[string]any // those of the real run, by state id or name, without pids and times
	Check   string         // sh, which must succeed after the real run

	Fails     string // the run fails with this in a comment, and changes no file
	Unchanged bool   // there is nothing to do from the start
	Repeats   bool   // it acts on every run
	Differs   string // why it is not compared with Salt

	fakeProc bool
}

// topicFiles returns the paths of the topics, by name.
func topicFiles(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("testdata/states/*.yaml")
	must(t, err)
	files := map[string]string{}
	for _, path := range paths {
		files[strings.TrimSuffix(filepath.Base(path), ".yaml")] = path
	}
	return files
}

func readTopic(t *testing.T, path string) (top topic) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	must(t, decoder.Decode(&top))
	return top
}

// TestStates is the one suite for every state function: test mode changes nothing, a run makes the
// change, and a second run does nothing. With SALT_BIN, each case is also compared with real Salt.
func TestStates(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	for name, path := range topicFiles(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := readTopic(t, path)
			for _, program := range top.Needs {
				if !slices.ContainsFunc(filepath.SplitList(throwawayPath), func(dir string) bool {
					_, err := exec.LookPath(filepath.Join(dir, program))
					return err == nil
				}) {
					t.Skipf("%s is not in %s", program, throwawayPath)
				}
			}
			for _, c := range top.Cases {
				c.Ignore, c.fakeProc = slices.Concat(top.Ignore, c.Ignore), top.FakeProc
				t.Run(c.Name, func(t *testing.T) {
					t.Parallel()
					c.run(t, top.Setup)
				})
			}
		})
	}
}

// A trial is a case after a run in test mode and a real one.
type trial struct {
	masterless
	start     snapshot
	dry, real stateRun
}

func (c stateCase) try(t *testing.T, saltBin, commonSetup string) trial {
	m := newMasterless(t, "/", saltBin, c.Config)
	if c.fakeProc {
		m.hideProc()
	}
	m.write("/srv/salt/case.sls", c.SLS)
	m.sh("the file's setup", commonSetup)
	m.sh("setup", c.Setup)
	return trial{m, m.snapshot(c.Ignore), m.apply(c.Ignore, "case", "test=True"), m.apply(c.Ignore, "case")}
}

func (c stateCase) run(t *testing.T, commonSetup string) {
	got := c.try(t, "", commonSetup)
	wantUntouched(t, "test mode", got.start, got.dry.files)
	switch {
	case c.Fails != "":
		explains := func(r stateResult) bool { return r.failed() && strings.Contains(fmt.Sprint(r.Comment), c.Fails) }
		if !got.real.any(explains) || got.real.exit == 0 {
			t.Errorf("the run should fail with %q: %s", c.Fails, got.real)
		}
		wantUntouched(t, "the failed run", got.dry.files, got.real.files)
	case c.Unchanged:
		wantIdle(t, "test mode", got.start, got.dry)
		wantIdle(t, "the run", got.dry.files, got.real)
	default:
		got.wantChange(t)
	}
	c.wantChanges(t, got.real)
	got.sh("check", c.Check)
	if c.Fails == "" && !c.Unchanged && !c.Repeats && !t.Failed() {
		checked := got.snapshot(c.Ignore)
		wantIdle(t, "the second run", checked, got.apply(c.Ignore, "case"))
	}
	if sandbox.SaltBin() != "" && c.Differs == "" {
		got.wantSame(t, c.try(t, sandbox.SaltBin(), commonSetup), []string{"*/.git/*"})
	}
}

func wantUntouched(t *testing.T, what string, before, after snapshot) {
	t.Helper()
	if names := after.changedSince(before); len(names) > 0 {
		t.Errorf("%s touched %q\n%s", what, names, cmp.Diff(before.contents(names), after.contents(names)))
	}
}

func wantIdle(t *testing.T, what string, before snapshot, r stateRun) {
	t.Helper()
	if r.exit != 0 || len(r.states) == 0 || r.any(stateResult.failed) || r.any(stateResult.pending) || r.any(stateResult.changed) {
		t.Errorf("%s should have nothing to do: %s", what, r)
	}
	wantUntouched(t, what, before, r.files)
}

func (got trial) wantChange(t *testing.T) {
	t.Helper()
	if got.dry.any(stateResult.failed) || !got.dry.any(stateResult.pending) {
		t.Errorf("test mode should report a pending change: %s", got.dry)
	}
	if r := got.real; r.exit != 0 || r.any(stateResult.failed) || r.any(stateResult.pending) || !r.any(stateResult.changed) {
		t.Fatalf("the run should succeed with changes: %s", r)
	}
}

func (c stateCase) wantChanges(t *testing.T, r stateRun) {
	t.Helper()
	for id, written := range c.Changes {
		text, err := json.Marshal(written)
		must(t, err)
		var want any
		must(t, decodeJSON(text, &want))
		dropVolatile(want)
		var diffs []string // An id may have several states, of which one must fit.
		for _, state := range r.states {
			if state.ID == id || state.Name == id {
				diffs = append(diffs, cmp.Diff(want, state.Changes))
			}
		}
		if !slices.Contains(diffs, "") {
			t.Errorf("changes of the %d states called %q (-want +got):\n%s", len(diffs), id, strings.Join(diffs, "\n"))
		}
	}
}

// wantSame compares results, changes and files with Salt's. Comments that differ are only logged.
func (got trial) wantSame(t *testing.T, salt trial, unlike []string) {
	t.Helper()
	for what, runs := range map[string][2]stateRun{"test mode": {salt.dry, got.dry}, "the run": {salt.real, got.real}} {
		if diff := cmp.Diff(runs[0].states, runs[1].states, cmpopts.IgnoreFields(stateResult{}, "Comment", "Name", "ID", "Turn")); diff != "" {
			t.Errorf("%s (-Salt +Brine):\n%s", what, diff)
		}
		for key, state := range runs[1].states {
			if theirs := runs[0].states[key].Comment; !cmp.Equal(theirs, state.Comment) {
				t.Logf("the comment of %s in %s:\nSalt:  %v\nBrine: %v", key, what, theirs, state.Comment)
			}
		}
	}
	got.wantSameFiles(t, salt, unlike)
}

// wantSameFiles compares what either changed, but for paths that match a glob of unlike.
func (got trial) wantSameFiles(t *testing.T, salt trial, unlike []string) {
	t.Helper()
	names := slices.Concat(salt.real.files.changedSince(salt.start), got.real.files.changedSince(got.start))
	names = slices.DeleteFunc(names, func(name string) bool { return matchesAny(unlike, name) })
	if diff := cmp.Diff(salt.real.files.contents(names), got.real.files.contents(names)); diff != "" {
		t.Errorf("the files left (-Salt +Brine):\n%s", diff)
	}
}
