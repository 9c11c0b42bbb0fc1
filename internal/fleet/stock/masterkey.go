package stock

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
)

// A masterKey is the RSA key that stock minions pin.
type masterKey struct {
	private    *rsa.PrivateKey
	publicPEM  string
	publishing saltcrypt.Algorithms
	vouching   func(saltcrypt.Algorithms) (string, error) // a second key's signature of publicPEM; nil if none is sent
}

func loadMasterKey(cfg *config.Stock) (*masterKey, error) {
	if err := os.MkdirAll(cfg.PKIDir, 0o700); err != nil {
		return nil, err
	}
	// Salt 3008 names its key for its id, and makes master.pem a link. A new key would lock every minion out.
	others, _ := filepath.Glob(filepath.Join(cfg.PKIDir, "*.pem"))
	others = slices.DeleteFunc(others, func(path string) bool { return filepath.Base(path) == cfg.SignKeyName+".pem" })
	if _, err := os.Stat(cfg.SaltKeyPath()); err != nil && len(others) > 0 {
		return nil, fmt.Errorf("%w; if Salt's key is %s, make master.pem a link to it", err, others[0])
	}
	text, err := statedir.ReadOrCreate(cfg.SaltKeyPath(), newPrivatePEM)
	if err != nil {
		return nil, err
	}
	private, err := saltcrypt.ParsePrivateKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; mend it, or set stock_minions: False", cfg.SaltKeyPath(), err)
	}
	public, _ := x509.MarshalPKIXPublicKey(&private.PublicKey) // It fails only for other kinds of key.
	key := &masterKey{private: private, publicPEM: strings.TrimSpace(link.PublicPEM(public))}
	if key.publishing, err = saltcrypt.ParseAlgorithms("", cfg.PublishSigning); err != nil {
		return nil, fmt.Errorf("publish_signing_algorithm: %w", err)
	}
	switch {
	case cfg.SignPubkey && cfg.UsePubkeySignature:
		err = key.readVouching(cfg)
	case cfg.SignPubkey:
		err = key.vouchWith(filepath.Join(cfg.PKIDir, cfg.SignKeyName+".pem"))
	}
	if err != nil {
		return nil, fmt.Errorf("master_sign_pubkey: %w", err)
	}
	return key, nil
}

func newPrivatePEM() []byte {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // The system's random source does not fail.
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
}

// readVouching takes a signature that was made beforehand, of master.pub byte for byte.
func (k *masterKey) readVouching(cfg *config.Stock) error {
	public, err := os.ReadFile(filepath.Join(cfg.PKIDir, "master.pub"))
	if err != nil {
		return err
	}
	signature, err := os.ReadFile(filepath.Join(cfg.PKIDir, cfg.PubkeySignatureName))
	k.publicPEM, k.vouching = string(public), func(saltcrypt.Algorithms) (string, error) { return string(signature), nil }
	return err
}

func (k *masterKey) vouchWith(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	signer, err := saltcrypt.ParsePrivateKey(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	k.vouching = func(algorithms saltcrypt.Algorithms) (string, error) {
		signature, err := algorithms.Signature(signer, []byte(k.publicPEM))
		return base64.StdEncoding.EncodeToString(signature), err
	}
	return nil
}

// sign signs for a minion that has signed in.
func (s *Server) sign(ctx context.Context, algorithms saltcrypt.Algorithms, message []byte) ([]byte, error) {
	if err := s.signingTurns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.signingTurns.Release(1)
	return algorithms.Signature(s.key.private, message)
}

// A publishKey seals publishes, and in protocol 2 requests too. All minions share it, since a
// probe must be read by whoever is there. A minion that cannot read a publish signs in again.
type publishKey struct {
	mu        sync.Mutex
	key       saltcrypt.Key
	signature []byte
	made      time.Time // zero once it has expired
}

func (p *publishKey) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.made = time.Time{}
}

// sharedKey returns the publish key, and the master's signature of it.
func (s *Server) sharedKey() (_ saltcrypt.Key, signature []byte, err error) {
	p := &s.publishKey
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.hasExpired(p.made) {
		p.key = saltcrypt.NewKey()
		digest := sha256.Sum256([]byte(p.key.Text()))
		if p.signature, err = saltcrypt.SignRaw(s.key.private, hex.AppendEncode(nil, digest[:])); err == nil {
			p.made = time.Now()
		}
	}
	return p.key, p.signature, err
}

func (s *Server) hasExpired(made time.Time) bool {
	life := s.Config.PublishSession
	return made.IsZero() || life > 0 && time.Since(made) > life
}
