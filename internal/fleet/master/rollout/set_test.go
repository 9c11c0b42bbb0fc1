package rollout

import (
	"context"
	"log/slog"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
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

func (member) Locator() func(string) *roster.Minion {
	return func(string) *roster.Minion { return nil }
}

func (member) Retarget(context.Context, *wire.JobRecord) (*target.Target, error) {
	return target.Parse(target.Spec{Type: "glob", Expr: "*"}, nil)
}

const jid = "20270101000000000000"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSet(t *testing.T, asked func()) *Set {
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(t.TempDir(), store.Retention{}, log)
	check(t, err)
	t.Cleanup(db.Close)
	return NewSet(t.Context(), member{asked: asked}, jobs.NewTracker(db.Jobs, roster.New(db, true), log), db, log)
}

func TestARolloutThatIsTakenUpBeforeItIsRecordedIsNotDropped(t *testing.T) {
	t.Parallel()
	var s *Set
	s = newSet(t, func() { check(t, s.store.Jobs.Record(&wire.JobRecord{Jid: jid, Rollout: &wire.Rollout{}})) })
	if record, err := s.awaitRecord(t.Context(), jid); record.GetJid() != jid {
		t.Errorf("got %v and %v, want the record that came late", record, err)
	}
}

func TestAMinionThatAnotherMemberReleasedIsLostRatherThanNotConnected(t *testing.T) {
	t.Parallel()
	s := newSet(t, func() {})
	check(t, s.store.Jobs.Record(&wire.JobRecord{Jid: jid, Rollout: &wire.Rollout{Stages: []int64{1}}, Minions: []string{"a", "b"}, KeyTags: []uint64{1, 2}}))
	check(t, s.tracker.Settle(jid, []*wire.Outcome{{Id: "a", Kind: wire.Outcome_NOT_CONNECTED}})) // It now has b in memory, as held.
	check(t, s.store.Jobs.Store(jid, []*wire.Outcome{{Id: "b", Kind: wire.Outcome_RUNNING}}))

	s.launch(jid, nil, s.takeUp(jid), t.Fail)
	s.driving.Wait()
	if _, outcomes, err := s.tracker.Progress(jid); err != nil || outcomes[1].GetKind() != wire.Outcome_LOST {
		t.Errorf("got %v and %v, want b to be lost", outcomes, err)
	}
}
