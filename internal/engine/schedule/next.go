package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"
)

// A Turn is one coming run of an entry. The zero Turn never comes.
type Turn struct {
	Due time.Time // by the entry's interval or calendar
	At  time.Time // when it starts: Due, and the splay
}

// Next returns the entry's first turn after t. Its splay follows from seed and the time that it is
// due, so hosts differ, and members of a cluster that share a seed agree.
func (e *Entry) Next(t time.Time, seed string) Turn {
	var due time.Time
	switch {
	case e.calendar != nil:
		due = e.calendar.next(t.In(e.zone))
	case e.interval > 0:
		due = t.Add(e.interval).In(e.zone)
	}
	return e.turnAt(due, seed)
}

func (e *Entry) turnAt(due time.Time, seed string) Turn {
	if due.IsZero() {
		return Turn{}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d", seed, e.Name, due.Unix()))
	share := float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
	return Turn{Due: due, At: due.Add(e.splayMin + time.Duration(share*float64(e.splayBy)))}
}

// Skip returns Salt's word for why the entry may not run at t, or "". If the run is to be made up
// for, it also returns when.
func (e *Entry) Skip(t time.Time) (reason string, retry time.Time) {
	t = t.In(e.zone)
	if e.until != nil && e.until.hasPassed(t) {
		return "until_passed", time.Time{}
	}
	if e.after != nil && !e.after.hasPassed(t) {
		return "after_not_passed", time.Time{}
	}
	if e.within != nil {
		// An interval waits for the range to open, or a daily one might miss it for ever.
		if inside, opens := e.within.at(t); !inside && e.interval > 0 {
			return "not_in_range", opens
		} else if !inside {
			return "not_in_range", time.Time{}
		}
	}
	if e.skip != nil {
		if inside, ends := e.skip.at(t); inside && e.runAfterSkip {
			return "in_skip_range", ends
		} else if inside {
			return "in_skip_range", time.Time{}
		}
	}
	return "", time.Time{}
}

// following returns the turn after one that was taken at now, and how many were passed over since
// it was late, counted up to a limit.
func (e *Entry) following(taken Turn, now time.Time, seed string) (next Turn, missed int) {
	const countLimit = 1000
	for next = e.Next(taken.At, seed); !next.At.IsZero() && !next.At.After(now) && missed < countLimit; next = e.Next(next.At, seed) {
		missed++
	}
	if missed > 0 {
		next = e.Next(now, seed)
	}
	return next, missed
}
