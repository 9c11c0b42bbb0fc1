package master

import (
	"errors"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func TestATurnHasOneTakerAndMaxRunningSpansMembers(t *testing.T) {
	record, start := &wire.ScheduleRecord{}, time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for i, step := range []struct {
		lease string
		due   time.Duration
		want  error
	}{
		{"a", 0, nil},
		{"a", 0, nil}, // It did not hear that its write was stored.
		{"b", 0, takenElsewhere},
		{"c", time.Second, schedule.TooMany},
		{"d", time.Second, takenElsewhere},
		{"e", leaseTime, nil},
		{"f", 2 * time.Second, takenElsewhere}, // It has been stalled.
		{"g", 48 * time.Hour, nil},
		{"h", time.Hour, nil}, // The clocks have been put right.
	} {
		due := start.Add(step.due)
		if _, got := takeTurn(record, schedule.Run{Entry: &schedule.Entry{MaxRunning: 1}, Due: due}, step.lease, due); !errors.Is(got, step.want) {
			t.Errorf("step %d: got %v, want %v", i, got, step.want)
		}
	}
}
