package master

import (
	"bytes"
	"errors"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

var errKeyEnded = errors.New("its key has been succeeded or retired")

// vouch has Salt's master key sign the master's own, for the minions that trust only that one.
func (m *Master) vouch() error {
	salt, err := saltdata.ReadPrivateKey(m.Config.SaltKeyPath())
	if err != nil {
		m.log.Warn("minions that come from Salt will need master_finger to trust this master", "error", err)
	} else if salt != nil {
		m.Identity, err = m.Identity.VouchedBy(salt)
		return err
	}
	return nil
}

// succeed gives the peer's key the place of the one that has signed for it. Without good proof it
// does nothing, and the key is a stranger's.
func (m *Master) succeed(p *link.Peer, proof *wire.Endorsement) error {
	previous := proof.GetKey()
	state := m.Keys.State(p.ID, previous)
	if proof == nil || (state != wire.KeyState_KEY_ACCEPTED && state != wire.KeyState_KEY_PENDING) ||
		m.Keys.State(p.ID, p.Key) == state || !p.Succeeds(proof, m.Identity.Public) || m.hasLiveSuccessor(p.ID, previous) {
		return nil
	}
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

// keyEnded closes what was opened with a key that is no longer good, though its minion stays.
func (m *Master) keyEnded(id string, key []byte) {
	if s := m.sessions.get(id); s != nil && bytes.Equal(s.peer.Key, key) {
		s.Close(errKeyEnded)
	}
	m.tree.CloseLink(id, key)
	if server := m.stock.server.Load(); server != nil && link.IsRSA(key) {
		server.Forget(id)
	}
}
