package store

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, Retention{}, quiet)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func putKey(s *Store, id, public string) Pending {
	return s.Keys.Put(id, &wire.KeyRecord{Public: []byte(public)})
}

func wantKeys(t *testing.T, s *Store, want map[string]string) {
	t.Helper()
	records, err := Load[wire.KeyRecord](s.Keys)
	check(t, err)
	got := map[string]string{}
	for id, record := range records {
		got[id] = string(record.GetPublic())
	}
	if !maps.Equal(got, want) {
		t.Fatalf("keys = %v, want %v", got, want)
	}
}

func appendOutcome(s *Store, jid, id string, value []byte) Pending {
	p := Pending{make(chan error, 1)}
	s.Jobs.Append(jid, &wire.Outcome{Id: id, Result: &wire.Result{Value: value}}, func(err error) { p.result <- err })
	return p
}

func noise(seed byte, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

// A suiteTest writes to s. afterwards closes that, and returns what is left: the same store opened
// again, or another replica.
type suiteTest func(t *testing.T, s *Store, afterwards func() *Store)

func TestOneReplicaAndThree(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]suiteTest{
		"a table keeps the last write of each id":   keepsTheLastWrite,
		"large values come back whole and in order": returnsLargeValues,
		"concurrent outcomes are each stored once":  storesOutcomesOnce,
	} {
		t.Run(name+", one", func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			s := open(t, dir)
			test(t, s, func() *Store {
				s.Close()
				return open(t, dir)
			})
		})
		t.Run(name+", three", func(t *testing.T) {
			t.Parallel()
			replicas := OpenThree(t, func(int, *Store) func(Change) { return func(Change) {} })
			test(t, replicas[0], func() *Store {
				replicas[0].Close()
				check(t, replicas[1].Sync(t.Context()))
				return replicas[1]
			})
		})
	}
}

func keepsTheLastWrite(t *testing.T, s *Store, afterwards func() *Store) {
	random := rand.New(rand.NewPCG(1, 2))
	ids := []string{"a", "a.b", "a.*", "*", ">", "with space", "ünï", strings.Repeat("x", 255)}
	for i := range 1200 { // more subjects than one batch holds
		ids = append(ids, strconv.Itoa(i))
	}
	want := map[string]string{}
	var writes []Pending
	for i := range 2500 {
		id := ids[i%len(ids)]
		if i >= len(ids) {
			id = ids[random.IntN(30)]
		}
		if i >= len(ids) && random.IntN(4) == 0 {
			delete(want, id)
			writes = append(writes, s.Keys.Delete(id))
		} else {
			want[id] = strconv.Itoa(i)
			writes = append(writes, putKey(s, id, want[id]))
		}
	}
	after := afterwards() // Closing finishes what is queued.
	for _, write := range writes {
		check(t, write.Wait())
	}
	wantError(t, putKey(s, "late", "key").Wait(), "closed")
	wantKeys(t, after, want)
}

func TestTableRefusesRecordsThatWouldNotReadBack(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	largest := strings.Repeat("x", wire.MaxGrains)
	check(t, putKey(s, "a", largest).Wait())
	wantError(t, putKey(s, "a", "").Wait(), "0 bytes")
	wantError(t, putKey(s, "a", strings.Repeat("x", maxPayload)).Wait(), "cannot store")
	wantKeys(t, s, map[string]string{"a": largest})
}

func returnsLargeValues(t *testing.T, s *Store, afterwards func() *Store) {
	arguments := noise(9, 3<<20)
	check(t, s.Jobs.Record(&wire.JobRecord{Jid: "1", Calls: []*wire.Call{{Positional: arguments}}}))
	check(t, s.Jobs.Record(&wire.JobRecord{Jid: "2"}))
	var values [][]byte
	var writes []Pending
	for i, size := range []int{1, chunkSize, 17 << 20, 10, chunkSize - 20, 2 << 20, 3} {
		values = append(values, noise(byte(i), size))
		writes = append(writes, appendOutcome(s, "1", strconv.Itoa(i), values[i]), appendOutcome(s, "2", "other", nil))
	}
	for _, write := range writes {
		check(t, write.Wait())
	}

	s = afterwards()
	job, outcomes, err := s.Jobs.Read("1")
	check(t, err)
	if !bytes.Equal(job.GetCalls()[0].GetPositional(), arguments) {
		t.Error("the job's arguments changed")
	}
	if !slices.EqualFunc(outcomes, values, func(o *wire.Outcome, v []byte) bool { return bytes.Equal(o.GetResult().GetValue(), v) }) {
		t.Error("the outcomes changed")
	}
	if tailed, err := s.Jobs.Tail("1").Next(); err != nil || len(tailed) != len(values) {
		t.Errorf("the tail has %d outcomes and %v, want %d", len(tailed), err, len(values))
	}
	if got := jids(t, s); !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("jobs = %v", got)
	}
	if job, _, err := s.Jobs.Read("3"); job != nil || err != nil {
		t.Errorf("a job that was never stored reads as %v, %v", job, err)
	}
}

func jids(t *testing.T, s *Store) (all []string) {
	t.Helper()
	check(t, s.Jobs.Latest("", func(job StoredJob) bool { all = append(all, job.GetJid()); return true }))
	slices.Reverse(all)
	return all
}

func storesOutcomesOnce(t *testing.T, s *Store, afterwards func() *Store) {
	check(t, s.Jobs.Record(&wire.JobRecord{Jid: "1"}))
	var want, got []string
	var all sync.WaitGroup
	for i := range 500 {
		id := fmt.Sprintf("%03d", i)
		want = append(want, id)
		all.Go(func() {
			s.Jobs.WaitForRoom()
			if err := appendOutcome(s, "1", id, nil).Wait(); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	_, outcomes, err := afterwards().Jobs.Read("1")
	check(t, err)
	for _, outcome := range outcomes {
		got = append(got, outcome.GetId())
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("outcomes = %v", got)
	}
}

func messagesIn(t *testing.T, s *Store, name string) uint64 {
	t.Helper()
	stream, err := s.js.Stream(t.Context(), name)
	check(t, err)
	return stream.CachedInfo().State.Msgs
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	stream, err := s.js.Stream(t.Context(), "JOBS")
	check(t, err)
	config := stream.CachedInfo().Config
	config.Metadata[formatKey] = "2"
	_, err = s.js.UpdateStream(t.Context(), config)
	check(t, err)
	s.Close()
	for range 2 { // The first refusal must not have rewritten it.
		_, err = Open(dir, Retention{}, quiet)
		wantError(t, err, `JOBS: it has format "2", and Brine `)
	}
}

// It is not parallel, since the umask is the whole process's.
func TestFilesAreOwnerOnlyWhateverTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	dir := filepath.Join(t.TempDir(), "store")
	s := open(t, dir)
	check(t, putKey(s, "a", "key").Wait())
	check(t, appendOutcome(s, "1", "a", noise(1, 2<<20)).Wait())
	s.Close()
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}
