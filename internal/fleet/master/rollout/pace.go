package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A pace decides how many more minions may start. It has no I/O and no clock.
type pace struct {
	*wire.Rollout
	out      int64       // released, and without an outcome
	resting  []time.Time // when the places of those that have just ended are free, in order
	done     int64       // ended, and rested
	failures int64
	stopped  string // why nothing more starts; empty if it may
}

func (p *pace) canaries() (count int64) {
	for _, size := range p.GetStages()[:len(p.GetStages())-1] {
		count += size
	}
	return count
}

// room returns how many may start now.
func (p *pace) room(now time.Time) int {
	rested, _ := slices.BinarySearchFunc(p.resting, now, func(free, now time.Time) int { return free.Compare(now.Add(1)) })
	p.done, p.resting = p.done+int64(rested), p.resting[rested:]
	if p.stopped != "" {
		return 0
	}
	stages, busy, through := p.GetStages(), p.out+int64(len(p.resting)), int64(0)
	for _, size := range stages[:len(stages)-1] {
		if through += size; p.done < through {
			return int(max(0, through-p.done-busy))
		}
	}
	return int(max(0, stages[len(stages)-1]-busy))
}

// ended takes the outcome of a minion that was released. One that ran nothing gives its place
// to the next at once, and is no canary.
func (p *pace) ended(outcome *wire.Outcome, now time.Time) {
	p.out--
	if kind := outcome.GetKind(); kind != wire.Outcome_RETURNED && kind != wire.Outcome_LOST {
		return
	}
	p.resting = append(p.resting, now.Add(time.Duration(p.GetWaitMs())*time.Millisecond))
	if !outcome.Failed() {
		return
	}
	switch p.failures++; {
	case p.stopped != "":
	case p.failures == p.GetMaxFailures():
		p.stopped = fmt.Sprintf("The rollout stopped at %d failure(s), the last on %s.", p.failures, outcome.GetId())
	case p.GetCanariesDecide() && p.done+int64(len(p.resting)) <= p.canaries():
		p.stopped = fmt.Sprintf("The rollout stopped, since the canary %s failed.", outcome.GetId())
	case p.failures == p.done+int64(len(p.resting)) && p.failures == p.GetStages()[0] && len(p.GetStages()) > 1:
		p.stopped = "The rollout stopped, since its whole first stage failed."
	}
}

// restore takes the outcomes that were stored before a restart. Their order is not known, so only
// their number can say that a failure was a canary's.
func (p *pace) restore(outcomes []*wire.Outcome, now time.Time) {
	for _, failed := range []bool{false, true} {
		for _, outcome := range outcomes {
			if outcome.GetKind() == wire.Outcome_NOT_STARTED {
				p.stopped = outcome.GetReason()
			} else if outcome.GetKind().Final() && outcome.Failed() == failed {
				p.out++
				p.ended(outcome, now)
			}
		}
	}
}
