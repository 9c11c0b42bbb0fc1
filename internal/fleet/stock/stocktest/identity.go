package stocktest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"sync"

	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
)

// An Identity is an RSA key pair. Making one is slow, so any number of stand-ins may share it.
type Identity struct {
	Private *rsa.PrivateKey
	PEM     string // the public key, as a minion sends it
	Tok     []byte // the proof that goes with each request

	publishKeys sync.Map // each that has been unwrapped, by the master's signature of it
}

// NewIdentity makes a key pair of Salt's default size.
func NewIdentity() (*Identity, error) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	der, derErr := x509.MarshalPKIXPublicKey(&private.PublicKey)
	tok, tokErr := saltcrypt.SignRaw(private, []byte("salt"))
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
	return &Identity{Private: private, PEM: string(public), Tok: tok}, errors.Join(derErr, tokErr)
}

func (i *Identity) unwrapKey(with saltcrypt.Algorithms, wrapped []byte) (saltcrypt.Key, error) {
	text, err := with.Unwrap(i.Private, wrapped)
	if err != nil {
		return saltcrypt.Key{}, err
	}
	return saltcrypt.ParseKey(string(text))
}

// publishKey unwraps the publish key, and checks the master's signature of it. With reuse, a signature
// that was checked before stands for its key.
func (i *Identity) publishKey(with saltcrypt.Algorithms, master *rsa.PublicKey, wrapped, signature []byte, reuse bool) (saltcrypt.Key, error) {
	if known, ok := i.publishKeys.Load(string(signature)); ok && reuse {
		return known.(saltcrypt.Key), nil
	}
	key, err := i.unwrapKey(with, wrapped)
	if err != nil {
		return key, err
	}
	digest := sha256.Sum256([]byte(key.Text()))
	if !saltcrypt.VerifyRaw(master, hex.AppendEncode(nil, digest[:]), signature) {
		return key, errors.New("the master's signature of the publish key is wrong")
	}
	i.publishKeys.Store(string(signature), key)
	return key, nil
}

func parsePublicKey(text []byte) (*rsa.PublicKey, error) {
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(*rsa.PublicKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("the master's public key is not an RSA key in PEM form")
}
