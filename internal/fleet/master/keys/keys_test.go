package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	absent   = wire.KeyState_KEY_ABSENT
	pending  = wire.KeyState_KEY_PENDING
	accepted = wire.KeyState_KEY_ACCEPTED
	rejected = wire.KeyState_KEY_REJECTED
	denied   = wire.KeyState_KEY_DENIED
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	*Registry
	t      *testing.T
	store  *store.Store
	roster sync.Map // the accepted key of each id, as onAccept tells it
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	s, err := store.Open(t.TempDir(), store.Retention{}, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(s.Close)
	return load(t, s)
}

func load(t *testing.T, s *store.Store) *fixture {
	f := &fixture{t: t, store: s}
	var err error
	f.Registry, err = Open(s.Keys, func(id string, key []byte) { f.roster.Store(id, string(key)) })
	check(t, err)
	return f
}

func stateNamed(word string) wire.KeyState {
	return wire.KeyState(wire.KeyState_value["KEY_"+strings.ToUpper(word)])
}

// do plays steps such as "A offers pending", where the last word is the policy's verdict, and
// "A pending accepted", where an operator who saw A as pending accepts it.
func (f *fixture) do(id, steps string) {
	for step := range strings.SplitSeq(steps, ", ") {
		words := strings.Fields(step)
		key, to := []byte(words[0]), stateNamed(words[2])
		if words[1] != "offers" {
			_, _, err := f.Change([]*wire.Key{{Id: id, State: stateNamed(words[1]), Public: key}}, to)
			check(f.t, err)
		} else if state, err := f.Offer(id, key, to); err != nil || state != f.State(id, key) {
			f.t.Fatalf("%s: got %v, %v, but the key is %v", step, state, err, f.State(id, key))
		}
	}
}

func (f *fixture) want(id, want string) {
	f.t.Helper()
	var listed []string
	holder := ""
	for _, key := range f.List() {
		if key.GetId() != id {
			continue
		}
		listed = append(listed, fmt.Sprintf("%s %s", key.GetPublic(), strings.ToLower(strings.TrimPrefix(key.GetState().String(), "KEY_"))))
		if key.GetState() == accepted {
			holder = string(key.GetPublic())
		}
	}
	told, _ := f.roster.LoadOrStore(id, "")
	if got := strings.Join(listed, ", "); got != want || told != holder {
		f.t.Errorf("%s: got %q with %q on the roster, want %q", id, got, told, want)
	}
}

func TestEveryTransitionIsListedAnnouncedAndStored(t *testing.T) {
	const contested = "A offers accepted, B offers pending"
	cases := map[string]string{
		"A offers pending":                       "A pending",
		"A offers accepted":                      "A accepted",
		"A offers rejected":                      "A rejected",
		"A offers pending, A offers pending":     "A pending",
		"A offers pending, A offers accepted":    "A accepted",
		"A offers pending, A offers rejected":    "A rejected",
		"A offers accepted, A offers rejected":   "A accepted",
		"A offers rejected, A offers accepted":   "A rejected",
		"A offers pending, A pending accepted":   "A accepted",
		"A offers pending, A pending rejected":   "A rejected",
		"A offers pending, A pending absent":     "",
		"A offers accepted, A accepted rejected": "A rejected",
		"A offers accepted, A accepted absent":   "",
		"A offers rejected, A rejected accepted": "A accepted",
		"A offers rejected, A rejected absent":   "",
		"A offers pending, B offers accepted":    "A pending, B denied",
		"A offers accepted, B offers accepted":   "A accepted, B denied",
		"A offers rejected, B offers accepted":   "A rejected",
		contested + ", B offers accepted":        "A accepted, B denied",
		contested + ", C offers pending":         "A accepted, C denied",
		contested + ", B denied absent":          "A accepted",
		contested + ", B denied rejected":        "A accepted, B denied",
		contested + ", B denied accepted":        "B accepted",
		contested + ", A accepted absent":        "B denied",

		contested + ", A accepted absent, B offers pending":  "B pending",
		contested + ", A accepted absent, B denied rejected": "B rejected",
		contested + ", A accepted absent, B denied absent":   "",

		// The key, or its standing, changed after the operator saw it.
		"A offers pending, A pending absent, B offers pending, A pending accepted": "B pending",
		"A offers pending, A pending rejected, A pending accepted":                 "A rejected",
		contested + ", C offers pending, B denied accepted":                        "A accepted, C denied",
		"A pending accepted": "",
	}
	f := newFixture(t)
	for steps, want := range cases {
		f.do(steps, steps)
		f.want(steps, want)
	}
	f = load(t, f.store)
	for steps, want := range cases {
		f.want(steps, want)
	}
}

