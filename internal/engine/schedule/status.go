package schedule

import (
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Status is what has become of a job. Times that have not come about are zero.
type Status struct {
	Problem    string // why it cannot run
	Next, Last time.Time
	Skipped    time.Time
	SkipReason string // of its latest turn
	Failure    string // of its latest run
	Running    int
}

// Report returns the status under the keys of Salt's job_status, with its times in a format of strftime.
func (s Status) Report(format string) *data.Map {
	show := func(t time.Time) data.Value {
		if t.IsZero() {
			return nil
		}
		return strftime.Format(format, t)
	}
	report := data.MapOf("_next_fire_time", show(s.Next), "_running", s.Running)
	if !s.Last.IsZero() {
		report.Set("_last_run", show(s.Last))
	}
	if s.SkipReason != "" {
		report.Update(data.MapOf("_skipped", true, "_skip_reason", s.SkipReason, "_skipped_time", show(s.Skipped)))
	}
	if s.Failure != "" {
		report.Set("_last_failure", s.Failure)
	}
	return report
}
