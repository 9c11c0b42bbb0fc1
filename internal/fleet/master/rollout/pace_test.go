package rollout

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func planFor(t *testing.T, request *wire.JobRequest, minions int) *wire.Rollout {
	t.Helper()
	asked, err := Parse(request)
	if err != nil {
		t.Fatal(err)
	}
	plan, _ := asked.Plan(minions, time.Time{})
	return plan
}

func TestSharesBecomeCounts(t *testing.T) {
	for batch, want := range map[string][]int64{"3": {3}, "10%": {2}, "0.5%": {1}, "1, 25%,100%": {1, 6, 25}, "40": {40}} {
		if got := planFor(t, &wire.JobRequest{Batch: batch}, 25).GetStages(); !slices.Equal(got, want) {
			t.Errorf("-b %s of 25: got %v, want %v", batch, got, want)
		}
	}
	safe := &wire.JobRequest{BatchSafeLimit: 20}
	if below, at := planFor(t, safe, 19), planFor(t, safe, 20); below != nil || !slices.Equal(at.GetStages(), []int64{8}) {
		t.Errorf("around the safe limit: got %v and %v", below, at)
	}
}

func TestBadRequestsNameTheFlag(t *testing.T) {
	for _, text := range []string{"0", "-1", "1.5", "0%", "101%", "%", "ten", "1,", "NaN", "1e99", "Inf%"} {
		if _, err := Parse(&wire.JobRequest{Batch: text}); err == nil || !strings.HasPrefix(err.Error(), "--batch: got") {
			t.Errorf("-b %s: got %v", text, err)
		}
	}
	for _, text := range []string{"-", "9-5", "5%", "1-2-3", "x"} {
		if _, err := Parse(&wire.JobRequest{Expect: text}); err == nil || !strings.HasPrefix(err.Error(), "--expect: got") {
			t.Errorf("--expect %s: got %v", text, err)
		}
	}
}

func TestExpectedCounts(t *testing.T) {
	for text, allowed := range map[string][]int{"2": {2}, "1-3": {1, 2, 3}, "1..2": {1, 2}, "3-": {3, 4}, "-1": {0, 1}, "0": {0}} {
		asked, err := Parse(&wire.JobRequest{Expect: text})
		for count := range 5 {
			if refusal := asked.CheckCount(count); err != nil || (refusal == nil) != slices.Contains(allowed, count) {
				t.Errorf("--expect %s, with %d: got %v, %v", text, count, err, refusal)
			}
		}
	}
}

// A simulation ends minions in a random order, some without running, and restarts the master at random.
type simulation struct {
	*testing.T
	random  *rand.Rand
	plan    *wire.Rollout
	pace    pace
	now     time.Time
	stored  []*wire.Outcome
	ran     int64
	lastEnd time.Time
}

func (s *simulation) endOne() {
	outcome := &wire.Outcome{Kind: wire.Outcome_RETURNED, Result: &wire.Result{}}
	switch s.random.IntN(12) {
	case 0:
		outcome.Result.Retcode = 1
	case 1:
		outcome = &wire.Outcome{Kind: wire.Outcome_LEFT}
	}
	if s.stored = append(s.stored, outcome); outcome.GetKind() == wire.Outcome_RETURNED {
		s.ran, s.lastEnd = s.ran+1, s.now
	}
	s.pace.ended(outcome, s.now)
}

func (s *simulation) checkStart(count int64) {
	stages, failures := s.plan.GetStages(), int64(0)
	for _, outcome := range s.stored {
		if outcome.Failed() {
			failures++
		}
	}
	if limit := s.plan.GetMaxFailures(); limit > 0 && failures >= limit {
		s.Fatalf("%v: started more after %d failures", s.plan, failures)
	}
	through := int64(0)
	for _, size := range stages[:len(stages)-1] {
		if through += size; s.ran < through && (s.ran+s.pace.out+count > through || (s.plan.GetCanariesDecide() && failures > 0)) {
			s.Fatalf("%v: went past a stage, with %d ended, %d of them failed", s.plan, s.ran, failures)
		}
	}
	if s.ran >= through && s.pace.out+count > stages[len(stages)-1] {
		s.Fatalf("%v: %d at once", s.plan, s.pace.out+count)
	}
	if wait := time.Duration(s.plan.GetWaitMs()) * time.Millisecond; slices.Max(stages) == 1 && s.ran > 0 && s.now.Sub(s.lastEnd) < wait {
		s.Fatalf("%v: did not wait", s.plan)
	}
}

func TestPaceKeepsItsLimitsAcrossRestarts(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		plan := &wire.Rollout{WaitMs: random.Int64N(3), MaxFailures: random.Int64N(4)}
		plan.CanariesDecide = plan.GetMaxFailures() == 0
		for range 1 + random.IntN(3) {
			plan.Stages = append(plan.Stages, 1+random.Int64N(4))
		}
		s := &simulation{T: t, random: random, plan: plan, pace: pace{Rollout: plan}}
		left := int64(30)
		for step := 0; s.pace.out > 0 || (left > 0 && s.pace.stopped == ""); step++ {
			if step > 1000 {
				t.Fatalf("%v: it is stuck, with %d left", plan, left)
			}
			if count := min(left, int64(s.pace.room(s.now))); count > 0 {
				s.checkStart(count)
				s.pace.out, left = s.pace.out+count, left-count
			}
			if s.now = s.now.Add(time.Millisecond); s.pace.out > 0 && random.IntN(2) == 0 {
				s.endOne()
			}
			if random.IntN(10) == 0 {
				s.pace = pace{Rollout: plan, out: s.pace.out}
				s.pace.restore(s.stored, s.now)
			}
		}
	}
}
