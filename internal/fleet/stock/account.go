package stock

import (
	"bytes"
	"crypto/rsa"
	"hash/maphash"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxNonces is how many requests a session key seals before its minion must sign in for another.
// All their nonces are kept, so a replay is known exactly, whatever the minion's clock says.
const maxNonces = 2048

// An account is an accepted minion that has signed in since the master started. All its
// processes share it: the daemon, its jobs, and salt-call.
type account struct {
	id     string
	key    []byte
	public *rsa.PublicKey

	// Under the lock of accounts. Anyone can send a sign-in, so one must not displace the second.
	address       string // of its latest sign-in
	provenAddress string // of its latest request

	mu           sync.Mutex
	sessionKey   saltcrypt.Key
	keyMade      time.Time
	nonceSeed    maphash.Seed
	nonces       []uint64
	signedInWith [4]bool // by protocol

	session     *session
	unannounced bool   // it has started, and its start events wait for its session
	reported    []byte // the grains of its latest request for pillar, unless its session has the same
	peerAnswers []peerAnswer
}

// A peerAnswer is the returns of a job that a minion published, until it collects them.
type peerAnswer struct {
	jid     string
	returns *data.Map
}

func (a *account) currentSession() *session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.session
}

// keyOf returns the key that seals a minion's requests in protocol 3. A sign-in never changes it:
// anyone can send one, and the minion's other processes still hold the old key.
func (s *Server) keyOf(a *account) saltcrypt.Key {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s.hasExpired(a.keyMade) || len(a.nonces) >= maxNonces {
		a.sessionKey, a.keyMade, a.nonces = saltcrypt.NewKey(), time.Now(), nil
	}
	return a.sessionKey
}

// noteNonce returns how often the nonce has come before. key is the one that sealed it.
func (a *account) noteNonce(key saltcrypt.Key, nonce string) (before int, isCurrent bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if key != a.sessionKey {
		return 0, false
	}
	hash := maphash.String(a.nonceSeed, nonce)
	for _, seen := range a.nonces {
		if seen == hash {
			before++
		}
	}
	if before < maxResends { // Or replays would use the key up.
		a.nonces = append(a.nonces, hash)
	}
	return before, true
}

type accounts struct {
	mu   sync.Mutex
	byID map[string]*account

	// By IP address. An address proves nothing: these decide only what a connection may cost, and whom a job waits for.
	signedIn, unbound counts
}

type counts map[string]int

func (c *counts) add(address string, change int) {
	if *c == nil {
		*c = counts{}
	}
	if (*c)[address] += change; (*c)[address] <= 0 {
		delete(*c, address)
	}
}

func (t *accounts) get(id string) *account {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id]
}

func (t *accounts) open(id string, key []byte, public *rsa.PublicKey, address string) *account {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.byID[id]
	if a != nil {
		t.signedIn.add(a.address, -1)
	}
	if a == nil || !bytes.Equal(a.key, key) {
		if a != nil {
			t.signedIn.add(a.provenAddress, -1)
		}
		a = &account{id: id, key: key, public: public, nonceSeed: maphash.MakeSeed()}
	}
	if t.byID == nil {
		t.byID = map[string]*account{}
	}
	t.byID[id], a.address = a, address
	t.signedIn.add(address, 1)
	return a
}

// heardFrom notes where a request that is the minion's own came from.
func (t *accounts) heardFrom(a *account, address string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[a.id] == a && a.provenAddress != address {
		t.signedIn.add(a.provenAddress, -1)
		t.signedIn.add(address, 1)
		a.provenAddress = address
	}
}

func (t *accounts) remove(id string) (was bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.byID[id]
	if a != nil {
		t.signedIn.add(a.address, -1)
		t.signedIn.add(a.provenAddress, -1)
		delete(t.byID, id)
	}
	return a != nil
}

func (t *accounts) anySignedInAt(address string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.signedIn[address] > 0
}

func (t *accounts) countUnbound(address string, change int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unbound.add(address, change)
}

func (t *accounts) anyUnboundAt(address string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unbound[address] > 0
}
