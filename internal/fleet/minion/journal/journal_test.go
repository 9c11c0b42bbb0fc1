package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/disktest"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const never = 1 << 60

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *Journal {
	t.Helper()
	j, err := Open(path)
	check(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func begin(t testing.TB, j *Journal, master, jid string) bool {
	t.Helper()
	isNew, err := j.Begin(master, jid, never, 0)
	check(t, err)
	return isNew
}

func returnOf(jid string, size int) *wire.Return {
	return &wire.Return{Jid: jid, Result: &wire.Result{Value: bytes.Repeat([]byte{'x'}, size)}}
}

func complete(t testing.TB, j *Journal, jid string, size int) {
	t.Helper()
	begin(t, j, "m", jid)
	check(t, j.Finish("m", returnOf(jid, size)))
	check(t, j.Stored("m", jid))
}

func TestARestartKeepsEachJobAtItsStep(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	begin(t, j, "m", "running")
	check(t, j.Stored("m", "running")) // An acknowledgement that comes too soon changes nothing,
	check(t, j.Stored("m", "unheard")) // nor does one for no job.
	begin(t, j, "m", "held")
	check(t, j.Finish("m", returnOf("held", 5)))
	complete(t, j, "stored", 5)
	if running, held := j.Held("m"); !slices.Equal(running, []string{"running"}) || len(held) != 1 {
		t.Errorf("running %v, held %v", running, held)
	}

	j = open(t, path)
	for _, jid := range []string{"running", "held", "stored"} {
		if begin(t, j, "m", jid) {
			t.Errorf("%s would run again", jid)
		}
	}
	running, held := j.Held("m")
	if len(running) > 0 || len(held) != 2 || j.Return("m", "running").GetUnfinished() != interrupted || len(j.Return("m", "held").GetResult().GetValue()) != 5 {
		t.Errorf("after the restart: running %v, held %v", running, held)
	}
	if _, held := j.Held("other"); len(held) > 0 || !begin(t, j, "other", "held") {
		t.Error("one master's jobs are mixed with another's")
	}
}

func TestOnlyOneOfRacingDeliveriesIsNew(t *testing.T) {
	j := open(t, filepath.Join(t.TempDir(), "journal"))
	var runs atomic.Int32
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if isNew, _ := j.Begin("m", "1", never, 0); isNew {
				runs.Add(1)
			}
		})
	}
	if all.Wait(); runs.Load() != 1 {
		t.Errorf("it would run %d times", runs.Load())
	}
}

func TestATornTailCostsOnlyItsOwnEntry(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	begin(t, j, "m", "1")
	whole := int(j.file.size)
	check(t, j.Finish("m", returnOf("1", 4)))
	content, err := os.ReadFile(path)
	check(t, err)
	for cut := whole; cut < int(j.file.size); cut++ {
		for _, padding := range []int{0, 64} { // A power cut can leave zeros where data was to go.
			check(t, os.WriteFile(path, append(slices.Clone(content[:cut]), make([]byte, padding)...), 0o600))
			begin(t, open(t, path), "m", "2")
			j := open(t, path)
			if j.Return("m", "1").GetUnfinished() != interrupted || begin(t, j, "m", "2") {
				t.Fatalf("cut at %d, with %d zeros: entries = %v", cut, padding, j.entries)
			}
		}
	}
}

func TestCompactionBoundsTheFileAndForgetsNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	begin(t, j, "m", "running")
	begin(t, j, "m", "held")
	check(t, j.Finish("m", returnOf("held", 5)))
	for i := range 41 {
		complete(t, j, strconv.Itoa(i), slack/4)
	}
	info, err := os.Stat(path)
	check(t, err)
	if info.Size() > 2*slack || info.Mode().Perm() != 0o600 {
		t.Errorf("the file has %d bytes and mode %v", info.Size(), info.Mode())
	}
	j = open(t, path)
	if _, held := j.Held("m"); len(held) != 2 || len(j.entries) != 43 {
		t.Errorf("%d entries, of which %d are held; want 43 and 2", len(j.entries), len(held))
	}
}

