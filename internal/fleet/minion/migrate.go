package minion

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/fleet/uplink"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// proveTimeout bounds the attempt on one master.
const proveTimeout = 30 * time.Second

// SaltKey returns the public half of the key that Salt's minion has on this host.
func SaltKey(cfg *config.Minion) ([]byte, error) {
	path := uplink.SaltFile(cfg, "minion.pem")
	key, err := saltdata.ReadPrivateKey(path)
	if err != nil {
		return nil, err
	} else if key == nil {
		return nil, fmt.Errorf("there is no %s", path)
	}
	return link.RSAKey(&key.PublicKey)
}

// adoptExtensions gives a minion that has synced nothing yet what Salt's had, so that it starts with the same functions and grains.
func adoptExtensions(cfg *config.Minion) error {
	salts, own := filepath.Join(cfg.CacheDir, "extmods"), cfg.ExtensionModules
	if _, err := os.Stat(own); err == nil {
		return nil
	}
	for _, path := range []string{salts, uplink.SaltFile(cfg, "minion.pem")} {
		if _, err := os.Stat(path); err != nil {
			return nil //nolint:nilerr // Salt has not run here, or has synced nothing.
		}
	}
	draft := own + ".new"
	if err := errors.Join(os.RemoveAll(draft), os.CopyFS(draft, os.DirFS(salts))); err != nil {
		return fmt.Errorf("copying Salt's synced modules from %s: %w", salts, err)
	}
	return os.Rename(draft, own)
}

// Migrate makes the minion's key if it has none, and proves it to each master with Salt's key. It opens no
// session, so Salt's minion may be running. It returns the key, and a result for each of cfg.Masters.
func Migrate(ctx context.Context, cfg *config.Minion) (key []byte, failures []error, err error) {
	identity, err := LoadIdentity(cfg.ID, cfg.StateDir)
	if err != nil {
		return nil, nil, err
	}
	return identity.Public(), atOnce(cfg.Masters, func(address string) error {
		ctx, cancel := context.WithTimeout(ctx, proveTimeout)
		defer cancel()
		conn, err := newDialer(cfg, identity, address).Dial(ctx)
		if err != nil {
			return fmt.Errorf("cannot reach it as a master of Brine: %w", err)
		}
		defer conn.Close()
		state, err := uplink.Enrol(ctx, conn, &wire.EnrolRequest{}) // No offer, so that a failure leaves no key there.
		switch {
		case err != nil:
			return errors.New(describe(err))
		case state == wire.KeyState_KEY_ACCEPTED:
			return nil
		case state == wire.KeyState_KEY_PENDING:
			return errors.New("it has yet to accept this minion; run salt-key -a there")
		case state == wire.KeyState_KEY_REJECTED:
			return errors.New("it has rejected this minion")
		}
		return fmt.Errorf("it does not accept Salt's key for %s, or another machine has been converted with that key and is connected", cfg.ID)
	}), nil
}

// Connected implements wire.DaemonServer.
func (d *Daemon) Connected(context.Context, *wire.Empty) (*wire.Addresses, error) {
	reply := &wire.Addresses{}
	for _, m := range d.agent.routes.inUse() {
		if s := m.session.Load(); s != nil && s.opened.Load() {
			reply.Addresses = append(reply.Addresses, m.address())
		}
	}
	return reply, nil
}

// ConnectedTo returns the masters that the running minion has sessions with.
func ConnectedTo(ctx context.Context, cfg *config.Minion) ([]string, error) {
	daemon, err := link.DialLocal(socketPath(cfg))
	if err != nil {
		return nil, fmt.Errorf("no minion of Brine is running: %w", err)
	}
	defer daemon.Close()
	ctx, cancel := context.WithTimeout(ctx, link.ConnectTimeout)
	defer cancel()
	reply, err := wire.NewDaemonClient(daemon).Connected(ctx, &wire.Empty{})
	return reply.GetAddresses(), err
}
