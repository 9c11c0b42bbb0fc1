package fleettest

import (
	"crypto/ed25519"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/stock/stocktest"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func publicOf(key ed25519.PrivateKey) []byte { return key.Public().(ed25519.PublicKey) }

// succeed asks how the client's key stands, with a proof that a key of Salt's has signed.
func (c *client) succeed(previous *stocktest.Identity, id string, next, master []byte) wire.KeyState {
	c.t.Helper()
	proof, err := link.Succession(previous.Private, id, next, master)
	check(c.t, err)
	reply, err := c.Enrol(c.ctx, &wire.EnrolRequest{Succession: proof})
	check(c.t, err)
	return reply.GetState()
}

func TestASuccessionHoldsForOneIDKeyAndMaster(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	m.signedIn("a")
	m.signedIn("banned")
	m.changeKey("banned", wire.KeyState_KEY_ACCEPTED, wire.KeyState_KEY_REJECTED)
	next, own := m.dial("a", newKey()), m.Identity.Public()
	key, stranger := publicOf(next.key), publicOf(newKey())
	for name, state := range map[string]wire.KeyState{
		"for another id":     next.succeed(usualRSA(), "b", key, own),
		"for another key":    next.succeed(usualRSA(), "a", stranger, own),
		"for another master": next.succeed(usualRSA(), "a", key, stranger),
		"by another key":     next.succeed(otherRSA(), "a", key, own),
		"by a rejected key":  m.dial("banned", next.key).succeed(usualRSA(), "banned", key, own),
	} {
		if state == wire.KeyState_KEY_ACCEPTED {
			t.Errorf("a proof %s was taken", name)
		}
	}
	if state := next.succeed(usualRSA(), "a", key, own); state != wire.KeyState_KEY_ACCEPTED {
		t.Errorf("with a good proof, the new key is %v", state)
	}
}