func TestPruningForgetsOnlyWhatIsStoredAndExpired(t *testing.T) {
	j := InMemory()
	add := func(master, jid string, expires, now int64, stored bool) {
		_, err := j.Begin(master, jid, expires, now)
		check(t, errors.Join(err, j.Finish(master, returnOf(jid, 1))))
		if stored {
			check(t, j.Stored(master, jid))
		}
	}
	add("m", "unstored", 1, 0, false)
	add("m", "unexpired", never, 0, true)
	add("other", "on another clock", 1, 0, true)
	for now := range int64(1000) {
		add("m", strconv.Itoa(int(now)), now+5, now, true)
	}
	if len(j.entries) > 50 {
		t.Errorf("%d entries are kept", len(j.entries))
	}
	if begin(t, j, "m", "unstored") || begin(t, j, "m", "unexpired") || begin(t, j, "other", "on another clock") {
		t.Error("a job that could still be delivered, or is still held, was forgotten")
	}
}

func TestAFullDiskStillTakesTheJobThatFreesIt(t *testing.T) {
	disk := disktest.New(t, 4)
	path := filepath.Join(disk.Dir, "journal")
	j := open(t, path)
	disk.Fill()
	complete(t, j, "small", 100)
	begin(t, j, "m", "large")
	if err := j.Finish("m", returnOf("large", 2*reserve)); !errors.Is(err, syscall.ENOSPC) || j.Return("m", "large") == nil {
		t.Errorf("got %v, want a full disk and the return held in memory", err)
	}
	complete(t, j, "after", 100)

	j = open(t, path)
	if begin(t, j, "m", "small") || begin(t, j, "m", "large") || begin(t, j, "m", "after") || !begin(t, j, "m", "new") {
		t.Errorf("entries = %v", j.entries)
	}
}

func TestAJobThatCannotBeRecordedMayNotRun(t *testing.T) {
	j := open(t, filepath.Join(t.TempDir(), "journal"))
	check(t, j.Close())
	if isNew, err := j.Begin("m", "1", never, 0); isNew || err == nil {
		t.Errorf("Begin = %v, %v", isNew, err)
	}
}

func FuzzOpen(f *testing.F) {
	entry, err := encode(nil, &wire.JournalEntry{Master: "m", Jid: "1", Return: returnOf("1", 3)})
	check(f, err)
	f.Add(entry)
	f.Add(append(slices.Clone(entry), entry[:11]...))
	f.Add([]byte("\xff\xff\xff\xff\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, content []byte) {
		path := filepath.Join(t.TempDir(), "journal")
		check(t, os.WriteFile(path, content, 0o600))
		begin(t, open(t, path), "m", "next")
		if begin(t, open(t, path), "m", "next") {
			t.Error("an entry that followed the damage was lost")
		}
	})
}

func TestAStoredReturnLeavesTheDisk(t *testing.T) {
	wait := func(*testing.T, *Journal, string) {}
	stop := func(t *testing.T, j *Journal, _ string) { check(t, j.Close()) }
	crash := func(t *testing.T, j *Journal, path string) {
		j.erasure.Stop()
		open(t, path)
	}
	for _, then := range []func(*testing.T, *Journal, string){wait, stop, crash} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "journal")
			j := open(t, path)
			complete(t, j, "stored", 20)
			begin(t, j, "m", "held")
			check(t, j.Finish("m", returnOf("held", 10)))
			then(t, j, path)
			time.Sleep(eraseWithin)
			synctest.Wait()
			content, err := os.ReadFile(path)
			check(t, err)
			if bytes.Contains(content, bytes.Repeat([]byte{'x'}, 20)) {
				t.Error("the stored return is still in the file")
			}
			if j = open(t, path); begin(t, j, "m", "stored") || j.Return("m", "held") == nil {
				t.Error("the journal forgot a job or a held return")
			}
		})
	}
}
