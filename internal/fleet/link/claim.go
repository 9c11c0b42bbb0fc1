package link

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/asn1"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// MaxHandovers is how many rotations a peer may have missed, and still follow.
const MaxHandovers = 64

// claimExtension carries a KeyClaim in a certificate. 2.999 is the arc that needs no registration.
var claimExtension = asn1.ObjectIdentifier{2, 999, 4506, 1}

// A Claim is a key, and the signatures of other keys for it. They are checked only when they are needed.
type Claim struct{ *wire.KeyClaim }

// claimOf returns the name and key that the other side presented.
func claimOf(state tls.ConnectionState) (string, Claim, error) {
	if len(state.PeerCertificates) > 0 {
		leaf, claim := state.PeerCertificates[0], &wire.KeyClaim{}
		for _, extension := range leaf.Extensions {
			if extension.Id.Equal(claimExtension) {
				_ = proto.Unmarshal(extension.Value, claim) // What cannot be read proves nothing.
			}
		}
		if claim.Key, _ = leaf.PublicKey.(ed25519.PublicKey); claim.Key != nil {
			return leaf.Subject.CommonName, Claim{claim}, nil
		}
	}
	return "", Claim{}, errors.New("the other side has no Ed25519 key, so it is not Brine")
}

func handover(next []byte) []byte { return statement("handover", next) }
func vouching(key []byte) []byte  { return statement("master", key) }

// Origin returns the first key of the line, which names it across rotations. It is the holder's own word.
func (c Claim) Origin() []byte {
	if c.GetLineage() == nil {
		return c.GetKey()
	}
	return c.GetLineage().GetOrigin()
}

func (c Claim) handovers() []*wire.Endorsement {
	all := c.GetLineage().GetHandovers()
	return all[max(0, len(all)-MaxHandovers):]
}

// Predecessor returns the earlier key that is known, if it has handed over to this one, directly or not. Otherwise it returns nil.
func (c Claim) Predecessor(isKnown func(key []byte) bool) []byte {
	handovers := c.handovers()
	first := slices.IndexFunc(handovers, func(e *wire.Endorsement) bool { return isKnown(e.GetKey()) })
	if first < 0 {
		return nil
	}
	for n := first; n < len(handovers); n++ { // Oldest first, so that a forgery costs one check.
		next := c.GetKey()
		if n+1 < len(handovers) {
			next = handovers[n+1].GetKey()
		}
		if IsRSA(handovers[n].GetKey()) || !endorses(handovers[n], handover(next)) {
			return nil
		}
	}
	return handovers[first].GetKey()
}

// Succeeds reports whether a key has handed over to this one.
func (c Claim) Succeeds(key []byte) bool {
	return c.Predecessor(func(earlier []byte) bool { return bytes.Equal(earlier, key) }) != nil
}

// SaltKey returns the master key of Salt's that vouches for this one, or nil.
func (c Claim) SaltKey() []byte {
	if voucher := c.GetVoucher(); IsRSA(voucher.GetKey()) && endorses(voucher, vouching(c.GetKey())) {
		return voucher.GetKey()
	}
	return nil
}
