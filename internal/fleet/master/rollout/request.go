// Package rollout paces jobs: in batches and stages, up to a limit on failures, and for minions that are away.
package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// defaultSafeSize is Salt's batch for a job that has reached batch_safe_limit.
const defaultSafeSize = "8"

// A share is a number of minions, or a percentage of those that a job is for.
type share struct {
	amount  float64
	percent bool
}

func parseShare(flag, text string, least float64) (share, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	amount, err := strconv.ParseFloat(digits, 64)
	tooSmall := amount < least && (!percent || amount <= 0)
	if err != nil || math.IsNaN(amount) || tooSmall || (percent && amount > 100) || (!percent && (amount != math.Trunc(amount) || amount > math.MaxInt32)) {
		return share{}, fmt.Errorf("%s: got %q, want a whole number from %v, or a percentage up to 100%%", flag, text, least)
	}
	return share{amount, percent}, nil
}

// of rounds down, as Salt does, but never to nothing.
func (s share) of(total int) int64 {
	if s.percent {
		return max(1, int64(s.amount*float64(total)/100))
	}
	return max(1, int64(s.amount))
}

// A Request is what a user asked of a job's pace and size.
type Request struct {
	*wire.JobRequest
	stages, safeStages []share
	maxFailures        *share
	least, most        int // minions that are expected
}

// Parse checks what can be checked without resolving the target.
func Parse(job *wire.JobRequest) (r Request, err error) {
	r = Request{JobRequest: job, most: math.MaxInt}
	if job.GetBatch() != "" {
		r.stages, err = parseStages("--batch", job.GetBatch())
	}
	if err == nil {
		r.safeStages, err = parseStages("--batch-safe-size", cmp.Or(job.GetBatchSafeSize(), defaultSafeSize))
	}
	if text := job.GetMaxFailures(); text != "" && err == nil {
		var limit share
		limit, err = parseShare("--max-failures", text, 0)
		r.maxFailures = &limit
	}
	if job.GetExpect() != "" && err == nil {
		r.least, r.most, err = parseRange(job.GetExpect())
	}
	if err == nil && min(job.GetSubset(), job.GetBatchSafeLimit(), job.GetBatchWaitMs(), job.GetWaitForOfflineMs()) < 0 {
		err = errors.New("a subset, a limit or a wait cannot be negative")
	}
	return r, err
}

func parseStages(flag, text string) (stages []share, err error) {
	for part := range strings.SplitSeq(text, ",") {
		stage, err := parseShare(flag, part, 1)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage)
	}
	return stages, nil
}

// parseRange reads 5, 5-9, 5- or -9. Two dots may stand for the dash.
func parseRange(text string) (least, most int, err error) {
	from, to, isRange := strings.Cut(strings.Replace(text, "..", "-", 1), "-")
	if !isRange {
		to = from
	}
	low, badLow := strconv.ParseUint(cmp.Or(strings.TrimSpace(from), "0"), 10, 31)
	high, badHigh := strconv.ParseUint(cmp.Or(strings.TrimSpace(to), strconv.Itoa(math.MaxInt32)), 10, 31)
	if badLow != nil || badHigh != nil || low > high || strings.TrimSpace(from+to) == "" {
		return 0, 0, fmt.Errorf("--expect: got %q, want a number, or a range such as 5-9 or 5-", text)
	}
	return int(low), int(high), nil
}

// CheckCount refuses a job whose target selects a number of minions that was not expected.
func (r Request) CheckCount(selected int) error {
	if selected < r.least || selected > r.most {
		return fmt.Errorf("refused by --expect %s: the target selects %d minion(s), so nothing was sent", r.GetExpect(), selected)
	}
	return nil
}

// Plan returns how a job for so many minions is paced, or nil if it goes to all at once.
func (r Request) Plan(minions int, now time.Time) (plan *wire.Rollout, notice string) {
	stages := r.stages
	if limit := r.GetBatchSafeLimit(); stages == nil && limit > 0 && int64(minions) >= limit {
		stages = r.safeStages
		notice = fmt.Sprintf("%d minions reach the safe limit of %d, so the job runs in batches of %s", minions, limit, cmp.Or(r.GetBatchSafeSize(), defaultSafeSize))
	}
	if minions == 0 || (stages == nil && r.GetWaitForOfflineMs() == 0) {
		return nil, ""
	}
	plan = &wire.Rollout{WaitMs: r.GetBatchWaitMs(), CanariesDecide: r.maxFailures == nil}
	for _, stage := range stages {
		plan.Stages = append(plan.Stages, stage.of(minions))
	}
	if stages == nil {
		plan.Stages = []int64{int64(minions)}
	}
	if r.maxFailures != nil {
		plan.MaxFailures = r.maxFailures.of(minions)
	}
	if r.GetWaitForOfflineMs() > 0 {
		plan.HoldUntilMs = now.UnixMilli() + r.GetWaitForOfflineMs()
	}
	return plan, notice
}
