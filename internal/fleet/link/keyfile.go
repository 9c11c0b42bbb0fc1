package link

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// The blocks of a key's PEM file. The last two come with its first rotation.
const (
	privateBlock = "PRIVATE KEY"
	lineageBlock = "BRINE LINEAGE"
	secretBlock  = "BRINE SECRET"
)

// A keyFile is what master.pem or minion.pem holds. It never holds an earlier private key.
type keyFile struct {
	private ed25519.PrivateKey
	lineage *wire.Lineage
	secret  []byte
}

func newKeyFile() keyFile {
	_, private, _ := ed25519.GenerateKey(nil) // The system's random source does not fail.
	return keyFile{private: private}
}

func (f keyFile) public() ed25519.PublicKey { return f.private.Public().(ed25519.PublicKey) }

func (f keyFile) lastingSecret() []byte {
	if f.secret == nil {
		return derive(f.private.Seed(), "lasting")
	}
	return f.secret
}

func (f keyFile) text() []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(f.private) // It fails only for other kinds of key.
	text := pem.EncodeToMemory(&pem.Block{Type: privateBlock, Bytes: der})
	if f.lineage == nil {
		return text
	}
	lineage, _ := proto.Marshal(f.lineage) // Bytes always encode.
	return slices.Concat(text, pem.EncodeToMemory(&pem.Block{Type: lineageBlock, Bytes: lineage}), pem.EncodeToMemory(&pem.Block{Type: secretBlock, Bytes: f.secret}))
}

func parseKeyFile(text []byte) (f keyFile, err error) {
	for block, rest := pem.Decode(text); block != nil && err == nil; block, rest = pem.Decode(rest) {
		switch block.Type {
		case privateBlock:
			parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
			f.private, _ = parsed.(ed25519.PrivateKey)
		case lineageBlock:
			f.lineage = &wire.Lineage{}
			err = proto.Unmarshal(block.Bytes, f.lineage)
		case secretBlock:
			f.secret = block.Bytes
		}
	}
	if f.private == nil {
		return f, errors.New("does not hold an Ed25519 private key")
	} else if err != nil || (f.lineage == nil) != (f.secret == nil) {
		return f, errors.New("is damaged after its private key")
	}
	return f, nil
}

// NewKey makes a key pair. The private key is as LoadIdentity reads it.
func NewKey() (public ed25519.PublicKey, privatePEM []byte) {
	f := newKeyFile()
	return f.public(), f.text()
}

// LoadIdentity reads the key at path, and creates it first if there is none.
func LoadIdentity(name, path string) (*Identity, error) {
	text, err := statedir.ReadOrCreate(path, func() []byte { return newKeyFile().text() })
	if err != nil {
		return nil, err
	}
	file, err := parseKeyFile(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w; restore it, or remove it to make a new one", path, err)
	}
	i := &Identity{Name: name, path: path}
	return i, i.use(file)
}

// followFile takes up a successor of the key in force. Any other change to the file waits for the next start.
func (i *Identity) followFile() {
	if i.path == "" {
		return
	}
	info, err := os.Stat(i.path)
	if err != nil || i.read != nil && os.SameFile(info, i.read) && info.ModTime().Equal(i.read.ModTime()) {
		return
	}
	text, err := os.ReadFile(i.path)
	if err != nil {
		return
	}
	if file, err := parseKeyFile(text); err != nil || !file.succeeds(i.key.public()) || i.use(file) == nil {
		i.read = info
	}
}

func (f keyFile) succeeds(key []byte) bool {
	return Claim{&wire.KeyClaim{Key: f.public(), Lineage: f.lineage}}.Succeeds(key)
}

// Replaces reports whether one key's file has come of rotating another.
func Replaces(later, earlier []byte) bool {
	next, nextErr := parseKeyFile(later)
	old, oldErr := parseKeyFile(earlier)
	return nextErr == nil && oldErr == nil && next.succeeds(old.public())
}

// Successor returns the file of a new key, to which the one in force hands over. Adopt puts it in force.
func (i *Identity) Successor() []byte {
	old, next := i.current(), newKeyFile()
	signature := ed25519.Sign(old.private, handover(next.public()))
	handovers := slices.Concat(old.lineage.GetHandovers(), []*wire.Endorsement{{Key: old.public(), Signature: signature}})
	next.lineage = &wire.Lineage{Origin: old.claim.Origin(), Handovers: handovers[max(0, len(handovers)-MaxHandovers):]}
	next.secret = old.lastingSecret()
	return next.text()
}

// ErrRotatedMeanwhile reports a successor of a key that is no longer in force.
var ErrRotatedMeanwhile = errors.New("the key has been rotated by someone else meanwhile")

// Adopt replaces the identity's file with that of a successor, which destroys the old private key.
func (i *Identity) Adopt(successor []byte) error {
	next, err := parseKeyFile(successor)
	if err != nil {
		return fmt.Errorf("the new key %w", err)
	}
	release, err := statedir.Lock(filepath.Join(filepath.Dir(i.path), "rotation"))
	if err != nil {
		return err
	}
	defer release()
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.followFile(); bytes.Equal(next.public(), i.key.public()) {
		return nil
	} else if !next.succeeds(i.key.public()) {
		return ErrRotatedMeanwhile
	}
	if err := statedir.Replace(i.path, successor); err != nil {
		return err
	}
	return i.use(next)
}
