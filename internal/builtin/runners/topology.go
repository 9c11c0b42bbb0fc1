package runners

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type topologyArgs struct {
	Minions bool          `arg:"minions" default:"true" doc:"show each minion; otherwise only count them"`
	Timeout time.Duration `arg:"timeout" doc:"seconds that each link has to answer"`
}

func topology(ctx context.Context, e *Env, a topologyArgs) (data.Value, error) {
	if _, err := e.resolvePresence(ctx, anyTarget{Tgt: "*"}, a.Timeout); err != nil {
		return nil, err
	}
	asker := master.AskerOf(ctx)
	asker.Timeout = e.timeout(ctx, a.Timeout)
	root := master.DescribeTree(e.Master.Name(), e.Master.Survey(master.WithAsker(ctx, asker)), a.Minions)
	return fn.Result{Value: root, Outputter: "topology"}, nil
}
