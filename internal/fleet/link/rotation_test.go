package link

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func load(t *testing.T, path string) *Identity {
	t.Helper()
	identity, err := LoadIdentity("master", path)
	check(t, err)
	return identity
}

func newIdentity(t *testing.T) *Identity { return load(t, filepath.Join(t.TempDir(), "master.pem")) }

func rotate(t *testing.T, i *Identity) Claim {
	t.Helper()
	check(t, i.Adopt(i.Successor()))
	return i.Claim()
}

func claimIn(t *testing.T, text []byte) Claim {
	t.Helper()
	file, err := parseKeyFile(text)
	check(t, err)
	return Claim{&wire.KeyClaim{Key: file.public(), Lineage: file.lineage}}
}

func TestARotationIsFollowedAndLeavesNoOldKey(t *testing.T) {
	rotating := newIdentity(t)
	other, first := load(t, rotating.path), rotating.Claim()
	before, err := os.ReadFile(rotating.path)
	check(t, err)
	lasting, passing, rival := other.DeriveLasting("x"), other.Derive("x"), other.Successor()

	rotate(t, rotating)
	last := rotate(t, rotating)
	for name, i := range map[string]*Identity{"another process": other, "the next start": load(t, rotating.path)} {
		if !bytes.Equal(i.Public(), last.GetKey()) || !bytes.Equal(i.Claim().Origin(), first.GetKey()) || !i.Claim().Succeeds(first.GetKey()) {
			t.Errorf("%s has not followed", name)
		}
		if !bytes.Equal(i.DeriveLasting("x"), lasting) || bytes.Equal(i.Derive("x"), passing) {
			t.Errorf("%s has the wrong secrets", name)
		}
	}
	if after, err := os.ReadFile(rotating.path); err != nil || bytes.Contains(after, before) || !Replaces(after, before) || Replaces(before, after) {
		t.Errorf("the file holds the old key, or does not replace it: %v", err)
	}
	if err := other.Adopt(rival); !errors.Is(err, ErrRotatedMeanwhile) {
		t.Errorf("a second successor of one key: %v", err)
	}
	check(t, os.WriteFile(rotating.path, before, 0o600))
	if !bytes.Equal(other.Public(), last.GetKey()) {
		t.Error("a running process went back to an old key")
	}
}

func TestOnlyAWholeChainOfHandoversCounts(t *testing.T) {
	genuine, stranger := newIdentity(t), newIdentity(t)
	first := genuine.Public()
	rotate(t, genuine)
	good, foreign := rotate(t, genuine), rotate(t, stranger)
	for name, forge := range map[string]func(*wire.KeyClaim){
		"for another key":   func(c *wire.KeyClaim) { c.Key = foreign.GetKey() },
		"with a gap":        func(c *wire.KeyClaim) { c.Lineage.Handovers = c.Lineage.Handovers[:1] },
		"with no proof":     func(c *wire.KeyClaim) { c.Lineage.Handovers = nil },
		"with no signature": func(c *wire.KeyClaim) { c.Lineage.Handovers[0].Signature = nil },
		"joined to another": func(c *wire.KeyClaim) {
			c.Key, c.Lineage.Handovers = foreign.GetKey(), append(c.Lineage.Handovers, foreign.handovers()...)
		},
	} {
		forged := proto.CloneOf(good.KeyClaim)
		if forge(forged); (Claim{forged}).Succeeds(first) {
			t.Errorf("a chain %s was taken", name)
		}
	}
	for range MaxHandovers - 2 {
		good = rotate(t, genuine)
	}
	if past := rotate(t, genuine); !good.Succeeds(first) || past.Succeeds(first) || !bytes.Equal(past.Origin(), first) {
		t.Errorf("a key must be followed for %d rotations, and named by its first for ever", MaxHandovers)
	}
}

func TestAPinFollowsARotationAndNeverGoesBack(t *testing.T) {
	salt, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	for name, pinOf := range map[string]func(dir string, first Claim) Pin{
		"first contact": func(dir string, _ Claim) Pin { return PinFirstContact(dir, "salt:4506", "") },
		"master_finger": func(dir string, first Claim) Pin {
			return PinFingerprint(dir, "salt:4506", Fingerprint(first.GetKey()))
		},
		"Salt's finger": func(dir string, first Claim) Pin {
			return PinFingerprint(dir, "salt:4506", Fingerprint(first.SaltKey()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			master, dir := newIdentity(t), t.TempDir()
			check(t, master.BeVouchedBy(salt))
			first, stolen := master.Claim(), claimIn(t, master.Successor())
			check(t, pinOf(dir, first)(first))
			missed, last := rotate(t, master), rotate(t, master)
			check(t, pinOf(dir, first)(last))
			check(t, pinOf(dir, first)(last))
			for want, refused := range map[string][]Claim{"has been replaced": {first, missed}, "does not match": {stolen, newIdentity(t).Claim()}} {
				for _, claim := range refused {
					if err := pinOf(dir, first)(claim); err == nil || !strings.Contains(err.Error(), want) {
						t.Errorf("got %v, want %q", err, want)
					}
				}
			}
		})
	}
}
