package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// awayPoll is how often minions that are waited for are looked for.
const awayPoll = 100 * time.Millisecond

// A driver takes one rollout to its end.
type driver struct {
	set      *Set
	record   *wire.JobRecord
	target   *target.Target
	pace     pace
	inbox    *jobs.Watch // what the tracker concludes
	caller   *jobs.Watch // nil after a restart
	cancels  chan cancel
	halt     context.CancelFunc
	ended    chan struct{}
	claiming atomic.Bool // the store may still name the member that had it before

	queue, away []int // places in the record, of those that are yet to be released
	lookedAt    time.Time
}

type cancel struct {
	reason string
	done   chan error
}

// resume finds where a rollout had got to, and sends it again to those that may not have had it.
func (d *driver) resume(ctx context.Context) error {
	var err error
	if d.target, err = d.set.fleet.Retarget(ctx, d.record); err != nil {
		return err
	}
	record, outcomes, err := d.set.tracker.Progress(d.record.GetJid())
	if record == nil {
		return cmp.Or(err, jobs.ErrNoSuchJob)
	}
	d.pace.restore(outcomes, time.Now())
	var released []int
	for i, outcome := range outcomes {
		if outcome == nil {
			d.away = append(d.away, i)
		} else if !outcome.GetKind().Final() {
			released = append(released, i)
		}
	}
	return d.release(ctx, released, true) // This member may remember them from before another released them.
}

func (d *driver) drive(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		outcomes, err := d.inbox.Take()
		if err != nil {
			return err
		}
		now := time.Now()
		for _, outcome := range outcomes {
			d.pace.ended(outcome, now)
			d.caller.Deliver(outcome)
		}
		if err := d.advance(ctx, now); err != nil {
			return err
		}
		if d.pace.out == 0 && len(d.queue)+len(d.away) == 0 {
			return nil
		}
		timer.Reset(d.pause(time.Now()))
		select {
		case <-d.inbox.Ready():
		case <-timer.C:
		case <-ctx.Done():
		case request := <-d.cancels:
			d.pace.stopped = cmp.Or(d.pace.stopped, request.reason)
			err := d.advance(ctx, time.Now())
			if request.done <- err; err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// pause returns how long nothing is due.
func (d *driver) pause(now time.Time) time.Duration {
	pause := time.Hour
	if len(d.away) > 0 {
		pause = awayPoll
	}
	if len(d.queue) > 0 && len(d.pace.resting) > 0 {
		pause = min(pause, d.pace.resting[0].Sub(now))
	}
	return pause
}

// advance settles the minions that will never be sent the job, and releases those that there is room for.
func (d *driver) advance(ctx context.Context, now time.Time) error {
	if d.pace.stopped != "" {
		rest := slices.Concat(d.queue, d.away)
		d.queue, d.away = nil, nil
		return d.settle(rest, wire.Outcome_NOT_STARTED, d.pace.stopped)
	}
	locate := d.set.fleet.Locator()
	var wave, absent []int
	waits := clock.Now().UnixMilli() < d.record.GetRollout().GetHoldUntilMs()
	sort := func(i int, ready *[]int) {
		switch m := locate(d.record.GetMinions()[i]); {
		case m == nil || jobs.KeyTag(m.Key) != d.record.GetKeyTags()[i]:
			absent = append(absent, i)
		case m.Connected():
			*ready = append(*ready, i)
		case waits || m.Expected:
			d.away = append(d.away, i)
		default:
			absent = append(absent, i)
		}
	}
	if now.Sub(d.lookedAt) >= awayPoll {
		away := d.away
		d.away, d.lookedAt = nil, now
		for _, i := range away {
			sort(i, &d.queue)
		}
	}
	for room := d.pace.room(now); len(wave) < room && len(d.queue) > 0; d.queue = d.queue[1:] {
		sort(d.queue[0], &wave)
	}
	if err := context.Cause(ctx); err != nil { // A master that is stopping has ended every session.
		return err
	}
	if err := d.settle(absent, wire.Outcome_NOT_CONNECTED, ""); err != nil {
		return err
	}
	return d.release(ctx, wave, false)
}

func (d *driver) outcomes(places []int, kind wire.Outcome_Kind, reason string) []*wire.Outcome {
	slices.Sort(places)
	outcomes := make([]*wire.Outcome, len(places))
	for n, i := range places {
		outcomes[n] = &wire.Outcome{Id: d.record.GetMinions()[i], Kind: kind, Reason: reason}
	}
	return outcomes
}

func (d *driver) settle(places []int, kind wire.Outcome_Kind, reason string) error {
	if len(places) == 0 {
		return nil
	}
	outcomes := d.outcomes(places, kind, reason)
	if err := d.set.tracker.Settle(d.record.GetJid(), outcomes); err != nil {
		return err
	}
	d.caller.Deliver(outcomes...)
	return nil
}

func (d *driver) release(ctx context.Context, places []int, repeat bool) error {
	if len(places) == 0 {
		return nil
	}
	plan, started := d.record.GetRollout(), d.outcomes(places, wire.Outcome_RUNNING, "")
	wave := jobs.Wave{
		JID: d.record.GetJid(), Target: d.target, Nodegroups: plan.GetNodegroups(), Timeout: time.Duration(plan.GetTimeoutMs()) * time.Millisecond,
		Watch: d.inbox, Repeat: repeat,
	}
	for _, outcome := range started {
		wave.IDs = append(wave.IDs, outcome.GetId())
	}
	if d.target.ReadsPillar() { // One that has just come back may have other grains, and so another pillar.
		if err := d.set.fleet.AwaitPillars(ctx, wave.IDs); err != nil {
			return err
		}
	}
	wave.Locate = d.set.fleet.Locator()
	if err := d.set.tracker.Release(wave); err != nil {
		return err
	}
	d.pace.out += int64(len(places))
	d.caller.Deliver(started...)
	return nil
}

// A Fleet is what a rollout needs of its master.
type Fleet interface {
	// Locator returns what finds the minion that has an id now, or nil.
	Locator() func(id string) *roster.Minion
	// Retarget parses the target of a recorded job, and waits for its minions that are expected back.
	Retarget(ctx context.Context, record *wire.JobRecord) (*target.Target, error)
	AwaitPillars(ctx context.Context, ids []string) error

	// Runs returns the run of this member of the cluster, and those of the others that are alive. A lone master's is "".
	Runs() (own string, others []string)
	// CancelAt has the member with that run call CancelHere.
	CancelAt(ctx context.Context, run, jid, user string) error
}
