package master

import (
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/metrics"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func (m *Master) openMonitor() (err error) {
	if m.Config.MetricsAddress == "" {
		return nil
	}
	if m.Monitor, err = metrics.Listen(m.Config.MetricsAddress, m.log); err != nil {
		return fmt.Errorf("%s: metrics_address: %w", m.Config.Where("metrics_address"), err)
	}
	return nil
}

func (m *Master) runMonitor(ctx context.Context) {
	if m.Monitor != nil {
		m.Monitor.Watch(ctx, monitored{m})
	}
}

func (m *Master) closeMonitor() {
	if m.Monitor != nil {
		m.Monitor.Close()
	}
}

// AwaitMendable returns true when a full disk has stopped the store, and opening the master again would mend it.
func (m *Master) AwaitMendable(ctx context.Context) bool { return m.store.AwaitMendable(ctx) }

// monitored is a master as a metrics.Source.
type monitored struct{ *Master }

func (m monitored) Live() error { return m.store.Failure() }

// Ready makes the checks that a job must pass.
func (m monitored) Ready() error {
	if err := m.store.Writable(); err != nil {
		return err
	}
	return m.member.checkServing(m.life, false)
}

func (m monitored) Measure(p *metrics.Page) {
	m.measureLinks(p)
	m.measureMinions(p)
	m.Jobs.Measure(p)
	m.Rollouts.Measure(p)
	m.pillars.measure(p)
	m.Events.Measure(p)
	m.Audit.Measure(p)
	m.store.Measure(p)
	m.member.measure(p)
}

func (m monitored) measureLinks(p *metrics.Page) {
	open, total := m.listener.Connections()
	p.Gauge("brine_connections", "Open connections to ret_port, with or without an accepted key.", open)
	p.Counter("brine_connections_total", "Connections made to ret_port.", total)
	sessions, unsent := m.sessions.all(), 0
	for _, s := range sessions {
		unsent += s.out.length()
	}
	const help = "Minions and syndics that are connected to this very master."
	p.Gauge("brine_sessions", help, len(sessions), "role", "minion")
	p.Gauge("brine_sessions", help, len(m.tree.Linked()), "role", "syndic")
	p.Queue("minions", unsent)
}

func (m monitored) measureMinions(p *metrics.Page) {
	if m.member.lacksKeys() {
		return // Zeros would be a guess.
	}
	keys := m.Keys.Count()
	for _, state := range []wire.KeyState{wire.KeyState_KEY_ACCEPTED, wire.KeyState_KEY_PENDING, wire.KeyState_KEY_REJECTED, wire.KeyState_KEY_DENIED} {
		p.Gauge("brine_keys", "Minions' keys.", keys[state], "state", strings.ToLower(strings.TrimPrefix(state.String(), "KEY_")))
	}
	var connected, noGrains, noPillar int
	own := m.Roster.Snapshot().Minions
	for _, minion := range own {
		connected += oneIf(minion.Connected())
		noGrains += oneIf(minion.Grains == nil)
		noPillar += oneIf(minion.Pillar == nil)
	}
	presence := func(name, help string, connected, all int) {
		p.Gauge(name, help, connected, "state", "connected")
		p.Gauge(name, help, all-connected, "state", "disconnected")
	}
	presence("brine_minions", "Accepted minions of this master or its cluster.", connected, len(own))
	const help = "Accepted minions whose grains or pillar are unknown."
	p.Gauge("brine_minions_unknown", help, noGrains, "facts", "grains")
	p.Gauge("brine_minions_unknown", help, noPillar, "facts", "pillar")
	if m.Config.OrderMasters {
		below, reached := m.tree.View().Minions, 0
		for _, minion := range below {
			reached += oneIf(minion.Connected())
		}
		presence("brine_minions_below_syndics", "Minions that are reached through syndics.", reached, len(below))
	}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func (o *outbox) length() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queue)
}

func (p *pillars) measure(page *metrics.Page) {
	page.Queue("pillar", len(p.underWay()))
	page.Histogram("brine_pillar_render_seconds", "Time to compile one minion's pillar.", &p.renders.Histogram)
	page.Counter("brine_pillar_render_failures_total", "Pillars that failed to compile.", p.renders.Failures.Load())
}

func (c *member) measure(p *metrics.Page) {
	if c == nil {
		return
	}
	members, healthy := c.node.Members(c), 0
	for _, each := range members {
		healthy += oneIf(each.Fault == "")
	}
	const help = "Members of the cluster, as this one sees them."
	p.Gauge("brine_cluster_members", help, healthy, "state", "healthy")
	p.Gauge("brine_cluster_members", help, len(members)-healthy, "state", "faulty")
	p.Gauge("brine_cluster_quorum", "1 if this member is in touch with a majority.", oneIf(!c.lacksQuorum()))
}
