package events

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	keptBytes = 4 << 20
	jid       = "20270101000000000000"
	endTag    = "end"
)

type testBus struct {
	*Bus
	t     *testing.T
	store *store.Store
	log   *store.EventLog
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func newTestBus(t *testing.T) *testBus {
	t.Parallel()
	s, err := store.Open(t.TempDir(), store.Retention{}, slog.New(slog.DiscardHandler))
	check(t, err)
	b := &testBus{t: t, store: s}
	b.log, err = s.OpenEvents(time.Hour, keptBytes)
	check(t, err)
	b.start()
	t.Cleanup(func() { b.Close(); s.Close() })
	return b
}

func (b *testBus) start() { b.Bus = New(b.log, b.store.Jobs, slog.New(slog.DiscardHandler)) }

func (b *testBus) now() Position {
	position, err := b.Position()
	check(b.t, err)
	return position
}

// since returns the events from a position up to now.
func (b *testBus) since(after Position) (heard []Event) {
	b.t.Helper()
	now := b.now()
	err := b.ListenFor(b.t.Context(), after, wire.TagMatcher("*"), func(events []Event, through Position) error {
		if heard = append(heard, events...); through >= now {
			return errEnough
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		b.t.Fatal(err)
	}
	return heard
}

func tagsOf(events []Event) (tags []string) {
	for _, event := range events {
		tags = append(tags, strings.ReplaceAll(event.Tag, jid, "J"))
	}
	return tags
}

func (b *testBus) recordJob(ids ...string) {
	check(b.t, b.store.Jobs.Record(&wire.JobRecord{Jid: jid, Calls: []*wire.Call{{Function: "test.echo"}}, Minions: ids}))
}

func returned(id string, value data.Value) *wire.Outcome {
	return &wire.Outcome{Id: id, Kind: wire.Outcome_RETURNED, Result: wire.NewResult(fn.Result{Value: value}, nil)}
}

func (b *testBus) storeOutcomes(outcomes ...*wire.Outcome) {
	check(b.t, b.store.Jobs.Store(jid, outcomes))
}

func TestListeningResumesAfterAnyEvent(t *testing.T) {
	b := newTestBus(t)
	b.recordJob("a", "b", "c")
	for i := range 5 {
		b.Fire(Event{Tag: fmt.Sprint("fired/", i)})
	}
	b.now()
	b.storeOutcomes(returned("a", 1), returned("b", 2), returned("c", 3))
	all := b.since(Oldest)
	want(t, tagsOf(all), []string{"J", "salt/job/J/new", "fired/0", "fired/1", "fired/2", "fired/3", "fired/4", "salt/job/J/ret/a", "salt/job/J/ret/b", "salt/job/J/ret/c"})
	for i, event := range all {
		want(t, tagsOf(b.since(event.Position)), tagsOf(all[i+1:]))
	}
}

func TestEachReturnMakesOneEventAndIsStoredOnce(t *testing.T) {
	b := newTestBus(t)
	began, large := b.now(), strings.Repeat("x", 2*keptBytes)
	b.recordJob("a", "b")
	b.storeOutcomes(&wire.Outcome{Id: "a", Kind: wire.Outcome_LOST}, returned("b", large))
	b.Close()
	b.storeOutcomes(returned("b", "again"), returned("a", "late")) // As if the master died before it made their events.
	b.start()
	heard := b.since(began)
	want(t, tagsOf(heard), []string{"J", "salt/job/J/new", "salt/job/J/ret/b", "salt/job/J/ret/a"})
	if heard[2].Data.Value("return") != large || heard[3].Data.Value("return") != "late" || heard[3].Origin != "a" {
		t.Errorf("the returns are not those that were stored first")
	}
}

func TestAListenerIsToldThatAJobHasGone(t *testing.T) {
	b := newTestBus(t)
	b.recordJob("a", "b")
	b.storeOutcomes(returned("a", 1), returned("b", 2))
	b.Fire(Event{Tag: endTag})
	before := b.since(Oldest)
	b.Close()
	other, err := store.Open(t.TempDir(), store.Retention{}, slog.New(slog.DiscardHandler))
	check(t, err)
	b.Bus = New(b.log, other.Jobs, slog.New(slog.DiscardHandler)) // Its job log lacks the job.
	after := b.since(Oldest)
	b.Close()
	other.Close()
	b.start()
	want(t, tagsOf(after), []string{goneTag, goneTag, endTag})
	want(t, after[1].Position, before[3].Position)
}

func TestAStalledListenerHoldsUpNothingAndIsToldWhatItMissed(t *testing.T) {
	b := newTestBus(t)
	b.recordJob("a")
	began, stalled, release, ended := b.now(), make(chan struct{}), make(chan struct{}), make(chan error)
	b.Fire(Event{Tag: "first"})
	go func() {
		ended <- b.Listen(t.Context(), began, func([]Event) error { close(stalled); <-release; return nil })
	}()
	<-stalled
	for range 8 {
		check(t, b.Store(t.Context(), Event{Tag: "large", Data: data.MapOf("x", strings.Repeat("x", keptBytes/5))}))
	}
	close(release)
	expired, ok := errors.AsType[*ExpiredError](<-ended)
	if !ok {
		t.Fatal("the listener was not told")
	}
	want(t, tagsOf(b.since(expired.Oldest)), slices.Repeat([]string{"large"}, 4))
	if err := b.Listen(t.Context(), began, nil); !IsBadPosition(err) {
		t.Errorf("listening from an expired position gave %v", err)
	}

	// The job's events have expired too, and a restart must not make them again.
	now := b.now()
	b.Close()
	b.start()
	b.storeOutcomes(returned("a", 1))
	want(t, tagsOf(b.since(now)), []string{"salt/job/J/ret/a"})
}

// F34: a minion that got no answer asks again.
func TestAStartIsStoredOnceForEachProcess(t *testing.T) {
	b := newTestBus(t)
	for _, start := range []*wire.MinionStart{{Process: 1, Again: true}, {Process: 1, Again: true}, {Process: 2}, {Process: 2, Again: true}, {Process: 3, Again: true}} {
		check(t, b.Started(t.Context(), "a", start, false))
	}
	want(t, tagsOf(b.since(Oldest)), slices.Repeat([]string{"salt/minion/a/start"}, 3))
}

// S10
func TestWhichTagsAMinionMayFire(t *testing.T) {
	for allowed, tags := range map[bool][]string{
		true: {"myco/x", "salt/beacon/web1/load/", "salt/minion/web1/ready", "salt/state_result/req/web1/x", "salt/job/" + jid + "/prog/web1/3", "keys", "2027"},
		false: {
			"salt/auth", "salt/key", "key", jid, "minion_start", "salt/minion/web1/start", "salt/minion/web2/start", "salt/minion/web1/web2/start",
			"salt/job/" + jid + "/new", "salt/job/" + jid + "/ret/web1", "salt/job/" + jid + "/prog/web2/3", "salt/job/" + jid + "/prog/web1/ret/web2",
			"salt/presence/change", "salt/run/" + jid + "/ret", "salt/wheel/" + jid + "/new", "minion/refresh/web1", "syndic/s/x", "brine/events/dropped",
			"salt/beacon/web10/load/", "salt/minion/web2/ready", "salt/state_result/web1/web2/x", "", "a\nsalt/auth", "\x1b[2J", strings.Repeat("x", wire.MaxTag+1),
		},
	} {
		for _, tag := range tags {
			sent, err := wire.NewMinionEvent(fn.Event{Tag: tag})
			if err == nil {
				_, err = FromMinion("web1", sent)
			}
			if (err == nil) != allowed {
				t.Errorf("%.60q gave %v", tag, err)
			}
		}
	}
}

func TestASyndicSpeaksOnlyForItsOwnMinions(t *testing.T) {
	b := newTestBus(t)
	batch := &wire.EventBatch{Cursor: 7}
	for _, each := range [][3]string{
		{"myco/own", "own", "own"}, {"myco/other", "other", "other"}, {"myco/posing", "own", "other"},
		{"salt/key", "own", "own"}, {"salt/minion/other/start", "own", "own"}, {"salt/auth", "", "other"},
	} {
		entry, err := toStored(Event{Tag: each[0], Origin: each[1], Data: data.MapOf("id", each[2])})
		check(t, err)
		batch.Events = append(batch.Events, entry)
	}
	first, second := b.FromSyndic("s", nil), b.FromSyndic("s", nil) // as on two members of a cluster
	for _, link := range []*Syndic{first, second} {
		check(t, link.Take(batch, func(id string) bool { return id == "own" }))
	}
	heard := b.since(Oldest)
	want(t, tagsOf(heard), []string{"myco/own", "syndic/s/myco/own", "syndic/s/salt/auth"})
	want(t, []string{heard[0].Origin, heard[2].Origin}, []string{"own", "s"})
	next, err := second.Wanted()
	check(t, err)
	want(t, next.GetAfter(), 7)
}

func TestPeersCannotFillTheStream(t *testing.T) {
	limits, taken := NewLimits(1, keptBytes, 24*time.Hour), 0
	for range keptBytes / 256 {
		if limits.AllowStranger(false, 256) {
			taken += 256
		}
	}
	if taken == 0 || taken > keptBytes/strangersShare || !limits.AllowStranger(true, 256) {
		t.Errorf("keys that ask again took %d bytes, or left no room for a new one", taken)
	}
	ctx := t.Context()
	check(t, limits.Wait(ctx, "loud", wire.MaxEvent))
	if err := limits.Wait(ctx, "loud", wire.MaxEvent); err == nil || !strings.Contains(err.Error(), "minion_event_rate") {
		t.Errorf("a second large event gave %v", err)
	}
	check(t, limits.Wait(ctx, "quiet", 0))
}
