package saltcrypt

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	_ "crypto/sha1" // for crypto.SHA1.New
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// Errors of ParseAlgorithms. Salt has a different refusal for each.
var (
	ErrEncryption = errors.New("unsupported encryption algorithm")
	ErrSignature  = errors.New("unsupported signing algorithm")
)

// Algorithms are the hashes that a minion chose for RSA: SHA-1, or SHA-224 in FIPS mode. Zero means SHA-1.
type Algorithms struct{ Wrap, Sign crypto.Hash }

// ParseAlgorithms reads a minion's enc_algo and sig_algo, which older minions leave out.
func ParseAlgorithms(enc, sig string) (Algorithms, error) {
	a := Algorithms{Wrap: hashNamed(enc, "OAEP-"), Sign: hashNamed(sig, "PKCS1v15-")}
	switch {
	case a.Wrap == 0:
		return Algorithms{}, fmt.Errorf("%w %.40q", ErrEncryption, enc)
	case a.Sign == 0:
		return Algorithms{}, fmt.Errorf("%w %.40q", ErrSignature, sig)
	}
	return a, nil
}

func hashNamed(name, scheme string) crypto.Hash {
	switch name {
	case "", scheme + "SHA1":
		return crypto.SHA1
	case scheme + "SHA224":
		return crypto.SHA224
	}
	return 0
}

func orSHA1(h crypto.Hash) crypto.Hash { return cmp.Or(h, crypto.SHA1) }

// SignName returns Salt's name for the signing algorithm.
func (a Algorithms) SignName() string {
	return "PKCS1v15-" + strings.ReplaceAll(orSHA1(a.Sign).String(), "-", "")
}

// WrapFor encrypts a short secret for the holder of a key, with OAEP.
func (a Algorithms) WrapFor(key *rsa.PublicKey, secret []byte) ([]byte, error) {
	return rsa.EncryptOAEP(orSHA1(a.Wrap).New(), rand.Reader, key, secret, nil)
}

// Unwrap undoes WrapFor.
func (a Algorithms) Unwrap(key *rsa.PrivateKey, wrapped []byte) ([]byte, error) {
	return rsa.DecryptOAEP(orSHA1(a.Wrap).New(), nil, key, wrapped, nil)
}

// Signature signs message, with PKCS #1 v1.5.
func (a Algorithms) Signature(key *rsa.PrivateKey, message []byte) ([]byte, error) {
	return rsa.SignPKCS1v15(nil, key, orSHA1(a.Sign), a.digest(message))
}

// Verify checks what Signature returns.
func (a Algorithms) Verify(key *rsa.PublicKey, message, signature []byte) error {
	return rsa.VerifyPKCS1v15(key, orSHA1(a.Sign), a.digest(message), signature)
}

func (a Algorithms) digest(message []byte) []byte {
	h := orSHA1(a.Sign).New()
	h.Write(message)
	return h.Sum(nil)
}

// ParsePrivateKey reads a master.pem or a minion.pem.
func ParsePrivateKey(text []byte) (*rsa.PrivateKey, error) {
	block, _ := pem.Decode(bytes.TrimPrefix(text, []byte("\ufeff")))
	switch {
	case block == nil:
		return nil, errors.New("not a private key in PEM form")
	case block.Type == "ENCRYPTED PRIVATE KEY", strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED"):
		return nil, errors.New("the key has a passphrase (Salt's key_pass); write a copy without one with `openssl rsa`")
	case block.Type == "RSA PRIVATE KEY":
		key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("the private key is damaged: %w", err)
		}
		return key, nil
	case block.Type != "PRIVATE KEY":
		return nil, fmt.Errorf("found %.40q: want an RSA private key", block.Type)
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("the private key is damaged: %w", err)
	}
	key, ok := parsed.(*rsa.PrivateKey)
	if !ok {
		return nil, errors.New("the private key is not an RSA key")
	}
	return key, nil
}
