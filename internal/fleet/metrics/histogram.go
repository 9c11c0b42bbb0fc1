// Package metrics measures a daemon, and serves the figures in Prometheus's text format.
//
// There is no registry. A part keeps its own counts, and is asked for them at each scrape.
package metrics

import (
	"slices"
	"sync/atomic"
	"time"
)

// bounds span a sync on a fast disk and a long highstate.
var bounds = [...]time.Duration{
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 5 * time.Minute, 30 * time.Minute,
}

// A Histogram counts durations, with no lock. The zero Histogram is ready for use.
type Histogram struct {
	buckets [len(bounds) + 1]atomic.Uint64
	micros  atomic.Uint64 // in nanoseconds, a large fleet's sum would overflow within weeks
}

// Observe counts one duration.
func (h *Histogram) Observe(d time.Duration) {
	i, _ := slices.BinarySearch(bounds[:], d)
	h.buckets[i].Add(1)
	h.micros.Add(uint64(max(0, d.Microseconds())))
}

// A Timing is how long an operation takes, and how often it fails.
type Timing struct {
	Histogram
	Failures atomic.Uint64
}

// Ended counts one operation.
func (t *Timing) Ended(began time.Time, err error) {
	t.Observe(time.Since(began))
	if err != nil {
		t.Failures.Add(1)
	}
}
