package beacon

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// poke writes path until that is reported, which shows that it is watched, and returns the event.
func (r *rig) poke(path string) string {
	r.t.Helper()
	for end := time.Now().Add(time.Minute); time.Now().Before(end); {
		must(r.t, os.WriteFile(path, []byte("x"), 0o600))
		for quiet := false; !quiet; {
			select {
			case event := <-r.events:
				if strings.Contains(event, "unseen") {
					r.t.Errorf("got %s", event)
				} else if strings.Contains(event, "'"+path+"'") && !strings.Contains(event, "IGNORED") {
					return event
				}
			case <-time.After(20 * time.Millisecond):
				quiet = true
			}
		}
	}
	r.t.Fatalf("no event for %s", path)
	return ""
}

func TestInotifyFollowsATreeAsItGrowsAndMoves(t *testing.T) {
	r, dir, outside := newRig(t), t.TempDir(), t.TempDir()
	must(t, os.MkdirAll(dir+"/old/deep", 0o700))
	must(t, os.Symlink(outside, dir+"/link"))
	r.set("inotify: [files: {" + dir + ": {mask: [close_write], recurse: True, auto_add: True, exclude: ['*.swp', {'~$': {regex: True}}]}}]")
	want := "inotify/" + dir + "/old/deep {'path': '" + dir + "/old/deep/a', 'change': 'IN_CLOSE_WRITE', 'id': 'm'}"
	if got := r.poke(dir + "/old/deep/a"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	must(t, os.MkdirAll(dir+"/new/deep", 0o700))
	r.poke(dir + "/new/deep/b")
	must(t, os.Rename(dir+"/old", dir+"/moved"))
	must(t, os.Rename(dir+"/new", outside+"/new"))
	r.poke(dir + "/moved/deep/c")
	for _, path := range []string{dir + "/unseen.swp", dir + "/unseen~", outside + "/unseen", outside + "/new/deep/unseen"} {
		must(t, os.WriteFile(path, nil, 0o600))
	}
	r.poke(dir + "/last")
}

func TestInotifyWatchesAFileThatComesLateOrIsReplaced(t *testing.T) {
	r, file := newRig(t), filepath.Join(t.TempDir(), "file")
	r.set("inotify: [files: {" + file + ": {mask: [modify]}}, coalesce: True, interval: 0.1]")
	r.poke(file)
	must(t, os.WriteFile(file+".new", nil, 0o600))
	must(t, os.Rename(file+".new", file))
	for event := ""; !strings.Contains(event, "IN_IGNORED"); {
		event = <-r.events
	}
	r.poke(file)
}

func TestInotifyDropsWhatAStateRunChanges(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.set("inotify: [files: {" + dir + ": {mask: [create]}}, disable_during_state_run: True]")
	for watched := false; !watched; {
		must(t, os.Mkdir(filepath.Join(dir, rand.Text()), 0o700))
		select {
		case <-r.events:
			watched = true
		case <-time.After(20 * time.Millisecond):
		}
	}
	r.poke(dir + "/before") // Nothing comes after its event.
	<-r.asked
	r.inStates.Store(true)
	must(t, os.WriteFile(dir+"/unseen", nil, 0o600))
	<-r.asked
	r.inStates.Store(false)
	r.poke(dir + "/after")
}
