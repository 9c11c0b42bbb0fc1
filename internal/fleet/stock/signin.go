package stock

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	// In protocol 2 all minions seal requests with one key, so none can prove who it is. In 3 each has its own.
	sharedProtocol = 2
	provenProtocol = 3

	// bindPatience is how long jobs wait for a minion that has signed in, and is about to be bound.
	bindPatience = 15 * time.Second

	// Enough sign-ins are under way for new keys to share a sync, and few enough for each to end well within a second.
	signInsPerProcessor = 32
)

// badLoad is the reply that makes a minion sign in again.
const badLoad = "bad load"

// An applicant is a sign-in that is well formed.
type applicant struct {
	load
	id         string
	key        []byte
	public     *rsa.PublicKey
	protocol   int
	algorithms saltcrypt.Algorithms
}

func (s *Server) signIn(ctx context.Context, c *requester, e *envelope) (data.Value, error) {
	if command := e.clear.text("cmd"); command != "_auth" {
		return nil, fmt.Errorf("only sign-in is taken in clear, not %q", wire.Clip(command, wire.MaxName))
	}
	a := &applicant{load: e.clear, id: e.clear.text("id"), protocol: min(e.version, provenProtocol)}
	if err := config.ValidID(a.id); err != nil {
		return nil, err
	}
	var err error
	switch a.algorithms, err = saltcrypt.ParseAlgorithms(a.text("enc_algo"), a.text("sig_algo")); {
	case errors.Is(err, saltcrypt.ErrEncryption):
		return s.refuse(c, a.id, err, clearReply("bad enc algo")), nil
	case err != nil:
		return s.refuse(c, a.id, err, clearReply("bad sig algo")), nil
	}
	if err := s.lobby.enter(ctx); err != nil {
		return nil, err
	}
	defer s.lobby.leave()
	if err = errors.Join(s.checkProtocol(a.protocol), a.readKey()); err != nil {
		return s.refuse(c, a.id, err, badLoad), nil
	}
	verdict, err := s.enrol(link.WithPeer(ctx, a.id, a.key, c), c, a)
	if err != nil {
		return s.refuse(c, a.id, err, badLoad), nil
	}
	return s.signVerdict(ctx, a, verdict)
}

func clearReply(problem string) *data.Map {
	return data.MapOf("enc", "clear", "load", data.MapOf("ret", problem))
}

func (s *Server) refuse(c *requester, id string, cause error, reply data.Value) data.Value {
	s.complaints.warn(id, "refused a Salt minion", "minion", id, "address", c.address, "cause", wire.Clip(cause.Error(), wire.MaxNotice))
	return reply
}

func (s *Server) checkProtocol(protocol int) error {
	switch {
	case protocol < sharedProtocol:
		return errors.New("it is too old to be served; upgrade it to Salt 3006 or later")
	case protocol < s.Config.MinimumAuthVersion:
		return errors.New("it speaks protocol 2, in which one minion can pose as another; " +
			"upgrade it to Salt 3006.12, 3007.4 or later, or set minimum_auth_version: 2")
	}
	return nil
}

func (a *applicant) readKey() (err error) {
	if a.key, err = link.ParsePublicPEM(a.text("pub")); err != nil {
		return fmt.Errorf("its key: %w", err)
	}
	parsed, _ := x509.ParsePKIXPublicKey(a.key)
	if a.public, _ = parsed.(*rsa.PublicKey); a.public == nil {
		return errors.New("its key is not RSA")
	}
	return nil
}

var errDowngrade = errors.New("it speaks protocol 2, and this id has spoken 3; to let it go back, delete its key")

// enrol returns a refusal, or the keys of an accepted minion, wrapped so that only it can read them.
func (s *Server) enrol(ctx context.Context, c *requester, a *applicant) (*data.Map, error) {
	request := &wire.EnrolRequest{Offer: true, AutosignGrains: map[string]string{}}
	for name, value := range a.nested("autosign_grains").All() {
		request.AutosignGrains[data.Str(name)] = data.Str(value)
	}
	standing, err := s.Master.Enrol(ctx, request)
	if err != nil {
		return nil, err
	} else if state := standing.GetState(); state != wire.KeyState_KEY_ACCEPTED {
		return data.MapOf("ret", state == wire.KeyState_KEY_PENDING), nil
	}
	if highest, err := s.Master.Admit(ctx, 0); err != nil {
		return nil, err
	} else if a.protocol < highest {
		return nil, errDowngrade
	}
	account := s.accounts.open(a.id, a.key, a.public, c.address)
	account.mu.Lock()
	account.signedInWith[a.protocol] = true
	account.mu.Unlock()
	s.expect(ctx, account, c.address)
	return s.welcome(a, account)
}

// expect holds jobs for a minion that may be one of the subscribers that are not yet bound.
// With none at its address it is salt-call, which is never waited for.
func (s *Server) expect(ctx context.Context, a *account, address string) {
	if a.currentSession() == nil && s.accounts.anyUnboundAt(address) {
		s.Master.Expect(ctx, bindPatience)
	}
}

func (s *Server) welcome(a *applicant, account *account) (*data.Map, error) {
	shared, signature, err := s.sharedKey()
	if err != nil {
		return nil, err
	}
	port := s.Publishing.Addr().(*net.TCPAddr).Port
	welcome := data.MapOf("enc", "pub", "pub_key", s.key.publicPEM, "publish_port", port, "sig", signature)
	return welcome, errors.Join(a.wrap(welcome, "aes", []byte(shared.Text())), a.wrap(welcome, "session", []byte(s.keyOf(account).Text())))
}

func (a *applicant) wrap(into *data.Map, name string, secret []byte) error {
	wrapped, err := a.algorithms.WrapFor(a.public, secret)
	into.Set(name, wrapped)
	return err
}

// signVerdict does all the private-key work of a sign-in, unless the minion gives up while it waits for a turn.
func (s *Server) signVerdict(ctx context.Context, a *applicant, verdict *data.Map) (data.Value, error) {
	if err := s.signInTurns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.signInTurns.Release(1)
	if verdict.Has("pub_key") {
		if err := s.proveKey(a, verdict); err != nil {
			return nil, err
		}
	}
	verdict.Set("nonce", a.text("nonce"))
	packed, err := data.Pack(verdict)
	if err != nil {
		return nil, err
	}
	signature, err := a.algorithms.Signature(s.key.private, packed)
	return data.MapOf("enc", "clear", "load", packed, "sig", signature), err
}

func (s *Server) proveKey(a *applicant, welcome *data.Map) error {
	if s.key.vouching != nil {
		signature, err := s.key.vouching(a.algorithms)
		if err != nil {
			return err
		}
		welcome.Set("pub_sig", signature)
	}
	if !a.Has("token") {
		return nil
	}
	token, err := a.algorithms.Unwrap(s.key.private, a.raw("token"))
	if err != nil { // The minion says what is wrong when it finds no token.
		s.complaints.warn(a.id, "a Salt minion has pinned another master's key", "minion", a.id, "key", s.Config.SaltKeyPath())
		return nil //nolint:nilerr // See above.
	}
	return a.wrap(welcome, "token", token)
}
