package target

import (
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/lang/regex"
)

const (
	regexTimeout = 250 * time.Millisecond

	// A target's regexes may spend slowAllowance in each slowPeriod on matches slower than slowMatch.
	slowMatch     = time.Millisecond
	slowAllowance = time.Second
	slowPeriod    = 30 * time.Second
)

// A regexBudget keeps a runaway regex from costing a timeout for every minion. It belongs to the
// Target, so that it covers loops over Match and Explain too, and it is renewed, so that one bad
// value does not disable a long-lived target for good.
type regexBudget struct {
	mu      sync.Mutex
	renewal time.Time
	spent   time.Duration
}

func (b *regexBudget) allows(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.After(b.renewal) {
		b.renewal, b.spent = now.Add(slowPeriod), 0
	}
	return b.spent < slowAllowance
}

func (b *regexBudget) charge(took time.Duration) {
	if took > slowMatch {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.spent += took
	}
}

// A limitedRegex is Unknown where its answer would take too long to find.
type limitedRegex struct {
	re     *regex.Regexp
	budget *regexBudget
}

func (b *regexBudget) compile(pattern string, flags regex.Flags) (*limitedRegex, error) {
	re, err := regex.Compile(pattern, flags)
	if err != nil {
		return nil, err
	}
	return &limitedRegex{re.WithTimeout(regexTimeout), b}, nil
}

func (r *limitedRegex) match(text string) Match {
	start := time.Now()
	if !r.budget.allows(start) {
		return Unknown
	}
	found, err := r.re.Matches(text)
	r.budget.charge(time.Since(start))
	if err != nil {
		return Unknown
	}
	return known(found)
}
