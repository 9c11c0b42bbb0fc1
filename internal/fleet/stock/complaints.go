package stock

import (
	"log/slog"
	"sync"
	"time"
)

// A subject is complained of once in each period, and only so many subjects are.
const (
	complaintPeriod = 10 * time.Minute
	maxComplaints   = 1000
)

// complaints keeps minions that retry, and strangers, from filling the log.
type complaints struct {
	log *slog.Logger

	mu    sync.Mutex
	since time.Time
	made  map[[2]string]bool
}

func (c *complaints) warn(subject, message string, details ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.since) > complaintPeriod {
		c.since, c.made = time.Now(), map[[2]string]bool{}
	}
	if complaint := [2]string{subject, message}; !c.made[complaint] && len(c.made) < maxComplaints {
		c.made[complaint] = true
		c.log.Warn(message, details...)
	}
}
