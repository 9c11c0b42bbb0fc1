package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/disktest"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// patience is a timeout that no passing test reaches.
const patience = time.Minute

type kinds = map[string]wire.Outcome_Kind

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fakeSession struct {
	roster.Session
	hashes  chan []byte // one for each job that was sent
	running string
}

func (s *fakeSession) SendJob(_ *wire.JobRecord, _ time.Duration, hash []byte) { s.hashes <- hash }
func (s *fakeSession) Running(jid string) bool                                 { return jid == s.running }

type fixture struct {
	*Tracker
	t  *testing.T
	db *store.Store
}

func keyOf(id string) []byte { return fmt.Appendf(nil, "%-32s", id) }

// startMaster returns the tracker of a master that starts in dir, with ids accepted.
func startMaster(t *testing.T, dir string, ids ...string) *fixture {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(dir, store.Retention{}, log)
	check(t, err)
	t.Cleanup(db.Close)
	r := roster.New(db, true)
	for _, id := range ids {
		r.SetKey(id, keyOf(id))
	}
	check(t, r.Restore())
	return &fixture{NewTracker(db.Jobs, r, log), t, db}
}

func (f *fixture) grains(id, role string) roster.Grains {
	packed, err := data.Pack(data.MapOf("role", role))
	check(f.t, err)
	grains, err := f.roster.Decode(id, packed)
	check(f.t, err)
	return grains
}

func (f *fixture) connect(id string) *fakeSession {
	session := &fakeSession{hashes: make(chan []byte, 10)}
	check(f.t, f.roster.Connect(id, keyOf(id), roster.Arrival{Session: session, Grains: f.grains(id, "db")}))
	f.Connected(id, keyOf(id))
	return session
}

func (f *fixture) disconnect(id string) {
	f.roster.Disconnect(id, keyOf(id), false)
	f.Disconnected(id, keyOf(id))
}

func (f *fixture) order(expr string, timeout time.Duration) Order {
	spec := target.Spec{Type: "compound", Expr: expr}
	parsed, err := target.Parse(spec, &data.Map{})
	check(f.t, err)
	fleet := f.roster.Snapshot()
	return Order{Spec: spec, Target: parsed, Minions: fleet.Pick(parsed.Select(fleet.Facts).Match), Timeout: timeout}
}

func (f *fixture) start(expr string) *Watch {
	watch, err := f.Start(f.order(expr, patience))
	check(f.t, err)
	return watch
}

func resultOf(jid, value string) *wire.Return {
	return &wire.Return{Jid: jid, Result: &wire.Result{Value: []byte(value)}}
}

func (f *fixture) send(id string, ret *wire.Return) <-chan error {
	stored := make(chan error, 1)
	f.Return(id, keyOf(id), ret, func(err error) { stored <- err })
	return stored
}

// deliver sends a return until it is acknowledged, as a minion does.
func (f *fixture) deliver(id string, ret *wire.Return) {
	for err := errStoring; err != nil; time.Sleep(time.Millisecond) {
		if err = <-f.send(id, ret); err != nil && !errors.Is(err, errStoring) {
			f.t.Error(err)
			return
		}
	}
}

func (f *fixture) kindsOf(outcomes []*wire.Outcome) kinds {
	found := kinds{}
	for _, outcome := range outcomes {
		if _, twice := found[outcome.GetId()]; twice {
			f.t.Errorf("%s has two outcomes", outcome.GetId())
		}
		found[outcome.GetId()] = outcome.GetKind()
	}
	return found
}

func (f *fixture) wantWatched(watch *Watch, want kinds) (all []*wire.Outcome) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), patience/2)
	defer cancel()
	for {
		outcomes, err := watch.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		check(f.t, err)
		all = append(all, outcomes...)
	}
	if got := f.kindsOf(all); !maps.Equal(got, want) {
		f.t.Errorf("watched %v, want %v", got, want)
	}
	return all
}

