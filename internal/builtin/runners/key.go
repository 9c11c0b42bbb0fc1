package runners

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerKey(r *fn.Registry) {
	add(r, "key.rotate_master", "Give the master, or its cluster, a new key, and list the minions that have yet to learn of it.", rotateMaster)
}

type rotateArgs struct {
	Timeout time.Duration `arg:"timeout" doc:"how long connected minions have to confirm the new key"`
}

func rotateMaster(ctx context.Context, e *Env, a rotateArgs) (data.Value, error) {
	untold, err := e.Master.RotateKey(ctx, e.timeout(ctx, a.Timeout))
	if err != nil {
		return nil, err
	}
	e.Notify("make a new backup: minions will refuse a master that is restored with the old key")
	return data.MapOf("master.pub", link.Fingerprint(e.Master.Identity.Public()), "not_yet_told", data.ListOf(untold...)), nil
}
