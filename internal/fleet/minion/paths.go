package minion

import (
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
)

// socketPath is where the daemon listens for salt-call.
func socketPath(cfg *config.Minion) string { return link.SocketIn(cfg.SockDir, "minion") }

func stateDir(cfg *config.Minion) string { return filepath.Join(cfg.StateDir, "minion") }

// LoadIdentity returns the key that a minion keeps under its state_dir, making one if there is none.
func LoadIdentity(id, stateDir string) (*link.Identity, error) {
	return link.LoadIdentity(id, filepath.Join(stateDir, "minion", "minion.pem"))
}

// lockEdits takes turns with other jobs, and with salt-call, at the files that calls change.
func lockEdits(cfg *config.Minion) (release func(), err error) {
	if err := statedir.Private(stateDir(cfg)); err != nil {
		return nil, err
	}
	return statedir.Lock(filepath.Join(stateDir(cfg), "edits.lock"))
}

func savePrivate(path string, content []byte) error {
	return hostos.WriteFile(path, content, 0o600, filepath.Dir(path))
}