func (f *fixture) wantLookup(jid string, want kinds) []*wire.Outcome {
	f.t.Helper()
	_, outcomes, err := f.Lookup(jid)
	check(f.t, err)
	if got := f.kindsOf(outcomes); !maps.Equal(got, want) {
		f.t.Errorf("looked up %v, want %v", got, want)
	}
	return outcomes
}

// wantReturnsStoredOnce reads the log itself, since a lookup would hide a second copy.
func (f *fixture) wantReturnsStoredOnce(jid string) {
	f.t.Helper()
	_, log, err := f.store.Read(jid)
	check(f.t, err)
	var returns []*wire.Outcome
	for _, outcome := range log {
		if outcome.GetKind() == wire.Outcome_RETURNED {
			returns = append(returns, outcome)
		}
	}
	f.kindsOf(returns)
}

func TestEachMinionIsAccountedForUnderFaults(t *testing.T) {
	t.Parallel()
	var ids []string
	for i := range 40 {
		ids = append(ids, fmt.Sprint("m", i))
	}
	f := startMaster(t, t.TempDir(), ids...)
	sessions := map[string]*fakeSession{}
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		for _, id := range ids {
			if sessions[id] = nil; random.IntN(6) > 0 {
				sessions[id] = f.connect(id)
			} else {
				f.disconnect(id)
			}
		}
		watch := f.start("*")
		watched, final := kinds{}, kinds{}
		var minions sync.WaitGroup
		for _, id := range ids {
			var act func()
			act, watched[id], final[id] = f.misbehave(id, watch.JID, random.IntN(6))
			if sessions[id] == nil {
				watched[id], final[id] = wire.Outcome_NOT_CONNECTED, wire.Outcome_NOT_CONNECTED
			}
			minions.Go(act)
		}
		f.wantWatched(watch, watched)
		minions.Wait()
		f.wantLookup(watch.JID, final)
		f.wantReturnsStoredOnce(watch.JID)
		for id, session := range sessions {
			if session != nil && len(session.hashes) != 1 {
				t.Errorf("seed %d: %s was sent the job %d times", seed, id, len(session.hashes))
			}
		}
	}
}

// misbehave returns one way for a minion to answer, the outcome that follows, and the final one.
func (f *fixture) misbehave(id, jid string, way int) (act func(), watched, final wire.Outcome_Kind) {
	const returned, lost = wire.Outcome_RETURNED, wire.Outcome_LOST
	ret, cutShort := resultOf(jid, id), &wire.Return{Jid: jid, Unfinished: "It crashed."}
	start := func() { f.Started(jid, id, keyOf(id)) }
	switch way {
	case 0:
		return func() { f.send(id, ret); f.send(id, ret); start(); f.deliver(id, ret) }, returned, returned
	case 1:
		return func() { start(); f.send(id, ret); f.disconnect(id); f.deliver(id, ret); f.deliver(id, cutShort) }, returned, returned
	case 2:
		return func() { start(); f.disconnect(id); f.send(id, ret); f.deliver(id, ret) }, lost, returned
	case 3:
		return func() { f.disconnect(id); f.deliver(id, cutShort) }, lost, lost
	case 4:
		return func() { f.send(id, cutShort); f.send(id, ret); f.deliver(id, ret) }, lost, returned
	}
	return func() { f.Stale(jid, id, keyOf(id)); start(); f.deliver(id, ret) }, returned, returned
}

