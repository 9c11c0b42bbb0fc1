package link

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// An endorsement is one key's signature for another. RSA keys sign with PSS, which Salt's protocol
// never uses, so that nothing signed there can pass for one.

// statement returns the digest of a purpose and some fields, none of which can run into the next.
func statement(purpose string, fields ...[]byte) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "brine %s %q", purpose, fields))
	return sum[:]
}

func endorse(signer crypto.Signer, digest []byte) (e *wire.Endorsement, err error) {
	e = &wire.Endorsement{}
	var options crypto.SignerOpts = crypto.Hash(0)
	switch public := signer.Public().(type) {
	case ed25519.PublicKey:
		e.Key = public
	case *rsa.PublicKey:
		options = &rsa.PSSOptions{SaltLength: rsa.PSSSaltLengthEqualsHash, Hash: crypto.SHA256}
		e.Key, err = RSAKey(public)
	default:
		err = errors.New("it is not an Ed25519 or RSA key")
	}
	if err == nil {
		e.Signature, err = signer.Sign(rand.Reader, digest, options)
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

// Succession returns proof, good at one master only, that a key of id hands over to next.
func Succession(previous crypto.Signer, id string, next, master []byte) (*wire.Endorsement, error) {
	return endorse(previous, succession(id, next, master))
}

// Succeeds reports whether the key in proof hands the peer's id over to the peer's key, at master.
func (p *Peer) Succeeds(proof *wire.Endorsement, master []byte) bool {
	return endorses(proof, succession(p.ID, p.Key, master))
}

// voucherExtension carries an endorsement in a master's certificate. 2.999 is the arc that needs no registration.
var voucherExtension = asn1.ObjectIdentifier{2, 999, 4506, 1}

// VouchedBy returns the identity with a certificate in which Salt's master key vouches for it.
func (i *Identity) VouchedBy(salt *rsa.PrivateKey) (*Identity, error) {
	voucher, err := endorse(salt, statement("master", i.Public))
	if err != nil {
		return nil, err
	}
	encoded, _ := proto.Marshal(voucher) // Bytes always encode.
	vouched, err := newIdentity(i.Name, i.private, pkix.Extension{Id: voucherExtension, Value: encoded})
	if err == nil {
		vouched.Voucher = voucher.GetKey()
	}
	return vouched, err
}

// voucherOf returns the key that vouches for the other side's, or nil.
func voucherOf(state tls.ConnectionState, key []byte) []byte {
	for _, extension := range state.PeerCertificates[0].Extensions {
		if voucher := new(wire.Endorsement); extension.Id.Equal(voucherExtension) {
			if proto.Unmarshal(extension.Value, voucher) == nil && IsRSA(voucher.GetKey()) && endorses(voucher, statement("master", key)) {
				return voucher.GetKey()
			}
			break
		}
	}
	return nil
}
