package link

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/statedir"
)

// A Pin decides whether the key that answered is the master's. voucher is the key of Salt's that
// has signed it, or nil.
type Pin func(key ed25519.PublicKey, voucher []byte) error

// PinFingerprint trusts only the keys that master_finger names, and those that they vouch for.
// It remembers the latter in dir, so that the master can do without Salt's key later.
func PinFingerprint(dir string, fingerprints ...string) Pin {
	return func(key ed25519.PublicKey, voucher []byte) error {
		refusal := samePin(key, fingerprints, "master_finger", "correct master_finger")
		if refusal == nil {
			return nil
		}
		for _, trusted := range fingerprints {
			path := filepath.Join(dir, fmt.Sprintf("%.16x.vouched", statement("vouched", key, []byte(strings.ToLower(trusted)))))
			if _, err := os.Stat(path); err == nil {
				return nil
			}
			if voucher != nil && samePin(voucher, []string{trusted}, "", "") == nil {
				_, err := statedir.ReadOrCreate(path, func() []byte { return []byte(Fingerprint(key) + "\n") })
				return err
			}
		}
		return refusal
	}
}

// PinFirstContact trusts the first key that answers at address, and remembers it in dir. If Salt
// has pinned a master in the file saltPin, that one must vouch for it.
func PinFirstContact(dir, address, saltPin string) Pin {
	path := filepath.Join(dir, url.QueryEscape(address)+".finger")
	return func(key ed25519.PublicKey, voucher []byte) error {
		if _, err := os.Stat(path); err != nil {
			if err := checkVoucher(key, voucher, saltPin); err != nil {
				return err
			}
		}
		pinned, err := statedir.ReadOrCreate(path, func() []byte { return []byte(Fingerprint(key) + "\n") })
		if err != nil {
			return err
		}
		return samePin(key, []string{string(pinned)}, "the key seen before", "remove "+path)
	}
}

func checkVoucher(key ed25519.PublicKey, voucher []byte, saltPin string) error {
	text, err := os.ReadFile(saltPin)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	trusted, err := ParsePublicPEM(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", saltPin, err)
	}
	if !bytes.Equal(trusted, voucher) && !key.Equal(ed25519.PublicKey(trusted)) {
		return fmt.Errorf("the master's key %s is not vouched for by the master that Salt trusts in %s; "+
			"give the master Salt's master.pem, or if it really is a new master, set master_finger", Fingerprint(key), saltPin)
	}
	return nil
}

func samePin(key []byte, pinned []string, source, remedy string) error {
	got := Fingerprint(key)
	if !slices.ContainsFunc(pinned, func(pin string) bool { return strings.EqualFold(got, strings.TrimSpace(pin)) }) {
		return fmt.Errorf("the master's key %s does not match %s; if the master really has a new key, %s", got, source, remedy)
	}
	return nil
}
