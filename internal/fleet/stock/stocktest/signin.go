package stocktest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Salt's defaults.
const (
	authTimeout    = 5 * time.Second
	authTries      = 7
	acceptanceWait = 10 * time.Second
)

// The refusals of a sign-in.
var (
	ErrPending  = errors.New("the key is pending")
	ErrRejected = errors.New("the key is rejected")
	ErrFull     = errors.New("the master is full")
)

// Credentials are what a sign-in gives.
type Credentials struct {
	Master      *rsa.PublicKey
	Publish     saltcrypt.Key
	Request     saltcrypt.Key // the session key, or under protocol 2 the publish key
	PublishPort int
}

// Credentials returns those of the latest sign-in, or nil.
func (m *Minion) Credentials() *Credentials { return m.credentials.Load() }

// SignIns returns how many sign-in requests the minion has begun.
func (m *Minion) SignIns() int { return int(m.signIns.Load()) }

// signInAgain replaces stale credentials, for as long as it takes. Requests that find them stale together share one sign-in.
func (m *Minion) signInAgain(ctx context.Context, stale *Credentials) error {
	m.signingIn.Lock()
	defer m.signingIn.Unlock()
	for failures := 0; m.Credentials() == stale; {
		try, cancel := context.WithTimeout(ctx, authTimeout)
		err := m.SignIn(try)
		var unanswered noAnswer
		switch {
		case errors.As(err, &unanswered):
			<-try.Done() // libzmq hides a refused or broken connection: Salt sees only the timeout.
			if failures++; failures%authTries == 0 {
				err = sleep(ctx, cmp.Or(m.AcceptanceWait, acceptanceWait))
			} else {
				err = ctx.Err()
			}
		case errors.Is(err, ErrPending), errors.Is(err, ErrFull):
			err = sleep(ctx, cmp.Or(m.AcceptanceWait, acceptanceWait))
		}
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

// noAnswer marks a failure of the connection, which Salt retries.
type noAnswer struct{ error }

func (e noAnswer) Unwrap() error { return e.error }

// SignInLoad returns the load of a sign-in, without a token.
func (m *Minion) SignInLoad() *data.Map {
	load := data.MapOf("cmd", "_auth", "id", m.ID, "nonce", newNonce(), "pub", m.Identity.PEM)
	if m.protocol() >= 3 {
		load.Update(m.algorithmNames())
	}
	return load
}

// Clear returns the envelope of a load that is not encrypted.
func (m *Minion) Clear(load *data.Map) []byte {
	return Pack(data.MapOf("enc", "clear", "load", load, "version", m.protocol()))
}

// SignIn tries once, and checks the reply as a minion does.
func (m *Minion) SignIn(ctx context.Context) error {
	m.signIns.Add(1)
	load, master := m.SignInLoad(), m.MasterKey
	if old := m.Credentials(); old != nil {
		master = old.Master
	}
	var token []byte
	if master != nil {
		token = []byte(saltcrypt.NewKey().Text())
		wrapped, err := m.algorithms().WrapFor(master, token)
		if err != nil {
			return err
		}
		load.Set("token", string(wrapped))
	}
	reply, err := Exchange(ctx, m.Address, m.Clear(load))
	if err != nil {
		return noAnswer{err}
	}
	wrapper, _ := reply.(*data.Map)
	signed := Bytes(wrapper.Value("load"))
	answer, err := data.UnpackMap(signed)
	if err != nil {
		return fmt.Errorf("the master answered a sign-in with %.200s", data.Repr(reply))
	}
	if master == nil && answer.Has("pub_key") {
		if master, err = parsePublicKey(Bytes(answer.Value("pub_key"))); err != nil {
			return err
		}
	}
	if master != nil && m.algorithms().Verify(master, signed, Bytes(wrapper.Value("sig"))) != nil {
		return errors.New("the reply to a sign-in is not signed by the pinned master")
	}
	if !data.Equal(answer.Value("nonce"), load.Value("nonce")) {
		return errors.New("the reply to a sign-in has another nonce")
	}
	switch refusal, refused := answer.Get("ret"); {
	case !refused:
		return m.takeCredentials(answer, master, token)
	case data.Equal(refusal, "full"):
		return ErrFull
	case data.Truthy(refusal):
		return ErrPending
	}
	return ErrRejected
}

func (m *Minion) takeCredentials(answer *data.Map, master *rsa.PublicKey, token []byte) (err error) {
	if offered, err := parsePublicKey(Bytes(answer.Value("pub_key"))); err != nil || !offered.Equal(master) {
		return errors.New("the master's public key is not the pinned one")
	}
	if token != nil && !m.Thrifty {
		if got, err := m.algorithms().Unwrap(m.Identity.Private, Bytes(answer.Value("token"))); err != nil || !bytes.Equal(got, token) {
			return errors.New("the master did not return the token")
		}
	}
	c := &Credentials{Master: master}
	c.PublishPort, _ = answer.Value("publish_port").(int)
	if c.Publish, err = m.Identity.publishKey(m.algorithms(), master, Bytes(answer.Value("aes")), Bytes(answer.Value("sig")), m.Thrifty); err != nil {
		return fmt.Errorf("the publish key: %w", err)
	}
	if c.Request = c.Publish; m.protocol() >= 3 {
		if c.Request, err = m.Identity.unwrapKey(m.algorithms(), Bytes(answer.Value("session"))); err != nil {
			return fmt.Errorf("the session key: %w", err)
		}
	}
	m.credentials.Store(c)
	return nil
}
