package link

import (
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// A public key is held as bytes: Ed25519's own 32, or the PKIX DER of one of Salt's RSA keys.

const minRSABits, maxRSABits = 2048, 8192

// MaxKeySize bounds the bytes of a public key.
const MaxKeySize = maxRSABits/8 + 64

// IsRSA reports whether a public key is of Salt's kind.
func IsRSA(key []byte) bool { return len(key) > minRSABits/8 }

// Fingerprint returns a key's SHA-256 in Salt's form: 32 hex pairs joined by colons.
// That of an RSA key is the one that Salt shows, which is taken over the body of its PEM.
func Fingerprint(key []byte) string {
	if IsRSA(key) {
		_, body, _ := strings.Cut(PublicPEM(key), "\n")
		body, _, _ = strings.Cut(body, "-----END")
		key = []byte(body)
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", sha256.Sum256(key)), " ", ":")
}

// PublicPEM returns a public key as salt-key prints it.
func PublicPEM(key []byte) string {
	if !IsRSA(key) {
		key, _ = x509.MarshalPKIXPublicKey(ed25519.PublicKey(key)) // It fails only for other kinds of key.
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: key}))
}

// ParsePublicPEM reads what PublicPEM writes, and the PKCS#1 form that old releases of Salt wrote.
// A key gives the same bytes however it was written.
func ParsePublicPEM(text string) ([]byte, error) {
	var parsed any
	if block, _ := pem.Decode([]byte(strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")))); block != nil {
		if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
			parsed = key
		} else {
			parsed, _ = x509.ParsePKIXPublicKey(block.Bytes)
		}
	}
	switch key := parsed.(type) {
	case ed25519.PublicKey:
		return key, nil
	case *rsa.PublicKey:
		return RSAKey(key)
	}
	return nil, errors.New("it is not an Ed25519 or RSA public key in PEM")
}

// RSAKey returns the bytes that stand for an RSA key.
func RSAKey(key *rsa.PublicKey) ([]byte, error) {
	if bits := key.N.BitLen(); bits < minRSABits || bits > maxRSABits {
		return nil, fmt.Errorf("it is an RSA key of %d bits: want %d to %d", bits, minRSABits, maxRSABits)
	}
	return x509.MarshalPKIXPublicKey(key)
}
