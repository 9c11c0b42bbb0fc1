package master

import (
	"bytes"
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

var errKeyEnded = errors.New("its RSA key has been retired")

// vouch has Salt's master key sign the master's own, for the minions that trust only that one.
func (m *Master) vouch() error {
	salt, err := saltdata.ReadPrivateKey(m.Config.SaltKeyPath())
	if err != nil {
		m.log.Warn("minions that come from Salt will need master_finger to trust this master", "error", err)
	} else if salt != nil {
		return m.Identity.BeVouchedBy(salt)
	}
	return nil
}

// greet follows a rotation that the master has yet to see, so that the peer's first call is not refused.
func (m *Master) greet(ctx context.Context, p *link.Peer) {
	if p.Claim.GetLineage() != nil && m.Keys.Owner(p.ID, p.Key) == nil && m.catchUp(ctx) == nil {
		_ = m.succeed(p, nil) // Enrol tries again, and says why.
	}
}

// predecessor returns the accepted or pending key of the id that has signed for the peer's, or nil.
func (m *Master) predecessor(p *link.Peer, fromSalt *wire.Endorsement) []byte {
	holdsID := func(key []byte) bool {
		state := m.Keys.State(p.ID, key)
		return state == wire.KeyState_KEY_ACCEPTED || state == wire.KeyState_KEY_PENDING
	}
	if holdsID(p.Key) {
		return nil
	} else if rotated := p.Claim.Predecessor(holdsID); rotated != nil {
		return rotated
	} else if salt := fromSalt.GetKey(); salt != nil && holdsID(salt) && p.Succeeds(fromSalt, m.Identity.Public()) && !m.hasLiveSuccessor(p.ID, salt) {
		return salt
	}
	return nil
}

// succeed gives the peer's key the place of the one that has signed for it. Without good proof it
// does nothing, and the key is a stranger's.
func (m *Master) succeed(p *link.Peer, fromSalt *wire.Endorsement) error {
	previous := m.predecessor(p, fromSalt)
	if previous == nil {
		return nil
	}
	state := m.Keys.State(p.ID, previous)
	done, err := m.Keys.Succeed(p.ID, previous, p.Key)
	if done && state == wire.KeyState_KEY_ACCEPTED {
		m.log.Info("a minion has proved a new key with its old one", "minion", p.ID, "address", p.Address)
		m.Audit.Add(&wire.AuditEntry{
			Kind: audit.Key, User: "succession", Detail: "accepted", Minions: []string{p.ID}, Outcomes: []string{link.Fingerprint(p.Key)},
		})
	}
	return err
}

// hasLiveSuccessor reports whether previous has already handed over to a key that is connected.
// Two machines that share Salt's key would otherwise take the id from each other in turn.
func (m *Master) hasLiveSuccessor(id string, previous []byte) bool {
	minion := m.Roster.Get(id)
	if minion == nil || bytes.Equal(m.Keys.Current(id, minion.Key), previous) {
		return false
	}
	if s := m.sessions.get(id); s != nil {
		return !bytes.Equal(s.peer.Key, previous)
	}
	return minion.Connected()
}

// keyEnded closes what was opened with a key of Salt's that is no longer good, though its minion stays.
// A session outlasts the rotation of one of Brine's.
func (m *Master) keyEnded(id string, key []byte) {
	if !link.IsRSA(key) {
		return
	}
	if s := m.sessions.get(id); s != nil && bytes.Equal(s.peer.Key, key) {
		s.Close(errKeyEnded)
	}
	if server := m.stock.server.Load(); server != nil {
		server.Forget(id)
	}
}

// ownerOf returns the owner of the peer's key if that is accepted, or was when the peer opened its session.
func (m *Master) ownerOf(p *link.Peer) []byte {
	if owner := m.Keys.Owner(p.ID, p.Key); owner != nil {
		return owner
	} else if s := m.sessions.get(p.ID); s != nil && s.peer == p {
		return s.owner
	}
	return nil
}
