package api

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/version"
)

type stats struct {
	started              time.Time
	total, current, busy atomic.Int64 // busy is in nanoseconds
	listeners            atomic.Int64
}

// begin counts a request, and returns what counts its end.
func (s *stats) begin() (end func()) {
	began := time.Now()
	s.total.Add(1)
	s.current.Add(1)
	return func() {
		s.current.Add(-1)
		s.busy.Add(int64(time.Since(began)))
	}
}

// showStats uses CherryPy's names, which monitors and SaltGUI read.
func (s *Server) showStats(r *request) error {
	now, total := time.Now(), int(s.stats.total.Load())
	uptime := now.Sub(s.stats.started).Seconds()
	return r.send(http.StatusOK, data.MapOf("CherryPy Applications", data.MapOf(
		"Enabled", true, "Server Version", "Brine "+version.Brine,
		"Start Time", seconds(s.stats.started), "Current Time", seconds(now), "Uptime", uptime,
		"Current Requests", int(s.stats.current.Load()), "Total Requests", total, "Requests/Second", float64(total)/uptime,
		"Total Time", time.Duration(s.stats.busy.Load()).Seconds(), "Event Listeners", int(s.stats.listeners.Load()),
		"Requests", &data.Map{},
	)))
}

// seconds returns a time as Python's time.time does.
func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }
