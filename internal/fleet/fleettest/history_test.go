package fleettest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// runAndExpire runs so many jobs on every minion, and then cleans up as if two minutes had passed.
func (m *testMaster) runAndExpire(count int, word string, want kinds) {
	const atOnce = 50
	m.t.Helper()
	r, calls := m.resolve(compound("*")), callOf(m.t, "test.echo", word)
	for range count / atOnce {
		watches := make(chan *jobs.Watch)
		for range atOnce {
			go func() {
				watch, _ := m.Start(r, calls, "tester", patience)
				watches <- watch
			}()
		}
		for range atOnce {
			m.want(<-watches, want)
		}
	}
	check(m.t, m.TendHistory(patient(m.t), time.Now().Add(2*time.Minute)))
	check(m.t, m.Jobs.Latest("", func(job store.StoredJob) bool { m.t.Errorf("job %s is left", job.GetJid()); return false }))
}

func (m *testMaster) audited() (all []*wire.AuditEntry) {
	m.t.Helper()
	end, err := m.Audit.End(patient(m.t))
	check(m.t, err)
	check(m.t, m.Audit.Read(0, end, func(_ uint64, entries []*wire.AuditEntry) bool { all = append(all, entries...); return true }))
	return all
}

func TestRetentionLeavesDiskUseAndFileCountLevel(t *testing.T) {
	// F28. Each round writes 4 MB.
	t.Parallel()
	m := startMaster(t, "keep_jobs_seconds: 60")
	m.join("a", "web")
	use := func() (files, bytes int64) {
		check(t, filepath.Walk(m.dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil { // One that has just gone takes nothing.
				files, bytes = files+1, bytes+info.Size()
			}
			return nil
		}))
		return files, bytes
	}
	before, _ := use()
	for range 2 {
		m.runAndExpire(150, strings.Repeat("x", 14_000), kinds{"a": returned})
		eventually(t, "little but the audit record and events is left", func() bool { // JetStream deletes files in the background.
			files, bytes := use()
			return files < before+10 && bytes < 2<<20
		})
	}
	counts := map[string]int{}
	for _, entry := range m.audited() {
		counts[entry.GetKind()]++
	}
	if counts[audit.Job] != 300 || counts[audit.Outcomes] != 300 {
		t.Errorf("the audit record has %v, want each job and its outcomes once", counts)
	}
}

func TestJobsForAbsentMinionsLeaveMemoryLevel(t *testing.T) {
	// F29. It is not parallel, since the heap is the whole process's.
	m := startMaster(t, "keep_jobs_seconds: 60")
	m.join("a", "web")
	want := kinds{"a": returned}
	for i := range 200 {
		id := fmt.Sprint("absent", i)
		key := sha256.Sum256([]byte(id))
		_, err := m.Keys.Offer(id, key[:], wire.KeyState_KEY_ACCEPTED)
		check(t, err)
		want[id] = wire.Outcome_NOT_CONNECTED
	}
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // What was in a pool outlasts one.
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	m.runAndExpire(50, "ping", want)
	before := heap()
	m.runAndExpire(250, "ping", want)
	eventually(t, "the heap is back within 3 MiB, about half of what those jobs took", func() bool { return heap() < before+3<<20 })
}

func TestALateReturnIsAuditedAfterTheLoss(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "audit_arguments: True")
	a := m.join("a", "web")
	watch := m.run("a", "test.wait", "word")
	a.ran.await(t, "word")
	m.Roster.Get("a").Session.Close(nil)
	m.want(watch, kinds{"a": lost})
	close(a.release)
	m.awaitLookup(watch.JID, kinds{"a": returned})

	entries := m.audited()
	if last := entries[len(entries)-1]; last.GetKind() != audit.Outcomes || last.GetOutcomes()[0] != "succeeded" {
		t.Errorf("the last entry is %v", last)
	}
	if job := entries[1]; job.GetKind() != audit.Job || !strings.Contains(string(job.GetCalls()[0].GetPositional()), "word") {
		t.Errorf("with audit_arguments, the job's entry is %v", job)
	}
}

func TestTheAuditRecordGoesOnAfterTheJobLogIsDeleted(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	key := sha256.Sum256(nil)
	_, err := m.Keys.Offer("a", key[:], wire.KeyState_KEY_ACCEPTED)
	check(t, err)
	runAndCount := func(jobs int) int {
		for range jobs {
			m.want(m.run("a", "test.echo", "word"), kinds{"a": wire.Outcome_NOT_CONNECTED})
		}
		return len(m.audited())
	}
	runAndCount(2)
	m.stop()
	check(t, os.RemoveAll(filepath.Join(m.Config.StateDir, "master/store/jetstream/$G/streams/JOBS")))
	check(t, os.Remove(filepath.Join(m.Config.StateDir, "master/store/history.witness")))
	m.start()
	if entries := runAndCount(1); entries != 6 {
		t.Errorf("%d entries, want two for each of three jobs", entries)
	}
}

func TestAnEntryOfAnySizeIsAudited(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "audit_arguments: True")
	huge := &wire.AuditEntry{Kind: "login", Detail: strings.Repeat("\xff", 2<<20), Calls: callOf(t, "f", strings.Repeat("x", 2<<20))}
	for i := range 40_000 {
		huge.Minions = append(huge.Minions, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i))))
	}
	m.Audit.Add(huge)
	minions := 0
	for _, entry := range m.audited() {
		minions += len(entry.GetMinions())
	}
	if minions != 40_000 {
		t.Errorf("%d minions are entered", minions)
	}
}

func TestWhatARunnerDoesAsTheMasterStopsIsAudited(t *testing.T) {
	t.Parallel()
	m := &testMaster{t: t, dir: t.TempDir()}
	started := make(chan struct{})
	fn.Add(&m.runners, "test.linger", "", func(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
		close(started)
		<-ctx.Done()
		time.Sleep(200 * time.Millisecond) // Nothing shows that Close has begun to wait.
		m.Audit.Add(&wire.AuditEntry{Kind: audit.Key, User: "late"})
		return nil, nil
	})
	m.configure()
	m.start()
	call, err := wire.NewCall("test.linger", fn.Args{})
	check(t, err)
	_, err = m.StartCall(patient(t), master.Runner, call)
	check(t, err)
	receive(t, started)
	m.stop()
	m.start()
	if !slices.ContainsFunc(m.audited(), func(e *wire.AuditEntry) bool { return e.GetUser() == "late" }) {
		t.Error("the entry is lost")
	}
}
