package link

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/statedir"
)

// A Pin decides whether the key that answered is the master's. It follows rotations, and from then on refuses the earlier keys.
type Pin func(Claim) error

// pins says of each fingerprint whether it is trusted, or has been replaced. Its file has a line for each.
type pins map[string]bool

const replacedMark = " replaced"

func parsePins(text []byte) pins {
	p := pins{}
	for line := range strings.Lines(strings.ToLower(string(text))) {
		if fingerprint, replaced := strings.CutSuffix(strings.TrimSpace(line), replacedMark); fingerprint != "" {
			p[fingerprint] = !replaced
		}
	}
	return p
}

func (p pins) text() (text []byte) {
	for _, fingerprint := range slices.Sorted(maps.Keys(p)) {
		if text = append(text, fingerprint...); !p[fingerprint] {
			text = append(text, replacedMark...)
		}
		text = append(text, '\n')
	}
	return text
}

func (p pins) trusts(key []byte) bool { return key != nil && p[Fingerprint(key)] }

// errNotRemembered is no reason to refuse a master: a minion whose disk is full needs the job that frees it.
var errNotRemembered = errors.New("the master's new key is good, but cannot be remembered")

// admit checks a claim, and saves at path what it has learned from a good one.
func (p pins) admit(c Claim, path, source, remedy string) error {
	fingerprint := Fingerprint(c.GetKey())
	switch trusted, known := p[fingerprint]; {
	case known && !trusted:
		return fmt.Errorf("the master's key %s has been replaced by a newer one; if the master really has gone back to it, remove %s", fingerprint, path)
	case !trusted && c.Predecessor(p.trusts) == nil && !p.trusts(c.SaltKey()):
		return fmt.Errorf("the master's key %s does not match %s; if the master really has a new key, %s", fingerprint, source, remedy)
	}
	next := maps.Clone(p)
	for _, earlier := range c.handovers() {
		next[Fingerprint(earlier.GetKey())] = false
	}
	if next[fingerprint] = true; maps.Equal(next, p) {
		return nil
	}
	if err := statedir.Replace(path, next.text()); err != nil {
		return fmt.Errorf("%w: %w", errNotRemembered, err)
	}
	return nil
}

// PinFingerprint trusts only the keys that master_finger names, and those that they vouch for or
// hand over to. It remembers the latter in dir.
func PinFingerprint(dir, address string, fingerprints ...string) Pin {
	named := []byte(strings.Join(fingerprints, "\n") + "\n")
	path := filepath.Join(dir, fmt.Sprintf("%s.%.8x.finger", url.QueryEscape(address), statement("pins", parsePins(named).text())))
	return func(c Claim) error {
		learned, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return parsePins(slices.Concat(named, learned)).admit(c, path, "master_finger", "correct master_finger")
	}
}

// PinFirstContact trusts the first key that answers at address, and remembers it in dir. If Salt
// has pinned a master in the file saltPin, that one must vouch for it.
func PinFirstContact(dir, address, saltPin string) Pin {
	path := filepath.Join(dir, url.QueryEscape(address)+".finger")
	return func(c Claim) error {
		if _, err := os.Stat(path); err != nil {
			if err := checkVoucher(c, saltPin); err != nil {
				return err
			}
		}
		pinned, err := statedir.ReadOrCreate(path, pins{Fingerprint(c.GetKey()): true}.text)
		if err != nil {
			return err
		}
		return parsePins(pinned).admit(c, path, "the key seen before", "remove "+path)
	}
}

func checkVoucher(c Claim, saltPin string) error {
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
	if !bytes.Equal(trusted, c.SaltKey()) && !bytes.Equal(trusted, c.GetKey()) && !c.Succeeds(trusted) {
		return fmt.Errorf("the master's key %s is not vouched for by the master that Salt trusts in %s; "+
			"give the master Salt's master.pem, or if it really is a new master, set master_finger", Fingerprint(c.GetKey()), saltPin)
	}
	return nil
}
