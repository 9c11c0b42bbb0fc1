package config

import (
	"os"
	"path/filepath"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Stock holds the settings of a master that serves stock Salt minions.
type Stock struct {
	PKIDir string

	StockMinions       *bool         `key:"stock_minions"` // nil to go by whether Salt's key is there
	PublishPort        int           `key:"publish_port" default:"4505" min:"0" max:"65535"`
	MinimumAuthVersion int           `key:"minimum_auth_version" default:"3" min:"0" max:"3"`
	PublishSession     time.Duration `key:"publish_session" default:"86400"` // the life of a symmetric key; 0 for no limit
	PublishSigning     string        `key:"publish_signing_algorithm" default:"PKCS1v15-SHA1"`
	AllowKeyRevoke     bool          `key:"allow_minion_key_revoke" default:"true"`

	SignPubkey          bool   `key:"master_sign_pubkey" default:"false"`
	SignKeyName         string `key:"master_sign_key_name" default:"master_sign"`
	UsePubkeySignature  bool   `key:"master_use_pubkey_signature" default:"false"`
	PubkeySignatureName string `key:"master_pubkey_signature" default:"master_pubkey_signature"`
}

// stockGrace is the default startup_grace with stock minions, whose ZeroMQ waits up to 22 s to connect again.
const stockGrace = 25 * time.Second

func (m *Master) finishStock(l *loader) error {
	m.PKIDir = data.Str(l.opts.Value("pki_dir"))
	if m.Where("startup_grace") == "" && m.ServesStock() {
		m.StartupGrace = stockGrace
	}
	return nil
}

// SaltKeyPath is where Salt's master keeps its private key.
func (s *Stock) SaltKeyPath() string { return filepath.Join(s.PKIDir, "master.pem") }

// ServesStock reports whether the master is to speak Salt's protocol.
func (s *Stock) ServesStock() bool {
	if s.StockMinions != nil {
		return *s.StockMinions
	}
	_, err := os.Stat(s.SaltKeyPath())
	return err == nil
}
