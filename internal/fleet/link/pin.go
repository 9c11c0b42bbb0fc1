package link

import (
	"crypto/ed25519"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/statedir"
)

// A Pin decides whether the key that answered is the master's.
type Pin func(ed25519.PublicKey) error

// PinFingerprint trusts only the keys that master_finger names.
func PinFingerprint(fingerprints ...string) Pin {
	return func(key ed25519.PublicKey) error {
		return samePin(key, fingerprints, "master_finger", "correct master_finger")
	}
}

// PinFirstContact trusts the first key that answers at address, and remembers it in dir.
func PinFirstContact(dir, address string) Pin {
	path := filepath.Join(dir, url.QueryEscape(address)+".finger")
	return func(key ed25519.PublicKey) error {
		pinned, err := statedir.ReadOrCreate(path, func() []byte { return []byte(Fingerprint(key) + "\n") })
		if err != nil {
			return err
		}
		return samePin(key, []string{string(pinned)}, "the key seen before", "remove "+path)
	}
}

func samePin(key ed25519.PublicKey, pinned []string, source, remedy string) error {
	got := Fingerprint(key)
	if !slices.ContainsFunc(pinned, func(pin string) bool { return strings.EqualFold(got, strings.TrimSpace(pin)) }) {
		return fmt.Errorf("the master's key %s does not match %s; if the master really has a new key, %s", got, source, remedy)
	}
	return nil
}
