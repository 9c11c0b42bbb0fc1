package fleettest

import (
	"crypto/ed25519"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func publicOf(key ed25519.PrivateKey) []byte { return key.Public().(ed25519.PublicKey) }

// succeed asks how the client's key stands, with a proof that previous has signed.
func (c *client) succeed(previous ed25519.PrivateKey, id string, next, master []byte) wire.KeyState {
	c.t.Helper()
	proof, err := link.Succession(previous, id, next, master)
	check(c.t, err)
	reply, err := c.Enrol(c.ctx, &wire.EnrolRequest{Succession: proof})
	check(c.t, err)
	return reply.GetState()
}

func TestASuccessorKeepsFactsAndJobsAndEndsTheOldKey(t *testing.T) {
	m := startMaster(t)
	old := m.accepted("a")
	session := old.open(hello(t, data.MapOf("role", "web")))
	watch := m.run("a", "test.echo", "x")
	jid := session.next().GetJob().GetJid()

	next := m.dial("a", newKey())
	if state := next.succeed(old.key, "a", publicOf(next.key), m.Identity.Public); state != wire.KeyState_KEY_ACCEPTED {
		t.Fatalf("the new key is %v", state)
	}
	_ = session.end() // It returns only if the master closes it.
	m.want(watch, kinds{"a": wire.Outcome_LOST})
	if state := m.Keys.State("a", publicOf(old.key)); state != wire.KeyState_KEY_ABSENT {
		t.Errorf("the old key is %v", state)
	}
	m.wantMatch("G@role:web", "a")
	next.open(hello(t, nil)).answer(returnOf(t, jid, "late"))
	m.awaitLookup(jid, kinds{"a": wire.Outcome_RETURNED})

	third := m.dial("a", newKey())
	if state := third.succeed(old.key, "a", publicOf(third.key), m.Identity.Public); state != wire.KeyState_KEY_ABSENT {
		t.Errorf("a key that has ended made another %v", state)
	}
}

func TestASuccessionHoldsForOneIDKeyAndMaster(t *testing.T) {
	m := startMaster(t)
	old, other, banned := m.accepted("a"), m.accepted("b"), m.enrolled("c", wire.KeyState_KEY_REJECTED)
	next, own := m.dial("a", newKey()), m.Identity.Public
	key, stranger := publicOf(next.key), publicOf(newKey())
	for name, state := range map[string]wire.KeyState{
		"for another id":          next.succeed(old.key, "b", key, own),
		"for another key":         next.succeed(old.key, "a", stranger, own),
		"for another master":      next.succeed(old.key, "a", key, stranger),
		"by another minion's key": next.succeed(other.key, "a", key, own),
		"by a rejected key":       m.dial("c", next.key).succeed(banned.key, "c", key, own),
	} {
		if state == wire.KeyState_KEY_ACCEPTED {
			t.Errorf("a proof %s was taken", name)
		}
	}
	if state := m.Keys.State("a", publicOf(old.key)); state != wire.KeyState_KEY_ACCEPTED {
		t.Errorf("the old key is %v", state)
	}
}
