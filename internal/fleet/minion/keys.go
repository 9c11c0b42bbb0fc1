package minion

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/fleet/uplink"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// RotateKey gives the minion that a function runs on a new key, and shows it to each master, which
// ends the old one there. Sessions stay open. It also returns a notice for each master that has yet to see it.
func RotateKey(ctx context.Context) (key []byte, notices []string, err error) {
	e, _ := ctx.Value(envKey{}).(*env)
	if e == nil {
		return nil, nil, errors.New("only a minion has a minion's key")
	}
	identity, err := LoadIdentity(e.cfg.ID, e.cfg.StateDir)
	if err == nil {
		err = identity.Adopt(identity.Successor())
	}
	if err != nil {
		return nil, nil, err
	}
	for i, err := range atOnce(e.cfg.Masters, func(address string) error {
		return askOthers(ctx, func(ctx context.Context) error {
			conn, err := uplink.SignIn(ctx, newDialer(e.cfg, identity, address), &wire.EnrolRequest{})
			if err == nil {
				conn.Close()
			}
			return err
		})
	}) {
		if err != nil {
			notices = append(notices, fmt.Sprintf("the master at %s may trust the old key until the minion next reaches it: %s", e.cfg.Masters[i], describe(err)))
		}
	}
	return identity.Public(), notices, nil
}

// MasterKey returns the key of the master that sent a function's job, or that salt-call has signed in to.
func MasterKey(ctx context.Context) ([]byte, error) {
	e, _ := ctx.Value(envKey{}).(*env)
	if e == nil {
		return nil, errors.New("only a minion has a master")
	}
	return e.master.masterKey()
}

func (r remote) masterKey() ([]byte, error) {
	conn, err := r.conn()
	if err != nil {
		return nil, cannotAsk(err)
	}
	return conn.MasterKey(), nil
}

func (masterlessCall) masterKey() ([]byte, error) { return nil, errMasterless }