func TestALateReturnIsAttachedAndTheFirstOneStands(t *testing.T) {
	t.Parallel()
	f := startMaster(t, t.TempDir(), "a", "absent")
	f.connect("a")
	order := f.order("*", time.Millisecond)
	order.NoSuch, order.Calls = []string{"typo"}, []*wire.Call{{Function: "test.ping"}}
	watch, err := f.Start(order)
	check(t, err)
	want := kinds{"a": wire.Outcome_LOST, "absent": wire.Outcome_NOT_CONNECTED, "typo": wire.Outcome_NO_SUCH_MINION}
	f.wantWatched(watch, want)
	if len(f.jobs) > 0 {
		t.Error("a concluded job stays in memory")
	}
	f.deliver("a", resultOf(watch.JID, "first"))
	f.deliver("a", resultOf(watch.JID, "second"))
	want["a"] = wire.Outcome_RETURNED
	if value := f.wantLookup(watch.JID, want)[0].GetResult().GetValue(); string(value) != "first" {
		t.Errorf("the result is %q", value)
	}
	f.wantReturnsStoredOnce(watch.JID)
	if record, err := f.Recorded(watch.JID); len(record.GetCalls()) == 0 {
		t.Errorf("the job has lost the calls that decide who may see it: %v, %v", record, err)
	}
}

func TestAReturnCountsOnlyFromTheKeyThatWasSentTheJob(t *testing.T) {
	t.Parallel()
	f := startMaster(t, t.TempDir(), "a", "b")
	f.connect("a")
	watch := f.start("a")
	for _, kind := range []wire.Outcome_Kind{wire.Outcome_RUNNING, wire.Outcome_LOST} {
		f.deliver("b", resultOf(watch.JID, "from b"))
		f.deliver("a", resultOf("20200101000000000000", "for no job"))
		f.deliver("a", resultOf("*", "for every job"))
		stored := make(chan error, 1)
		f.Return("a", keyOf("a later key"), resultOf(watch.JID, "from another key"), func(err error) { stored <- err })
		check(t, <-stored)
		f.wantLookup(watch.JID, kinds{"a": kind})
		if f.disconnect("a"); kind == wire.Outcome_RUNNING {
			f.wantWatched(watch, kinds{"a": wire.Outcome_LOST})
		}
	}
}

func TestAJobIsNotSentToAKeyThatTookTheIDAfterItWasResolved(t *testing.T) {
	t.Parallel()
	f := startMaster(t, t.TempDir(), "a")
	order, usurper := f.order("a", patience), &fakeSession{hashes: make(chan []byte, 1)}
	f.roster.SetKey("a", keyOf("other"))
	check(t, f.roster.Connect("a", keyOf("other"), roster.Arrival{Session: usurper, Grains: f.grains("a", "db")}))
	watch, err := f.Start(order)
	check(t, err)
	f.wantWatched(watch, kinds{"a": wire.Outcome_NOT_CONNECTED})
}

func TestAMinionWithOtherGrainsIsDecidedOnAgain(t *testing.T) {
	t.Parallel()
	f := startMaster(t, t.TempDir(), "a", "b")
	stays, leaves := f.connect("a"), f.connect("b")
	watch := f.start("G@role:db*")
	for id, role := range map[string]string{"a": "db2", "b": "web"} {
		check(t, f.roster.SetGrains(id, keyOf(id), f.grains(id, role)))
		f.Stale(watch.JID, id, keyOf(id))
		f.Stale(watch.JID, id, keyOf(id))
	}
	if len(stays.hashes) != 2 || len(leaves.hashes) != 1 || <-stays.hashes == nil || <-stays.hashes != nil {
		t.Error("want a checked job for each, then one unchecked job for the minion that still matches")
	}
	f.deliver("a", resultOf(watch.JID, "a"))
	f.deliver("b", resultOf(watch.JID, "b"))
	f.wantWatched(watch, kinds{"a": wire.Outcome_RETURNED, "b": wire.Outcome_LEFT})
}

