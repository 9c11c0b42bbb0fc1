// Package link carries Brine's connections: mutual TLS between minions and masters, and Unix
// sockets between commands and daemons.
//
// There is no certificate authority. Each side has an Ed25519 key and proves it in the handshake;
// a certificate is only the envelope for that key and, from a minion, the id that it claims.
// The master decides whether it has accepted that pair, and the minion pins the master's key.
package link

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/statedir"
)

// An Identity is a name and the private key that proves it.
type Identity struct {
	Name        string
	Public      ed25519.PublicKey
	Voucher     []byte // the key of Salt's that vouches for this one, or nil
	private     ed25519.PrivateKey
	certificate tls.Certificate
}

// NewIdentity returns the identity of name under key.
func NewIdentity(name string, key ed25519.PrivateKey) (*Identity, error) {
	return newIdentity(name, key)
}

func newIdentity(name string, key ed25519.PrivateKey, extensions ...pkix.Extension) (*Identity, error) {
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // Never checked: the key is what counts.

		ExtraExtensions: extensions,
	}
	public, _ := key.Public().(ed25519.PublicKey)
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return nil, fmt.Errorf("making a certificate for %q: %w", name, err)
	}
	return &Identity{Name: name, Public: public, private: key, certificate: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}}, nil
}

// NewKey makes a key pair. The private key is as LoadIdentity reads it.
func NewKey() (public ed25519.PublicKey, privatePEM []byte) {
	public, key, _ := ed25519.GenerateKey(nil) // The system's random source does not fail.
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	return public, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

// LoadIdentity reads the key at path, and creates it first if there is none.
func LoadIdentity(name, path string) (*Identity, error) {
	text, err := statedir.ReadOrCreate(path, func() []byte {
		_, private := NewKey()
		return private
	})
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return NewIdentity(name, key)
		}
	}
	return nil, fmt.Errorf("%s does not hold an Ed25519 private key; restore it, or remove it to make a new one", path)
}

// PrivateFingerprint is the fingerprint that salt-key shows for master.pem.
func (i *Identity) PrivateFingerprint() string { return Fingerprint(i.private) }

// protocolName is offered through ALPN, so that a stray TLS client is turned away in the handshake.
const protocolName = "brine"

func (i *Identity) tlsConfig(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		NextProtos:                  protocols,
		Certificates:                []tls.Certificate{i.certificate},
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // There is no chain to verify. Dial checks the pinned key.
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
}

// claimOf returns the name and key that the other side presented.
func claimOf(state tls.ConnectionState) (string, ed25519.PublicKey, error) {
	if len(state.PeerCertificates) > 0 {
		leaf := state.PeerCertificates[0]
		if key, ok := leaf.PublicKey.(ed25519.PublicKey); ok {
			return leaf.Subject.CommonName, key, nil
		}
	}
	return "", nil, errors.New("the other side has no Ed25519 key, so it is not Brine")
}

// Derive returns a 32-byte secret that every holder of this key gets for the same purpose.
func (i *Identity) Derive(purpose string) []byte {
	secret, _ := hkdf.Key(sha256.New, i.private.Seed(), nil, "brine "+purpose, 32) // It fails only for far greater lengths.
	return secret
}
