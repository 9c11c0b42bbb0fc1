package audit

import "github.com/brine-fleet/brine/internal/fleet/metrics"

// Measure adds the figures of the audit record.
func (r *Record) Measure(p *metrics.Page) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p.Queue("audit", len(r.queue))
}
