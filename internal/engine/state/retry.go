package state

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type retryRule struct {
	attempts, interval, splay float64
	until                     bool
}

// retryRuleOf reads the retry argument. As in Salt, anything but a map asks for the defaults.
func retryRuleOf(v data.Value) (retryRule, error) {
	rule := retryRule{attempts: 2, interval: 30, until: true}
	given, _ := v.(*data.Map)
	for key, number := range map[string]*float64{"attempts": &rule.attempts, "interval": &rule.interval, "splay": &rule.splay} {
		if value := given.Value(key); value != nil {
			var ok bool
			if *number, ok = data.Number(value); !ok || *number < 0 {
				return rule, fmt.Errorf("retry: %s is %s, want a number that is not negative", key, data.Repr(value))
			}
		}
	}
	if until, ok := given.Value("until").(bool); ok {
		rule.until = until
	}
	return rule, nil
}

// retrying calls a chunk's function or its reaction, as often as its retry argument says.
func (r *run) retrying(ctx context.Context, c *sls.Chunk, reaction bool, triggers []string) *Outcome {
	v := invocation{chunk: c, test: r.test, reaction: reaction, triggers: triggers}
	retry := c.Low.Value("retry")
	if retry == nil || retry == false {
		return r.call(ctx, v)
	}
	rule, err := retryRuleOf(retry)
	if err != nil {
		return failure("%v", err)
	}
	o := r.call(ctx, v)
	if r.test {
		o.Comment += fmt.Sprintf("  The state would be retried every %v seconds (with a splay of up to %v seconds) a maximum of %v times or until a result of %s is returned",
			rule.interval, rule.splay, rule.attempts, data.Str(rule.until))
		return o
	}
	var earlier strings.Builder
	for attempt := 1; o.Verdict.Value() != rule.until && float64(attempt) < rule.attempts && sleep(ctx, rule.interval+rand.Float64()*rule.splay); attempt++ {
		fmt.Fprintf(&earlier, "Attempt %d: Returned a result of \"%s\", with the following comment: \"%s\"\n", attempt, data.Str(o.Verdict.Value()), o.Comment)
		o = r.call(ctx, v)
	}
	o.Comment = earlier.String() + o.Comment
	return o
}

// sleep reports whether it lasted.
func sleep(ctx context.Context, seconds float64) bool {
	select {
	case <-time.After(time.Duration(seconds * float64(time.Second))):
		return true
	case <-ctx.Done():
		return false
	}
}
