package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func restored(t *testing.T, s *Store) *Store {
	t.Helper()
	streams := map[string]*bytes.Buffer{}
	manifest, err := s.Backup(t.Context(), func(name string) (io.Writer, error) {
		streams[name] = &bytes.Buffer{}
		return streams[name], nil
	})
	check(t, err)
	dir := filepath.Join(t.TempDir(), "store")
	check(t, Restore(dir, manifest, func(name string) (io.Reader, error) { return streams[name], nil }, quiet))
	return open(t, dir)
}

func openWithEvents(t *testing.T, dir string) (*Store, *EventLog) {
	t.Helper()
	s := open(t, dir)
	events, err := s.OpenEvents(0, 0)
	check(t, err)
	return s, events
}

func TestABackupHasEveryKeyThoughAllAreBeingRewritten(t *testing.T) {
	t.Parallel()
	s, _ := openWithEvents(t, t.TempDir())
	want := map[string]string{}
	rewrite := func() {
		var last Pending
		for id := range want {
			last = putKey(s, id, "key")
		}
		if err := last.Wait(); err != nil {
			t.Error(err)
		}
	}
	for n := range maxPage + 100 { // so that it takes several reads
		want[strconv.Itoa(n)] = "key"
	}
	rewrite()
	check(t, putKey(s, "deleted", "key").Wait())
	check(t, s.Keys.Delete("deleted").Wait())
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for n := 0; n < 3 && ctx.Err() == nil; n++ {
			rewrite()
		}
	})
	defer writing.Wait()
	defer stop()
	wantKeys(t, restored(t, s), want)
}

func TestARestoreKeepsPositionsAndTimesAndDropsTokens(t *testing.T) {
	t.Parallel()
	s, events := openWithEvents(t, t.TempDir())
	large := noise(1, 3<<20)
	check(t, s.Jobs.Record(&wire.JobRecord{Jid: "1"}))
	check(t, appendOutcome(s, "1", "a", large).Wait())
	check(t, events.Append([]byte("first")))
	check(t, s.Tokens().Put("hash", &wire.KeyRecord{Public: []byte("any")}).Wait())
	before := s.Jobs.Tail("1")
	_, err := before.Next()
	check(t, err)

	s = restored(t, s)
	after := s.Jobs.Tail("1")
	if outcomes, err := after.Next(); err != nil || len(outcomes) != 1 || !bytes.Equal(outcomes[0].GetResult().GetValue(), large) {
		t.Errorf("got %d outcomes and %v, want the large one", len(outcomes), err)
	}
	if after.Position != before.Position || !after.Time.Equal(before.Time) {
		t.Errorf("the job ends at %d, %v; want %d, %v", after.Position, after.Time, before.Position, before.Time)
	}
	if tokens, err := Load[wire.KeyRecord](s.Tokens()); err != nil || len(tokens) > 0 {
		t.Errorf("got tokens %v, %v", tokens, err)
	}
	events, err = s.OpenEvents(0, 0)
	check(t, err)
	check(t, events.Append([]byte("second")))
	if page, err := events.Read(t.Context(), 1); err != nil || len(page) != 2 || string(page[0].Payload) != "first" || page[1].Sequence != 2 {
		t.Errorf("got events %v, %v", page, err)
	}
}

func TestALaterFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, formatFile), []byte("2\n"), 0o600))
	_, err := Open(dir, Retention{}, quiet)
	wantError(t, err, `it has format "2"`)
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("got %v, %v; want only the file", entries, err)
	}
	wantError(t, Restore(t.TempDir(), Manifest{Format: "2"}, nil, quiet), `it has format "2"`)
}

func TestDamageToJobsIsNeverSilent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	jids := []string{"1", "2", "3"}
	for _, jid := range jids {
		check(t, s.Jobs.Record(&wire.JobRecord{Jid: jid}))
		check(t, appendOutcome(s, jid, "a", []byte("value "+jid)).Wait())
	}
	s.Close()
	killed := copyOf(t, open(t, copyOf(t, dir)).dir)
	for name, damage := range damages("value 2", "value 3") {
		for ending, source := range map[string]string{"stopped": dir, "killed": killed} {
			t.Run(name+", "+ending, func(t *testing.T) {
				image := copyOf(t, source)
				check(t, damage(filepath.Join(image, strings.Replace(keysStream, tablesStream, jobsStream, 1))))
				s, err := Open(image, Retention{}, quiet)
				if err != nil {
					wantError(t, err, "it is damaged")
					check(t, os.Remove(filepath.Join(image, "history.witness")))
					check(t, open(t, image).Jobs.Record(&wire.JobRecord{Jid: "4"}))
					return
				}
				wantError(t, s.Verify(t.Context()), "is damaged")
				s.Close()
				wantError(t, open(t, image).Verify(t.Context()), "is damaged") // A restart does not forget it.
			})
		}
	}
}

func TestWhatIsRemovedOnPurposeIsNoDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, err := Open(dir, Retention{Jobs: Limit{Age: time.Hour}}, quiet)
	check(t, err)
	defer s.Close()
	for _, jid := range []string{"1", "2", "3", "4"} {
		check(t, s.Jobs.Record(&wire.JobRecord{Jid: jid}))
		check(t, putKey(s, "a", jid).Wait())
	}
	s.witnessHistory()
	if removed, err := s.Jobs.Sweep(time.Now().Add(2*time.Hour), 4, func(jid string) bool { return jid == "2" }); err != nil || removed != 3 {
		t.Fatalf("removed %d jobs, %v", removed, err)
	}
	var logged bytes.Buffer
	killed, err := Open(copyOf(t, dir), Retention{}, slog.New(slog.NewTextHandler(&logged, nil)))
	check(t, err)
	err = errors.Join(s.Verify(t.Context()), killed.Verify(t.Context()))
	if killed.Close(); err != nil || strings.Contains(logged.String(), "damaged") {
		t.Errorf("got %v, and the log:\n%s", err, &logged)
	}
}
