// Package keymod is the key module: the fingerprints that an operator compares before accepting a key.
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
	return link.Fingerprint(identity.Public), nil
}
