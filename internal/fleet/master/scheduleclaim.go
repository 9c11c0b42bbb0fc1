package master

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	claimPatience = time.Minute // for a quorum
	claimRetry    = 500 * time.Millisecond

	// A member that dies stops counting against maxrunning after leaseTime.
	leaseTime = 30 * time.Second

	// Members that start within startsTogether of each other make one run for run_on_start.
	startsTogether = 5 * time.Minute

	// A turn that was taken further ahead than this was taken on a wrong clock.
	wrongClock = 3 * time.Hour

	takenElsewhere schedule.SkipError = "other_member"
)

// claimRun returns nil on the one member of a cluster that is to make a run. Each member's clock
// offers every turn, and the first to write it to the store has it.
func (m *Master) claimRun(ctx context.Context, run schedule.Run) (release func(), err error) {
	table, record, lease := m.store.Schedule(), &wire.ScheduleRecord{}, rand.Text()
	var refusal error
	claim := func() (changed bool) {
		changed, refusal = takeTurn(record, run, lease, clock.Now())
		return changed
	}
	waiting, cancel := context.WithTimeout(ctx, claimPatience)
	defer cancel()
	for err = table.Update(waiting, run.Key, record, claim); err != nil; {
		select {
		case <-time.After(claimRetry):
			err = table.Update(waiting, run.Key, record, claim)
		case <-waiting.Done():
			return nil, fmt.Errorf("it did not run here, since the cluster could not agree on a member: %w", err)
		}
	}
	if refusal != nil {
		return nil, refusal
	}

	// If one of these writes fails, the lease runs out.
	hold := func(ctx context.Context, until time.Time) {
		_ = table.Update(ctx, run.Key, record, func() bool {
			setLease(record, lease, until)
			return true
		})
	}
	running, stop := context.WithCancel(ctx)
	var renewals sync.WaitGroup
	renewals.Go(func() {
		for tick := time.Tick(leaseTime / 3); ; {
			select {
			case <-tick:
				hold(running, clock.Now().Add(leaseTime))
			case <-running.Done():
				return
			}
		}
	})
	return func() {
		stop()
		renewals.Wait()
		hold(ctx, time.Time{})
	}, nil
}

func setLease(record *wire.ScheduleRecord, lease string, until time.Time) {
	if record.Leases == nil {
		record.Leases = map[string]int64{}
	}
	record.Leases[lease] = until.UnixMilli()
}

// takeTurn changes record to give a run to lease, or says why not.
func takeTurn(record *wire.ScheduleRecord, run schedule.Run, lease string, now time.Time) (changed bool, refusal error) {
	if _, isOurs := record.GetLeases()[lease]; isOurs {
		return false, nil // An earlier write was stored, though it seemed to fail.
	}
	latest, covers := &record.DueMs, time.Duration(0)
	if run.OnStart {
		latest, covers = &record.StartedMs, startsTogether
	}
	if taken := time.UnixMilli(*latest); run.Due.UnixMilli() <= taken.Add(covers).UnixMilli() && taken.Before(now.Add(wrongClock)) {
		return false, takenElsewhere
	}
	*latest = run.Due.UnixMilli()
	maps.DeleteFunc(record.Leases, func(_ string, until int64) bool {
		return until <= now.UnixMilli() || until > now.Add(wrongClock).UnixMilli()
	})
	if len(record.GetLeases()) >= run.MaxRunning {
		return true, schedule.TooMany
	}
	setLease(record, lease, now.Add(leaseTime))
	return true, nil
}
