package jobs

import (
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
)

const (
	jidLayout = "20060102150405.000000"
	jidLength = len(jidLayout) - 1
	jidDot    = len("20060102150405")
)

// A jidSource gives job ids in Salt's form, the time in UTC to the microsecond, and never repeats one.
type jidSource struct {
	mu   sync.Mutex
	last int64

	// In a cluster, each member has the microseconds that leave its own remainder.
	member, members int64
}

func (s *jidSource) next(now time.Time) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = max(s.last+1, now.UnixMicro())
	for s.members > 0 && s.last%s.members != s.member {
		s.last++
	}
	return strings.Replace(time.UnixMicro(s.last).UTC().Format(jidLayout), ".", "", 1)
}

// StartTime returns the time in a jid, and whether jid is well formed.
func StartTime(jid string) (time.Time, bool) {
	if len(jid) != jidLength || strings.Trim(jid, "0123456789") != "" {
		return time.Time{}, false
	}
	start, err := time.Parse(jidLayout, jid[:jidDot]+"."+jid[jidDot:])
	return start, err == nil
}

// avoid keeps the source from giving a jid that another master has just chosen. One from a clock
// that is far ahead is left to chance, or it would drag every later jid along.
func (s *jidSource) avoid(jid string) {
	if start, _ := StartTime(jid); clock.Since(start) > -time.Second {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.last = max(s.last, start.UnixMicro())
	}
}
