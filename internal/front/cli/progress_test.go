//go:build linux

package cli

import (
	"testing"
	"time"
)

func TestProgressFitsAnyWidth(t *testing.T) {
	p := progress{done: 250, failed: 3, running: 2, waiting: 248, last: []string{"web1", "web\x1b2"}, elapsed: 75 * time.Second}
	for width, want := range map[int]string{
		120: `[###############---------------] 250/500  3 failed  2 running  248 waiting  1m15s  web1 web\x1b2`,
		50:  "[#########----------] 250/500  3 failed  2 running",
		20:  "250/500  3 failed",
		5:   "250/5",
	} {
		if got := p.line(width); got != want {
			t.Errorf("in %d columns: got %q, want %q", width, got, want)
		}
	}
	for width := range 130 {
		if got := p.line(width); len(got) > width {
			t.Errorf("%q does not fit %d columns", got, width)
		}
	}
}
