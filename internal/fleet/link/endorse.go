package link

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"fmt"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// An endorsement is one key's signature for another. RSA keys sign with PSS, which Salt's protocol
// never uses, so that nothing signed there can pass for one.

// statement returns the digest of a purpose and some fields, none of which can run into the next.
func statement(purpose string, fields ...[]byte) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "brine %s %q", purpose, fields))
	return sum[:]
}

func endorse(signer *rsa.PrivateKey, digest []byte) (e *wire.Endorsement, err error) {
	e = &wire.Endorsement{}
	if e.Key, err = RSAKey(&signer.PublicKey); err == nil {
		e.Signature, err = rsa.SignPSS(rand.Reader, signer, crypto.SHA256, digest, &rsa.PSSOptions{SaltLength: rsa.PSSSaltLengthEqualsHash})
	}
	return e, err
}

func endorses(e *wire.Endorsement, digest []byte) bool {
	if len(e.GetKey()) == ed25519.PublicKeySize {
		return ed25519.Verify(e.GetKey(), digest, e.GetSignature())
	}
	parsed, _ := x509.ParsePKIXPublicKey(e.GetKey())
	public, isRSA := parsed.(*rsa.PublicKey)
	return isRSA && public.N.BitLen() <= maxRSABits && rsa.VerifyPSS(public, crypto.SHA256, digest, e.GetSignature(), nil) == nil
}

func succession(id string, next, master []byte) []byte {
	return statement("succession", []byte(id), next, master)
}

// Succession returns proof, good at one master only, that Salt's key of id hands over to next.
func Succession(previous *rsa.PrivateKey, id string, next, master []byte) (*wire.Endorsement, error) {
	return endorse(previous, succession(id, next, master))
}

// Succeeds reports whether the key of Salt's in proof hands the peer's id over to the peer's key, at master.
func (p *Peer) Succeeds(proof *wire.Endorsement, master []byte) bool {
	return IsRSA(proof.GetKey()) && endorses(proof, succession(p.ID, p.Key, master))
}
