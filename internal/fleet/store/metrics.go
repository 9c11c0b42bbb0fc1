package store

import (
	"cmp"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/brine-fleet/brine/internal/fleet/metrics"
)

// Writable returns why this master's disk would refuse a write.
func (s *Store) Writable() error { return cmp.Or(s.Failure(), checkRoom(s.dir, 0)) }

// Measure tells of this master's own replica, so it needs no quorum.
func (s *Store) Measure(p *metrics.Page) {
	for _, w := range []*writer{s.tables, s.Jobs.writer, s.Audit.writer} {
		w.mu.Lock()
		waiting := len(w.queue)
		w.mu.Unlock()
		p.Queue("store_"+strings.ToLower(w.stream), waiting)
		w.measure(p)
	}
	if s.events != nil {
		s.events.writer.measure(p)
	}
	info, err := s.server.Jsz(&server.JSzOptions{Accounts: true, Streams: true})
	if err != nil {
		return
	}
	for _, account := range info.AccountDetails {
		for _, stream := range account.Streams {
			p.Gauge("brine_store_bytes", "Size of a stream.", int(stream.State.Bytes), "stream", strings.ToLower(stream.Name))
		}
	}
}

func (w *writer) measure(p *metrics.Page) {
	stream := strings.ToLower(w.stream)
	p.Histogram("brine_store_commit_seconds", "Time to sync one group of writes.", &w.commits.Histogram, "stream", stream)
	p.Counter("brine_store_commit_failures_total", "Groups of writes that failed.", w.commits.Failures.Load(), "stream", stream)
}
