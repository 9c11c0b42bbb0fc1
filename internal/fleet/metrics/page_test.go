package metrics

import (
	"strings"
	"testing"
	"time"
)

func TestBucketsAreCumulativeAndIncludeTheirBound(t *testing.T) {
	var h Histogram
	for _, d := range []time.Duration{time.Millisecond, 2 * time.Millisecond, time.Hour} {
		h.Observe(d)
	}
	var p Page
	p.Histogram("wait_seconds", "Waits.", &h, "of", "a")
	for _, want := range []string{
		`_bucket{le="0.001",of="a"} 1`, `_bucket{le="0.0025",of="a"} 2`, `_bucket{le="1800",of="a"} 2`, `_bucket{le="+Inf",of="a"} 3`,
		`_sum{of="a"} 3600.003`, `_count{of="a"} 3`,
	} {
		if !strings.Contains(p.String(), "\nwait_seconds"+want+"\n") {
			t.Errorf("no %s in:\n%s", want, &p)
		}
	}
}
