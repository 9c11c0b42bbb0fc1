package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// An authority issues a peer's certificates. All share one key, which is quicker to make and no quicker to use.
type authority struct {
	path string // of its own certificate
	self *x509.Certificate
	key  *rsa.PrivateKey
}

func newAuthority(dir string) (_ *authority, err error) {
	a := &authority{path: filepath.Join(dir, "ca.crt"), self: &x509.Certificate{
		Subject: pkix.Name{CommonName: "bench"}, NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	if a.key, err = rsa.GenerateKey(rand.Reader, 2048); err != nil {
		return nil, err
	}
	return a, errors.Join(os.MkdirAll(dir, 0o700), a.sign(a.self, a.path))
}

func (a *authority) sign(template *x509.Certificate, path string) error {
	der, err := x509.CreateCertificate(rand.Reader, template, a.self, a.key.Public(), a.key)
	return errors.Join(err, writePEM(path, "CERTIFICATE", der))
}

// issue writes base.crt and base.key.
func (a *authority) issue(name, base string) error {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: a.self.NotAfter, DNSNames: []string{name}, IPAddresses: []net.IP{{127, 0, 0, 1}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	return errors.Join(a.sign(template, base+".crt"), writePEM(base+".key", "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(a.key)))
}

func writePEM(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}
