package keys

import (
	"bytes"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// rsaLike has the size of one of Salt's keys.
func rsaLike(letter byte) []byte { return bytes.Repeat([]byte{letter}, 294) }

func TestSaltsAcceptedKeyDisplacesOnlyOneThatIsPending(t *testing.T) {
	salt, stranger := &wire.Key{State: accepted, Public: rsaLike('A')}, []byte("S")
	next, err := Import(&wire.KeyRecord{State: pending, Public: stranger}, salt)
	if err != nil || stateOf(next, salt.GetPublic()) != accepted || stateOf(next, stranger) != denied {
		t.Errorf("over a pending key: %v, %v", next, err)
	}
	for _, state := range []wire.KeyState{accepted, rejected} {
		if next, err := Import(&wire.KeyRecord{State: state, Public: stranger}, salt); next != nil || err == nil {
			t.Errorf("over a key that is %v: %v, %v", state, next, err)
		}
	}
}

func TestADeletedKeyIsNotImportedEvenAfterItAsksAgain(t *testing.T) {
	f, key := newFixture(t), rsaLike('A')
	_, err := f.Offer("a", key, accepted)
	check(t, err)
	_, _, err = f.Change(f.List(), absent)
	check(t, err)
	f = load(t, f.store)
	_, err = f.Offer("a", key, pending)
	check(t, err)
	if next, err := Import(f.record("a"), &wire.Key{State: accepted, Public: key}); next != nil || err == nil {
		t.Errorf("got %v, %v", next, err)
	}
}

func TestTheProtocolNeverFallsWhileTheKeyStays(t *testing.T) {
	f, key := newFixture(t), rsaLike('A')
	_, err := f.Offer("a", key, accepted)
	check(t, err)
	check(t, f.SetProtocol("a", key, 3))
	check(t, f.SetProtocol("a", key, 2))
	check(t, f.SetProtocol("a", rsaLike('B'), 4))
	_, err = f.Offer("a", rsaLike('B'), pending)
	check(t, err)
	_, err = f.Succeed("a", key, []byte("new"))
	check(t, err)
	if f = load(t, f.store); f.Protocol("a") != 3 || !bytes.Equal(f.Owner("a", []byte("new")), key) || f.State("a", key) != accepted {
		t.Errorf("after a succession the record is %v", f.record("a"))
	}
	_, _, err = f.Change(f.List(), absent)
	check(t, err)
	if f.Protocol("a") != 0 || f.State("a", key) != absent {
		t.Errorf("after a deletion the record is %v", f.record("a"))
	}
}
