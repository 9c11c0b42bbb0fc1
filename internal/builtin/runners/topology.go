package runners

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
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
	root := data.MapOf("id", e.Master.Name(), "role", "master")
	addBelow(root, e.Master.Survey(master.WithAsker(ctx, asker)), a.Minions)
	return fn.Result{Value: root, Outputter: "topology"}, nil
}

func addBelow(parent *data.Map, nodes []*wire.Node, withMinions bool) {
	below, minions, connected := &data.List{}, 0, 0
	for _, node := range nodes {
		entry := data.MapOf("id", node.GetId(), "role", "minion", "state", "not connected")
		if node.GetConnected() {
			entry.Set("state", "connected")
		}
		if node.GetRoundTripUs() > 0 {
			entry.Set("round_trip_ms", float64(node.GetRoundTripUs())/1000)
		} else if node.GetSilent() {
			entry.Set("state", "no response")
		}
		if node.GetSyndic() {
			entry.Set("role", "syndic")
			addBelow(entry, node.GetBelow(), withMinions)
		} else if minions++; node.GetConnected() {
			connected++
		}
		if node.GetSyndic() || withMinions {
			below.Items = append(below.Items, entry)
		}
	}
	parent.Update(data.MapOf("minions", minions, "minions_connected", connected, "below", below))
}
