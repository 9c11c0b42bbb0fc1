// Package clock is the process's wall clock: the time that goes into jids, records and events, or is compared with them.
//
// Durations are measured with package time, whose monotonic clock never jumps. So are the ages of files, which the host stamps.
package clock

import "time"

var read = time.Now

// Now returns the time of day.
func Now() time.Time { return read() }

// Since returns how long ago a time of day was. It is negative for one that is yet to come.
func Since(then time.Time) time.Duration { return read().Sub(then) }

// Replace gives the process another wall clock. It is for a test's own main, before anything runs.
func Replace(now func() time.Time) { read = now }
