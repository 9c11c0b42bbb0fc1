package store

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func openKeeping(t *testing.T, keep Retention) *Store {
	t.Helper()
	s, err := Open(t.TempDir(), keep, quiet)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func recordJobs(t *testing.T, s *Store, jids ...string) {
	t.Helper()
	for _, jid := range jids {
		check(t, s.Jobs.Record(&wire.JobRecord{Jid: jid}))
	}
}

func lastPosition(t *testing.T, s *Store) (last uint64) {
	t.Helper()
	check(t, s.Jobs.Changes(0, func(change JobChange) bool { last = change.Position; return true }))
	return last
}

// sweepTo sweeps, and checks which jobs are left and that nothing is left of any other.
func sweepTo(t *testing.T, s *Store, now time.Time, spared string, want ...string) {
	t.Helper()
	_, err := s.Jobs.Sweep(now, lastPosition(t, s), func(jid string) bool { return jid == spared })
	check(t, err)
	if got := jids(t, s); !slices.Equal(got, want) {
		t.Fatalf("the jobs left are %v, want %v", got, want)
	}
	check(t, s.Jobs.Changes(0, func(change JobChange) bool {
		if !slices.Contains(want, change.JID) {
			t.Errorf("a part of job %s is left", change.JID)
		}
		return true
	}))
}

func TestAJobAgesFromItsLastOutcomeAndKeysDoNot(t *testing.T) {
	t.Parallel()
	s := openKeeping(t, Retention{Jobs: Limit{Age: time.Hour}})
	check(t, putKey(s, "a", "key").Wait())
	recordJobs(t, s, "old", "out", "slow", "quick")
	check(t, appendOutcome(s, "old", "a", nil).Wait())
	check(t, appendOutcome(s, "quick", "a", nil).Wait())
	cutoff := time.Now()
	check(t, appendOutcome(s, "slow", "a", nil).Wait())
	recordJobs(t, s, "new")

	sweepTo(t, s, time.Now(), "", "old", "out", "slow", "quick", "new")
	sweepTo(t, s, cutoff.Add(time.Hour), "out", "out", "slow", "new")
	sweepTo(t, s, time.Now().Add(time.Hour), "")
	if left := messagesIn(t, s, jobsStream); left > 0 {
		t.Errorf("%d messages are left", left)
	}
	wantKeys(t, s, map[string]string{"a": "key"})
}

func TestAJobStaysUntilItsLastWriteIsAudited(t *testing.T) {
	t.Parallel()
	s := openKeeping(t, Retention{Jobs: Limit{Age: time.Hour}})
	recordJobs(t, s, "late", "done")
	audited := lastPosition(t, s)
	check(t, appendOutcome(s, "late", "a", nil).Wait())
	recordJobs(t, s, "unseen")
	_, err := s.Jobs.Sweep(time.Now().Add(2*time.Hour), audited, func(string) bool { return false })
	if got := jids(t, s); err != nil || !slices.Equal(got, []string{"late", "unseen"}) {
		t.Errorf("the jobs left are %v, with %v", got, err)
	}
}

func TestTheSizeLimitTakesWholeJobsOldestFirst(t *testing.T) {
	t.Parallel()
	s := openKeeping(t, Retention{Jobs: Limit{Bytes: 8 << 20}})
	all, value := []string{"out", "1", "2", "3", "4"}, noise(1, chunkSize+100)
	recordJobs(t, s, all...)
	for _, id := range []string{"a", "b"} { // Each job's messages lie among the others'.
		for _, jid := range all {
			check(t, appendOutcome(s, jid, id, value).Wait())
		}
	}
	select {
	case <-s.Jobs.Overflow():
	default:
		t.Error("the log did not say that it is full")
	}
	sweepTo(t, s, time.Now(), "out", "out", "3", "4")
	for _, jid := range jids(t, s) {
		_, outcomes, err := s.Jobs.Read(jid)
		if err != nil || len(outcomes) != 2 || !bytes.Equal(outcomes[1].GetResult().GetValue(), value) {
			t.Errorf("job %s has %d outcomes, and %v", jid, len(outcomes), err)
		}
	}
	if large, _, err := s.Jobs.Due(time.Now()); large || err != nil {
		t.Errorf("the log is still too large: %v", err)
	}
}

func TestAReturnPastTheCeilingKeepsOnlyItsRetcode(t *testing.T) {
	t.Parallel()
	s := openKeeping(t, Retention{Jobs: Limit{Bytes: 100_000}})
	recordJobs(t, s, "1")
	outcome := &wire.Outcome{Kind: wire.Outcome_RETURNED, Result: &wire.Result{Value: noise(1, 150_000), Retcode: 3}}
	for range 2 {
		check(t, s.Jobs.Store("1", []*wire.Outcome{outcome}))
	}
	_, stored, err := s.Jobs.Read("1")
	check(t, err)
	second := stored[1].GetResult().Decode()
	if text, _ := second.Value.(string); !proto.Equal(stored[0], outcome) || second.Retcode != 3 || !strings.Contains(text, "keep_jobs_megabytes") {
		t.Errorf("the second is stored as %.100v, or the first has changed", second.Value)
	}
}

func TestPagesMissNoJobWhereverARecordIsCut(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	recordJobs(t, s, "first")
	// It fills two messages exactly, and the first stretch that is read starts within it.
	large := &wire.JobRecord{Jid: "large", User: strings.Repeat("x", 2*chunkSize)}
	large.User = large.User[proto.Size(large)-2*chunkSize:]
	check(t, s.Jobs.Record(large))
	var writes sync.WaitGroup
	for i := range minStretch - 1 {
		writes.Go(func() { recordJobs(t, s, strconv.Itoa(i)) })
	}
	writes.Wait()

	all := jids(t, s)
	if len(all) != minStretch+1 || all[0] != "first" || all[1] != "large" {
		t.Fatalf("%d jobs, from %v", len(all), all[:2])
	}
	var page []string
	check(t, s.Jobs.Latest(all[3], func(job StoredJob) bool { page = append(page, job.GetJid()); return len(page) < 2 }))
	if !slices.Equal(page, []string{all[2], "large"}) {
		t.Errorf("the page is %v", page)
	}
	var recorded []string
	check(t, s.Jobs.Changes(0, func(change JobChange) bool { recorded = append(recorded, change.Job.GetJid()); return true }))
	if !slices.Equal(recorded, all) {
		t.Errorf("the changes are %v", recorded)
	}
}

func TestTheAuditRecordDropsWholeBatchesAtItsLimit(t *testing.T) {
	t.Parallel()
	s := openKeeping(t, Retention{Audit: Limit{Bytes: 1 << 20}})
	for i := range 5 {
		check(t, s.Audit.Add([]*wire.AuditEntry{{Jid: strconv.Itoa(i), Calls: []*wire.Call{{Positional: noise(byte(i), 400_000)}}}}))
	}
	var left []string
	check(t, s.Audit.Read(0, endOfLog, func(_ uint64, entries []*wire.AuditEntry) bool { left = append(left, entries[0].GetJid()); return true }))
	if !slices.Equal(left, []string{"3", "4"}) {
		t.Errorf("entries %v are left", left)
	}
}
