package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// refusalLife outlasts the pause between a refused member's attempts.
const refusalLife = 5 * time.Second

type refusal struct {
	text string
	at   time.Time
}

func (r refusal) recent() string {
	if time.Since(r.at) > refusalLife {
		return ""
	}
	return r.text
}

// TLS returns the settings for both ends of a route. Every member proves the one key that seed
// gives; a certificate only carries its address and its cluster_id, so that a refusal can name them.
// The seed changes when the masters' key is rotated. Routes that are open stay so.
func (n *Node) TLS(seed func() []byte) *tls.Config {
	certificate := func() (*tls.Certificate, error) {
		key := ed25519.NewKeyFromSeed(seed())
		template := &x509.Certificate{Subject: pkix.Name{CommonName: n.cfg.ClusterAddress, Organization: []string{n.cfg.ClusterID}}}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
		GetClientCertificate:   func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate() },
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true, // There is no chain to verify, only the key.
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			return n.verify(state.PeerCertificates[0], ed25519.NewKeyFromSeed(seed()).Public().(ed25519.PublicKey))
		},
	}
}

func (n *Node) verify(theirs *x509.Certificate, key ed25519.PublicKey) error {
	address, id := theirs.Subject.CommonName, strings.Join(theirs.Subject.Organization, "")
	var text string
	switch {
	case !slices.Contains(n.cfg.ClusterPeers, address) && !key.Equal(theirs.PublicKey):
		return errors.New("it is not a member of this cluster")
	case !key.Equal(theirs.PublicKey):
		text = fmt.Sprintf("%s has another master.pem than %s", address, n.cfg.ClusterAddress)
	case id != n.cfg.ClusterID:
		text = n.mismatch(address, "cluster_id", wire.Clip(id, wire.MaxName), n.cfg.ClusterID)
	case !slices.Contains(n.cfg.ClusterPeers, address):
		return fmt.Errorf("%q is not in the cluster_peers of %s", wire.Clip(address, wire.MaxName), n.cfg.ClusterAddress)
	default:
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.refusals[address] = refusal{text, time.Now()}
	return errors.New(text)
}
