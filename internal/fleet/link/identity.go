// Package link carries Brine's connections: mutual TLS between minions and masters, and Unix
// sockets between commands and daemons.
//
// There is no certificate authority. Each side has an Ed25519 key and proves it in the handshake;
// a certificate is only the envelope for that key, for the keys that vouch for it and, from a minion,
// for the id that it claims. The master decides whether it has accepted that pair, and the minion pins the master's key.
package link

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// An Identity is a name and the private key that proves it. One that was loaded from a file follows
// the rotations of that file, whichever process makes them.
type Identity struct {
	Name string
	path string // empty if the key is only in memory

	mu   sync.Mutex
	key  *ownKey
	read fs.FileInfo     // the file, when it was last read
	salt *rsa.PrivateKey // vouches for each key; may be nil
}

// An ownKey is one key of an identity. It never changes.
type ownKey struct {
	keyFile
	claim       Claim
	certificate tls.Certificate
}

// NewIdentity returns the identity of name under key.
func NewIdentity(name string, key ed25519.PrivateKey) (*Identity, error) {
	i := &Identity{Name: name}
	return i, i.use(keyFile{private: key})
}

// use makes the certificate of a key, and puts that key in force.
func (i *Identity) use(file keyFile) (err error) {
	claim := Claim{&wire.KeyClaim{Key: file.public(), Lineage: file.lineage}}
	if i.salt != nil {
		if claim.Voucher, err = endorse(i.salt, vouching(claim.GetKey())); err != nil {
			return err
		}
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: i.Name},
		NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // Never checked: the key is what counts.
	}
	if claim.Lineage != nil || claim.Voucher != nil {
		encoded, _ := proto.Marshal(claim.KeyClaim) // Bytes always encode.
		template.ExtraExtensions = []pkix.Extension{{Id: claimExtension, Value: encoded}}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, file.public(), file.private)
	if err != nil {
		return fmt.Errorf("making a certificate for %q: %w", i.Name, err)
	}
	i.key = &ownKey{file, claim, tls.Certificate{Certificate: [][]byte{der}, PrivateKey: file.private}}
	return nil
}

// BeVouchedBy has Salt's master key vouch for this identity's key, and for its successors.
func (i *Identity) BeVouchedBy(salt *rsa.PrivateKey) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.salt = salt
	return i.use(i.key.keyFile)
}

func (i *Identity) current() *ownKey {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.followFile()
	return i.key
}

// Claim returns what the identity shows of itself.
func (i *Identity) Claim() Claim { return i.current().claim }

// Public returns the key in force.
func (i *Identity) Public() ed25519.PublicKey { return i.current().public() }

// PrivateFingerprint is the fingerprint that salt-key shows for master.pem.
func (i *Identity) PrivateFingerprint() string { return Fingerprint(i.current().private) }

// Derive returns a 32-byte secret that every holder of the key in force gets for the same purpose.
func (i *Identity) Derive(purpose string) []byte { return derive(i.current().private.Seed(), purpose) }

// DeriveLasting is Derive for a secret that outlasts rotations, as one must that stored data is sealed with.
func (i *Identity) DeriveLasting(purpose string) []byte {
	return derive(i.current().lastingSecret(), purpose)
}

func derive(secret []byte, purpose string) []byte {
	derived, _ := hkdf.Key(sha256.New, secret, nil, "brine "+purpose, 32) // It fails only for far greater lengths.
	return derived
}

// protocolName is offered through ALPN, so that a stray TLS client is turned away in the handshake.
const protocolName = "brine"

func (i *Identity) tlsConfig(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		NextProtos:                  protocols,
		GetCertificate:              func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &i.current().certificate, nil },
		GetClientCertificate:        func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &i.current().certificate, nil },
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // There is no chain to verify. Dial checks the pinned key.
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
}
