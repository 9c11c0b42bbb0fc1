package master

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/master/tree"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxSummaryText keeps one minion's claims from swelling the whole fleet's summary.
const maxSummaryText = 80

// An Overview is every minion at one moment, here and below syndics. Two are equal if nothing has changed.
type Overview struct {
	own   *roster.Snapshot
	below *tree.View
}

// Overview returns the fleet as it is now. It fails if the roster may be out of date, as without a quorum.
func (m *Master) Overview(ctx context.Context) (Overview, error) {
	err := m.member.checkResolvable(ctx, false)
	return Overview{m.Roster.Snapshot(), m.tree.View()}, err
}

// Minions returns them all, sorted by id.
func (o Overview) Minions() []*roster.Minion {
	all := slices.DeleteFunc(slices.Concat(o.own.Minions, o.below.Minions), func(m *roster.Minion) bool { return o.Get(m.ID) != m })
	slices.SortFunc(all, func(a, b *roster.Minion) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// Get returns the minion with that id, or nil.
func (o Overview) Get(id string) *roster.Minion { return pick(id, o.own, o.below) }

// Summarize returns a minion's presence, and the few facts that a list of the fleet shows.
func Summarize(m *roster.Minion) *wire.MinionSummary {
	s := &wire.MinionSummary{Id: m.ID, Connected: m.Connected(), Facts: m.Grains != nil, Address: m.Address, Version: wire.Clip(m.Version, maxSummaryText), Via: m.Via}
	if host, _, err := net.SplitHostPort(m.Address); err == nil {
		s.Address = host
	}
	if !s.GetConnected() && !m.LastSeen.IsZero() {
		s.SeenMs = m.LastSeen.UnixMilli()
	}
	var system []string
	for _, grain := range []string{"os", "osrelease"} {
		if value := m.Grains.Value(grain); data.Truthy(value) {
			system = append(system, data.Str(value))
		}
	}
	s.Os = wire.Clip(wire.Text(strings.Join(system, " ")), maxSummaryText)
	return s
}

// DescribeTree returns a master's survey as manage.topology shows it.
func DescribeTree(name string, nodes []*wire.Node, withMinions bool) *data.Map {
	root := data.MapOf("id", name, "role", "master")
	describeBelow(root, nodes, withMinions)
	return root
}

func describeBelow(parent *data.Map, nodes []*wire.Node, withMinions bool) {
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
			describeBelow(entry, node.GetBelow(), withMinions)
		} else if minions++; node.GetConnected() {
			connected++
		}
		if node.GetSyndic() || withMinions {
			below.Items = append(below.Items, entry)
		}
	}
	parent.Update(data.MapOf("minions", minions, "minions_connected", connected, "below", below))
}