func TestChangeReportsOnlyWhatItChanged(t *testing.T) {
	f := newFixture(t)
	f.do("a", "A offers accepted, B offers pending")
	seen := append(f.List(), &wire.Key{Id: "a", State: accepted, Public: []byte("C")}, &wire.Key{Id: "none"})
	for _, to := range []wire.KeyState{pending, denied, 99} {
		if _, _, err := f.Change(seen, to); err == nil {
			t.Errorf("keys were moved to %v", to)
		}
	}
	if changed, _, err := f.Change(seen, absent); err != nil || len(changed) != 2 {
		t.Errorf("changed %v, %v", changed, err)
	}
	f.want("a", "")
}

func TestOneOfRacingOffersGetsTheID(t *testing.T) {
	f := newFixture(t)
	var winners sync.Map
	var all sync.WaitGroup
	for i := range 100 {
		all.Go(func() {
			id, key := strconv.Itoa(i%10), strconv.Itoa(i)
			state, err := f.Offer(id, []byte(key), accepted)
			if err != nil || (state != accepted && state != denied) {
				t.Errorf("got %v, %v", state, err)
			}
			if state == accepted {
				if other, taken := winners.LoadOrStore(id, key); taken {
					t.Errorf("%s went to both %s and %s", id, other, key)
				}
			}
		})
	}
	all.Wait()
	f = load(t, f.store)
	for i := range 10 {
		winner, _ := winners.Load(strconv.Itoa(i))
		if stored, _ := f.roster.Load(strconv.Itoa(i)); winner == nil || stored != winner {
			t.Errorf("id %d went to %v, and %v is stored", i, winner, stored)
		}
	}
}

func TestAwaitEndsWithTheDecisionOrTheContext(t *testing.T) {
	f := newFixture(t)
	f.do("a", "A offers pending")
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	f.Await(ctx, "a", []byte("A"))

	decided := make(chan wire.KeyState)
	go func() {
		f.Await(t.Context(), "a", []byte("A"))
		decided <- f.State("a", []byte("A"))
	}()
	f.do("a", "B offers pending, A pending accepted")
	if state := <-decided; state != accepted {
		t.Errorf("the wait ended with the key %v", state)
	}
}

func TestStrangersCannotAddKeysWithoutLimit(t *testing.T) {
	f := newFixture(t)
	f.unaccepted = MaxPending - 2
	f.do("a", "A offers pending")
	f.do("b", "B offers rejected")
	for _, verdict := range []wire.KeyState{pending, rejected} {
		if _, err := f.Offer("c", []byte("C"), verdict); !errors.Is(err, ErrTooManyPending) {
			t.Errorf("a %v key past the limit: %v", verdict, err)
		}
	}
	f.do("d", "D offers accepted")
	f.do("a", "A pending accepted")
	f.do("c", "C offers pending")
}

func TestAChangeThatIsNotStoredIsNotInForce(t *testing.T) {
	f := newFixture(t)
	f.do("a", "A offers pending")
	f.store.Close()
	changed, failed, changeErr := f.Change(f.List(), accepted)
	if len(changed) != 0 || len(failed) != 1 {
		t.Errorf("%v changed, and %v failed", changed, failed)
	}
	if _, offerErr := f.Offer("b", []byte("B"), accepted); changeErr == nil || offerErr == nil {
		t.Errorf("got %v and %v, want two errors", changeErr, offerErr)
	}
	f.want("a", "A pending")
	f.want("b", "")
}

func TestVerdict(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string, mode os.FileMode) string {
		path := filepath.Join(dir, name)
		check(t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), mode), os.Chmod(path, mode)))
		return path
	}
	rules := &config.Master{
		AutosignFile:      write("sign", "# db1\nweb*\n\n app\\d+ \n", 0o600),
		AutorejectFile:    write("reject", "web9\n", 0o644),
		AutosignGrainsDir: filepath.Dir(write("grains/uuid", "1234\n", 0o600)),
	}
	loose := write("loose", "*\n", 0o666)
	for _, c := range []struct {
		cfg    *config.Master
		id     string
		grains map[string]string
		want   wire.KeyState
		fails  bool
	}{
		{cfg: rules, id: "web1", want: accepted},
		{cfg: rules, id: "app12", want: accepted},
		{cfg: rules, id: "web9", want: rejected},
		{cfg: rules, id: "db1", want: pending},
		{cfg: rules, id: "db1", grains: map[string]string{"uuid": "1234"}, want: accepted},
		{cfg: rules, id: "db1", grains: map[string]string{"uuid": "", "../sign": "web*", rules.AutosignFile: "web*"}, want: pending},
		{cfg: &config.Master{AutoAccept: true, AutorejectFile: rules.AutorejectFile}, id: "web9", want: rejected},
		{cfg: &config.Master{AutosignFile: filepath.Join(dir, "missing")}, id: "a", want: pending},
		{cfg: &config.Master{AutosignFile: loose}, id: "a", want: pending, fails: true},
		{cfg: &config.Master{AutoAccept: true, AutorejectFile: loose}, id: "a", want: pending, fails: true},
	} {
		if got, err := Verdict(c.cfg, c.id, c.grains); got != c.want || (err != nil) != c.fails {
			t.Errorf("%s with grains %v: got %v, %v; want %v", c.id, c.grains, got, err, c.want)
		}
	}
}
