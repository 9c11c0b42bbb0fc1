package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A masterless is Brine, or real Salt, with no master in a throwaway root.
type masterless struct {
	*throwaway
	saltCall string
}

// newMasterless sets up the salt-call in saltBin or, if that is empty, Brine's.
func newMasterless(t *testing.T, lower, saltBin string, settings map[string]any, shown ...string) masterless {
	t.Helper()
	saltBin = cmp.Or(saltBin, plainBin)
	// The folder above has what the programs link to, and may be on a file system that the view lacks.
	installation := filepath.Dir(filepath.Clean(saltBin))
	if installation != "/" && !strings.HasPrefix(installation, "/usr") {
		shown = append(shown, installation+":"+installation)
	}
	m := masterless{newThrowaway(t, lower, shown...), filepath.Join(saltBin, "salt-call")}
	m.path = strings.Replace(m.path, ":", ":"+saltBin+":", 1) // After the stubs, and before any Salt that is installed.
	m.sh("clearing the root", `rm -rf /etc/salt /srv/salt /srv/pillar /var/cache/salt /etc/resolv.conf
		mkdir -p /srv/salt /srv/pillar /etc/salt/minion.d
		echo nameserver 127.0.0.1 >/etc/resolv.conf`)
	config := map[string]any{"id": "minion", "file_client": "local", "fileserver_list_cache_time": 0}
	maps.Copy(config, settings)
	text, err := json.Marshal(config)
	must(t, err)
	m.write("/etc/salt/minion", string(text))
	return m
}

// call runs a function and returns its value, and all that it printed.
func (m masterless) call(args ...string) (json.RawMessage, transcript) {
	m.t.Helper()
	got := m.run("", append([]string{m.saltCall, "--local", "--retcode-passthrough", "--out=json"}, args...)...)
	var reply struct{ Local json.RawMessage }
	if err := decodeJSON([]byte(got.stdout), &reply); err != nil {
		m.t.Fatalf("%s %q: %v\n%s%s", m.saltCall, args, err, got.stdout, got.stderr)
	}
	return reply.Local, got
}

// A stateResult is what one state reported. Result is nil for pending.
type stateResult struct {
	ID      string `json:"__id__"`
	Turn    int    `json:"__run_num__"`
	Name    any
	Result  *bool
	Changes any
	Comment any
}

func (r stateResult) failed() bool  { return r.Result != nil && !*r.Result }
func (r stateResult) pending() bool { return r.Result == nil }
func (r stateResult) changed() bool {
	changes, isMap := r.Changes.(map[string]any)
	return len(changes) > 0 || (!isMap && r.Changes != nil)
}

// A stateRun is one state.apply, with the files that it left.
type stateRun struct {
	transcript
	states map[string]stateResult
	files  snapshot
}

func (r stateRun) any(holds func(stateResult) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.states)), holds)
}

func (r stateRun) String() string {
	return fmt.Sprintf("exit status %d\n%s%s", r.exit, r.stdout, r.stderr)
}

// apply runs state.apply. A tree that does not compile counts as one state that failed.
func (m masterless) apply(ignored []string, args ...string) stateRun {
	m.t.Helper()
	value, got := m.call(append([]string{"state.apply"}, args...)...)
	r := stateRun{transcript: got, files: m.snapshot(ignored)}
	if decodeJSON(value, &r.states) != nil {
		var complaint any
		must(m.t, decodeJSON(value, &complaint))
		r.states = map[string]stateResult{"": {Result: new(false), Comment: complaint}}
	}
	for _, state := range r.states {
		dropVolatile(state.Changes)
	}
	return r
}

// dropVolatile removes the pids and times, which differ from run to run.
func dropVolatile(changes any) {
	if changes, isMap := changes.(map[string]any); isMap {
		for _, key := range []string{"pid", "atime", "ctime", "mtime", "start_time", "duration"} {
			delete(changes, key)
		}
		for _, value := range changes {
			dropVolatile(value)
		}
	}
}
