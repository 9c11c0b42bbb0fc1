// Package keymod is the key module: the fingerprint that an operator compares before accepting a key, and the key's rotation.
package keymod

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the key functions.
func Register(r *fn.Registry) {
	fn.Add(r, "key.finger", "Return the fingerprint of this minion's key, as salt-key -f shows it.", finger)
	fn.Add(r, "key.finger_master", "Return the fingerprint of the key of the master in use, as salt-key -f master.pub shows it.", fingerMaster)
	fn.Add(r, "key.rotate", "Replace this minion's key with a new one that masters accept in its place, and return its fingerprint.", rotate)
}

func rotate(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	key, notices, err := minion.RotateKey(ctx)
	if err != nil {
		return nil, err
	}
	for _, notice := range notices {
		env.Notify(notice)
	}
	return link.Fingerprint(key), nil
}

func finger(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	opts := env.Opts()
	if opts.Value("__role") != "minion" {
		return nil, errors.New("only a minion has a minion's key")
	}
	identity, err := minion.LoadIdentity(data.Str(opts.Value("id")), data.Str(opts.Value("state_dir")))
	if err != nil {
		return nil, err
	}
	return link.Fingerprint(identity.Public()), nil
}

func fingerMaster(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
	key, err := minion.MasterKey(ctx)
	if err != nil {
		return nil, err
	}
	return link.Fingerprint(key), nil
}
