package rollout

import "github.com/brine-fleet/brine/internal/fleet/metrics"

// Measure adds the figures of rollouts.
func (s *Set) Measure(p *metrics.Page) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Gauge("brine_rollouts_active", "Rollouts that this master drives.", len(s.drivers))
	p.Counter("brine_rollouts_total", "Rollouts that were given to this master.", s.started.Load())
}
