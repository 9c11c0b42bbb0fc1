package events

import "github.com/brine-fleet/brine/internal/fleet/metrics"

// Measure adds the figures of events. Those of jobs and syndics are copied to the store, and never queued.
func (b *Bus) Measure(p *metrics.Page) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p.Queue("events", len(b.queue))
	p.Counter("brine_events_fired_total", "Events fired here, apart from those of jobs.", b.fired)
	p.Counter("brine_events_dropped_total", "Events that found the queue full.", b.refused)
}