func TestJobsOutliveTheMaster(t *testing.T) {
	t.Parallel()
	dir, ids := t.TempDir(), []string{"done", "gone", "slow"}
	f := startMaster(t, dir, ids...)
	for _, id := range ids {
		f.connect(id)
	}
	jid := f.start("*").JID
	f.deliver("done", resultOf(jid, "done"))
	f.db.Close() // as if killed: no session has ended

	f = startMaster(t, dir, ids...)
	want := kinds{"done": wire.Outcome_RETURNED, "gone": wire.Outcome_LOST, "slow": wire.Outcome_LOST}
	f.wantLookup(jid, want)
	waiting := f.start("gone or slow")
	slow := f.connect("slow")
	slow.running, want["slow"] = jid, wire.Outcome_RUNNING
	f.wantLookup(jid, want)
	f.deliver("done", resultOf(jid, "done")) // It never heard the acknowledgement.
	f.deliver("slow", resultOf(jid, "slow"))
	want["slow"] = wire.Outcome_RETURNED
	f.wantLookup(jid, want)
	f.wantReturnsStoredOnce(jid)

	f.deliver("slow", resultOf(waiting.JID, "slow"))
	f.wantLookup(waiting.JID, kinds{"gone": wire.Outcome_RUNNING, "slow": wire.Outcome_RETURNED})
	f.roster.EndGrace()
	f.Dispatch()
	f.wantWatched(waiting, kinds{"gone": wire.Outcome_NOT_CONNECTED, "slow": wire.Outcome_RETURNED})
	if len(slow.hashes) != 1 {
		t.Errorf("the new master sent %d jobs, want only its own", len(slow.hashes))
	}
}

func TestAFailingStoreSendsNothingAndAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	f := startMaster(t, t.TempDir(), "a")
	session := f.connect("a")
	watch := f.start("a")
	f.db.Close()
	if _, err := f.Start(f.order("a", patience)); err == nil || len(session.hashes) != 1 {
		t.Errorf("a job that was not recorded: got %v, with %d jobs sent", err, len(session.hashes))
	}
	for range 2 {
		if <-f.send("a", resultOf(watch.JID, "a")) == nil {
			t.Error("a return was acknowledged that is not stored")
		}
	}
	shown := f.wantWatched(watch, kinds{"a": wire.Outcome_RETURNED})[0].GetResult()
	if !strings.Contains(strings.Join(shown.GetNotices(), ""), "not stored yet") {
		t.Errorf("the caller is shown %v", shown)
	}
}

func TestAReturnIsStoredOnceTheDiskHasSpace(t *testing.T) {
	t.Parallel()
	disk := disktest.New(t, 4)
	f := startMaster(t, filepath.Join(disk.Dir, "store"), "a", "b")
	f.connect("a")
	f.connect("b")
	concluded, stillOut := f.start("a").JID, f.start("*").JID
	for jid, want := range map[string]kinds{
		concluded: {"a": wire.Outcome_RETURNED},
		stillOut:  {"a": wire.Outcome_RETURNED, "b": wire.Outcome_RUNNING},
	} {
		disk.Fill()
		if <-f.send("a", resultOf(jid, "a")) == nil {
			t.Error("a return was acknowledged on a full disk")
		}
		disk.Free()
		f.deliver("a", resultOf(jid, "a"))
		f.wantLookup(jid, want)
	}
}

func TestARolloutIsHeldUpByAnOutcomeThatCannotBeStored(t *testing.T) {
	t.Parallel()
	disk := disktest.New(t, 4)
	f := startMaster(t, filepath.Join(disk.Dir, "store"), "a")
	f.connect("a")
	order := f.order("a", patience)
	order.Rollout = &wire.Rollout{}
	record, err := f.Hold(order)
	check(t, err)
	release := func() *Watch {
		watch := f.NewWatch(record.GetJid(), 1)
		check(t, f.Release(Wave{JID: record.GetJid(), IDs: []string{"a"}, Target: order.Target, Timeout: patience, Locate: f.roster.Get, Watch: watch}))
		return watch
	}
	watch := release()
	disk.Fill()
	f.disconnect("a")
	if outcomes, err := watch.Next(t.Context()); err == nil {
		t.Fatalf("the rollout was given %v, which the log lacks", outcomes)
	}
	disk.Free()
	f.wantWatched(release(), kinds{"a": wire.Outcome_LOST})
	f.wantLookup(record.GetJid(), kinds{"a": wire.Outcome_LOST})
}
