package roster

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

var oldKey, newKey = []byte("old key"), []byte("new key")

type fakeSession struct {
	Session
	closedFor error
}

func (s *fakeSession) Close(reason error) { s.closedFor = reason }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T) *store.Store {
	t.Parallel()
	s, err := store.Open(t.TempDir(), store.Retention{}, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

// start returns the roster of a master that starts on s, with key accepted for each id.
func start(t *testing.T, s *store.Store, keepFacts bool, key []byte, ids ...string) *Roster {
	t.Helper()
	check(t, errors.Join(s.Facts.Delete("-").Wait(), s.Presence.Delete("-").Wait())) // Earlier writes are then done.
	r := New(s, keepFacts)
	for _, id := range ids {
		r.SetKey(id, key)
	}
	check(t, r.Restore())
	return r
}

func grains(t *testing.T, r *Roster, id, role string) Grains {
	t.Helper()
	packed, err := data.Pack(data.MapOf("id", "someone else", "role", role))
	check(t, err)
	decoded, err := r.Decode(id, packed)
	check(t, err)
	return decoded
}

func connect(t *testing.T, r *Roster, id, role string) *fakeSession {
	t.Helper()
	session := &fakeSession{}
	check(t, r.Connect(id, oldKey, Arrival{Session: session, Grains: grains(t, r, id, role), Address: "192.0.2.1"}))
	return session
}

func wantRole(t *testing.T, m *Minion, want string) {
	t.Helper()
	got := "unknown"
	if m.Grains != nil {
		got = data.Str(m.Grains.Value("role"))
		if id := m.Grains.Value("id"); id != m.ID {
			t.Errorf("%s has the id grain %v", m.ID, id)
		}
	}
	if got != want || (m.GrainsHash == nil) != (m.Grains == nil) {
		t.Errorf("%s: role is %s with hash %x, want %s", m.ID, got, m.GrainsHash, want)
	}
}

func TestFactsAndPresenceBelongToAKey(t *testing.T) {
	s := openStore(t)
	r := start(t, s, true, oldKey, "a")
	session := connect(t, r, "a", "db")
	seen := r.Get("a")
	r.SetKey("a", newKey)
	if !errors.Is(session.closedFor, ErrNotAccepted) {
		t.Errorf("the old key's session was closed for %v", session.closedFor)
	}
	for _, err := range []error{
		r.SetGrains("a", oldKey, grains(t, r, "a", "db")),
		r.Connect("a", oldKey, Arrival{Session: session, Grains: grains(t, r, "a", "db")}),
		r.Forget(seen, FactSet{Grains: true}),
	} {
		if !errors.Is(err, ErrNotAccepted) {
			t.Errorf("the old key got %v", err)
		}
	}
	r.Disconnect("a", oldKey, false)
	r.NoteClone("a", oldKey, "192.0.2.2")
	for _, m := range []*Minion{r.Get("a"), start(t, s, true, oldKey, "a").Get("a")} {
		wantRole(t, m, "unknown")
		if m.Session != nil || m.Expected || !m.LastSeen.IsZero() || m.CloneAddress != "" {
			t.Errorf("something is left of the old key: %+v", m)
		}
	}
}

func TestRecordsThatOutliveTheirKeyAreDropped(t *testing.T) {
	s := openStore(t)
	connect(t, start(t, s, true, oldKey, "a"), "a", "db")
	m := start(t, s, true, newKey, "a").Get("a") // as after a crash just as the key was replaced
	if wantRole(t, m, "unknown"); m.Expected {
		t.Error("the new key is expected because the old one was connected")
	}
}

func TestFactsInMemoryOnlyLeaveNothingStored(t *testing.T) {
	s := openStore(t)
	connect(t, start(t, s, true, oldKey, "a"), "a", "db")
	r := start(t, s, false, oldKey, "a")
	wantRole(t, r.Get("a"), "unknown")
	connect(t, r, "a", "web")
	wantRole(t, r.Get("a"), "web")
	wantRole(t, start(t, s, true, oldKey, "a").Get("a"), "unknown")
}

func TestARestartExpectsThoseThatWereConnected(t *testing.T) {
	s, ids := openStore(t), []string{"back", "gone", "left", "never"}
	r := start(t, s, true, oldKey, ids...)
	wantExpected := func(want string) {
		t.Helper()
		var got []string
		for _, m := range r.Snapshot().Minions {
			if m.Expected {
				got = append(got, m.ID)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("expected are %v, want %q", got, want)
		}
	}
	for _, id := range ids[:3] {
		connect(t, r, id, "db")
	}
	check(t, r.SetGrains("left", oldKey, grains(t, r, "left", "web")))
	r.Disconnect("left", oldKey, false)
	r.Disconnect("back", oldKey, true)

	r = start(t, s, true, oldKey, ids...)
	wantExpected("back gone")
	wantRole(t, r.Get("left"), "web")
	wantRole(t, r.Get("never"), "unknown")
	before := r.Snapshot()
	connect(t, r, "back", "web")
	<-before.Arrival
	wantRole(t, before.Get("back"), "db")
	wantExpected("gone")
	r.EndGrace()
	wantExpected("")

	r = start(t, s, true, oldKey, ids...)
	wantExpected("back")
	wantRole(t, r.Get("back"), "web")
}

func TestForgettingSparesFactsThatCameSince(t *testing.T) {
	s := openStore(t)
	r := start(t, s, true, oldKey, "a")
	connect(t, r, "a", "db")
	r.Disconnect("a", oldKey, false)
	seen := r.Get("a")
	connect(t, r, "a", "db")
	check(t, r.Forget(seen, FactSet{Grains: true}))
	wantRole(t, r.Get("a"), "db")

	r.Disconnect("a", oldKey, false)
	check(t, r.Forget(r.Get("a"), FactSet{Grains: true}))
	wantRole(t, r.Get("a"), "unknown")
	wantRole(t, start(t, s, true, oldKey, "a").Get("a"), "unknown")
}

func TestGrainsThatAreNotStoredAreStillMatchedOn(t *testing.T) {
	s := openStore(t)
	r := start(t, s, true, oldKey, "a")
	connect(t, r, "a", "db")
	s.Close()
	if r.SetGrains("a", oldKey, grains(t, r, "a", "web")) == nil {
		t.Error("the failure was not reported")
	}
	wantRole(t, r.Get("a"), "web")
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "\x80", "\xc0", "\x81\xa2id\xa1b", "\xdf\xff\xff\xff\xff", strings.Repeat("\x81\x01", 5000)} {
		f.Add([]byte(seed))
	}
	r := New(nil, false)
	f.Fuzz(func(t *testing.T, packed []byte) {
		if grains, err := r.Decode("a", packed); err == nil && (grains.values.Value("id") != "a" || len(packed) > wire.MaxGrains) {
			t.Errorf("accepted %d bytes with the id %v", len(packed), grains.values.Value("id"))
		}
	})
}
