package rollout

import (
	"log/slog"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A member is a cluster's, and calls asked whenever it is asked for its run.
type member struct {
	Fleet
	asked func()
}

func (m member) Runs() (string, []string) {
	m.asked()
	return "own", nil
}

func TestARolloutThatIsTakenUpBeforeItIsRecordedIsNotDropped(t *testing.T) {
	t.Parallel()
	const jid = "20270101000000000000"
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(t.TempDir(), store.Retention{}, log)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	recordLate := func() {
		if err := db.Jobs.Record(&wire.JobRecord{Jid: jid, Rollout: &wire.Rollout{}}); err != nil {
			t.Error(err)
		}
	}
	s := NewSet(t.Context(), member{asked: recordLate}, jobs.NewTracker(db.Jobs, roster.New(db, true), log), db, log)
	if record, err := s.awaitRecord(t.Context(), jid); record.GetJid() != jid {
		t.Errorf("got %v and %v, want the record that came late", record, err)
	}
}
