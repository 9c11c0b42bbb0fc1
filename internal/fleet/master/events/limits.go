package events

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// An event counts once, and again for each unit of its size.
	unitBytes = 1 << 10

	// A minion may fire this many seconds' worth at once. Then it is slowed, and past maxDelay refused.
	burstSeconds = 20
	maxDelay     = 2 * time.Second

	// Peers without an accepted key get this share of the stream, over the time that it is kept.
	strangersShare = 10
)

// Limits bounds what peers can put on the bus.
type Limits struct {
	perSecond int

	// A key that is new must be heard of however often the waiting ones ask again.
	news, repeats *rate.Limiter

	mu      sync.Mutex
	minions map[string]*rate.Limiter
}

// NewLimits returns the limits for a stream that keeps that many bytes for that long. perSecond is
// for each minion, or 0 for no limit.
func NewLimits(perSecond int, bytes int64, age time.Duration) *Limits {
	quarter := func() *rate.Limiter { // Each of the two has a burst, and as much again over time.
		budget := float64(bytes) / strangersShare / 4
		return rate.NewLimiter(rate.Limit(budget/max(age, time.Hour).Seconds()), int(budget))
	}
	return &Limits{perSecond: perSecond, news: quarter(), repeats: quarter(), minions: map[string]*rate.Limiter{}}
}

// AllowStranger reports whether there is room for an event about a key that is not accepted.
func (l *Limits) AllowStranger(isNews bool, bytes int) bool {
	if isNews {
		return l.news.AllowN(time.Now(), bytes)
	}
	return l.repeats.AllowN(time.Now(), bytes)
}

func (l *Limits) of(id string) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.minions[id] == nil {
		l.minions[id] = rate.NewLimiter(rate.Limit(l.perSecond), max(burstSeconds*l.perSecond, 1+(wire.MaxEvent+wire.MaxTag)/unitBytes))
	}
	return l.minions[id]
}

// Allow reports whether there is room now for a small event that a minion has caused.
func (l *Limits) Allow(id string) bool { return l.perSecond == 0 || l.of(id).Allow() }

// Wait returns when a minion may fire an event of that size, or fails if that is too far off.
func (l *Limits) Wait(ctx context.Context, id string, bytes int) error {
	if l.perSecond == 0 {
		return nil
	}
	limiter, units := l.of(id), 1+bytes/unitBytes
	if limiter.AllowN(time.Now(), units) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxDelay)
	defer cancel()
	if limiter.WaitN(ctx, units) != nil {
		return fmt.Errorf("%s fires events too fast: the master's minion_event_rate is %d a second, and each KiB counts as one", id, l.perSecond)
	}
	return nil
}

// Prune forgets the minions that have their whole allowance.
func (l *Limits) Prune() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.minions, func(_ string, each *rate.Limiter) bool { return each.Tokens() >= float64(each.Burst()) })
}
