package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// patrolEvery is how often the store is searched for rollouts that no one drives.
const patrolEvery = time.Second

// recordPatience outlasts a member's attempts at a write.
const recordPatience = time.Minute

// A Set drives a master's rollouts. Each is listed in the store until it ends, so that the master's
// next start, or another member of its cluster, takes it up.
type Set struct {
	life    context.Context
	fleet   Fleet
	tracker *jobs.Tracker
	store   *store.Store
	log     *slog.Logger
	started atomic.Uint64
	idle    atomic.Bool // the store listed none, and no driver has ended since

	mu      sync.Mutex
	drivers map[string]*driver
	stopped bool
	driving sync.WaitGroup
}

// NewSet returns a set whose rollouts are driven until life ends.
func NewSet(life context.Context, fleet Fleet, tracker *jobs.Tracker, s *store.Store, log *slog.Logger) *Set {
	return &Set{life: life, fleet: fleet, tracker: tracker, store: s, log: log, drivers: map[string]*driver{}}
}

// Start records an order that has a Rollout, and drives it. The caller must Close the watch.
func (s *Set) Start(o jobs.Order) (*jobs.Watch, error) {
	o.JID, o.Rollout.TimeoutMs, o.Rollout.Nodegroups = cmp.Or(o.JID, s.tracker.NewJID()), o.Timeout.Milliseconds(), o.Nodegroups
	watch := s.tracker.NewWatch(o.JID, len(o.Minions)+len(o.NoSuch))
	for _, id := range o.NoSuch {
		watch.Deliver(&wire.Outcome{Id: id, Kind: wire.Outcome_NO_SUCH_MINION})
	}
	s.started.Add(1)
	recorded := make(chan error, 1)
	s.launch(o.JID, watch, func(_ context.Context, d *driver) error {
		err := s.claim(o.JID)
		if err == nil {
			if d.record, err = s.tracker.Hold(o); err != nil {
				err = fmt.Errorf("%w; see salt-run jobs.list_job %s: %w", ErrInDoubt, o.JID, err)
			}
		}
		d.target, d.pace.Rollout = o.Target, o.Rollout
		for i := range o.Minions {
			d.away = append(d.away, i)
		}
		recorded <- err
		return err
	}, func() { recorded <- errStopping })
	return watch, <-recorded
}

// ErrInDoubt reports a rollout that is listed, and whose record failed. A write that a cluster has given up may still be stored.
var ErrInDoubt = errors.New("it is unknown whether the rollout was recorded, and if it was, it will start when it can")

var errStopping = errors.New("the master is stopping")

func (s *Set) claim(jid string) error {
	run, _ := s.fleet.Runs()
	return s.store.Rollouts.Put(jid, &wire.RolloutRecord{Jid: jid, Run: run}).Wait()
}

// launch drives a rollout that prepare sets up, unless it is driven already or the master is stopping.
func (s *Set) launch(jid string, caller *jobs.Watch, prepare func(context.Context, *driver) error, refused func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped || s.drivers[jid] != nil {
		refused()
		return
	}
	ctx, halt := context.WithCancel(s.life)
	d := &driver{set: s, inbox: s.tracker.NewWatch(jid, -1), caller: caller, cancels: make(chan cancel), halt: halt, ended: make(chan struct{})}
	s.drivers[jid] = d
	s.driving.Go(func() {
		defer halt()
		err := prepare(ctx, d)
		if err == nil {
			err = d.drive(ctx)
		}
		if err == nil || errors.Is(err, jobs.ErrNoSuchJob) {
			err = errors.Join(err, s.store.Rollouts.Delete(jid).Wait())
		}
		if err != nil && ctx.Err() == nil {
			s.log.Error("a rollout is held up", "jid", jid, "error", err)
		}
		if d.inbox.Close(); err != nil && caller != nil && s.life.Err() != nil {
			caller.Abandon(errStopping)
		} else if err != nil && caller != nil {
			caller.Abandon(fmt.Errorf("the rollout is held up, and will go on when it can: %w", err))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.drivers, jid)
		s.idle.Store(false)
		close(d.ended)
	})
}

// Run takes up the rollouts that no one drives, until ctx ends. It returns when every driver has stopped.
func (s *Set) Run(ctx context.Context) {
	var orphans []string
	for tick := time.Tick(patrolEvery); ctx.Err() == nil; {
		orphans = s.patrol(orphans)
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	s.stopped = true
	for _, d := range s.drivers {
		d.halt()
	}
	s.mu.Unlock()
	s.driving.Wait()
}

// patrol returns the rollouts whose member is gone. One is taken over when it is found so twice.
func (s *Set) patrol(suspects []string) (orphans []string) {
	if s.idle.Swap(true) && !s.store.Rollouts.Shared() { // No one else can leave one to a lone master.
		return nil
	}
	s.mu.Lock()
	driven := maps.Clone(s.drivers) // Before the table: one that ends meanwhile must not be taken up again.
	s.mu.Unlock()
	listed, err := store.Load[wire.RolloutRecord](s.store.Rollouts)
	if err != nil || len(listed) > 0 {
		s.idle.Store(false)
	}
	if err != nil {
		return nil // The store says so itself.
	}
	own, others := s.fleet.Runs()
	for jid, entry := range listed {
		switch d := driven[jid]; {
		case d != nil && entry.GetRun() != own && !d.claiming.Load():
			d.halt()
		case d != nil || slices.Contains(others, entry.GetRun()):
		case entry.GetRun() == own || (slices.Contains(suspects, jid) && s.store.LeadsJobs()):
			s.launch(jid, nil, s.takeUp(jid), func() {})
		default:
			orphans = append(orphans, jid)
		}
	}
	return orphans
}

func (s *Set) takeUp(jid string) func(context.Context, *driver) error {
	return func(ctx context.Context, d *driver) (err error) {
		d.claiming.Store(true)
		if d.record, err = s.awaitRecord(ctx, jid); err == nil {
			err = errors.Join(s.claim(jid), s.store.Sync(ctx))
		}
		if d.claiming.Store(false); err != nil {
			return err
		}
		d.pace.Rollout = d.record.GetRollout()
		s.log.Info("taking up a rollout", "jid", jid)
		return d.resume(ctx)
	}
}

// awaitRecord allows for a member that has listed a rollout, and is still trying to record it.
// Striking that from the list would leave its minions waiting for ever.
func (s *Set) awaitRecord(ctx context.Context, jid string) (*wire.JobRecord, error) {
	for began := time.Now(); ; {
		if record, err := s.tracker.Recorded(jid); record != nil || err != nil {
			return record, err
		}
		if own, _ := s.fleet.Runs(); own == "" || time.Since(began) > recordPatience {
			return nil, jobs.ErrNoSuchJob
		}
		select {
		case <-time.After(patrolEvery):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Unfinished returns the jids of the rollouts that have yet to end, in the whole cluster.
func (s *Set) Unfinished(ctx context.Context) ([]string, error) {
	listed, err := s.listed(ctx)
	return slices.Sorted(maps.Keys(listed)), err
}

func (s *Set) listed(ctx context.Context) (map[string]*wire.RolloutRecord, error) {
	if err := s.store.Sync(ctx); err != nil {
		return nil, err
	}
	return store.Load[wire.RolloutRecord](s.store.Rollouts)
}

// ErrNotRolling reports a jid that is not that of a rollout under way.
var ErrNotRolling = errors.New("no rollout with that jid is under way")

// Cancel returns when a rollout will start on no more minions. Those that are running it go on.
func (s *Set) Cancel(ctx context.Context, jid, user string) error {
	listed, err := s.listed(ctx)
	if err != nil {
		return err
	} else if listed[jid] == nil {
		return ErrNotRolling
	}
	if _, others := s.fleet.Runs(); slices.Contains(others, listed[jid].GetRun()) {
		return s.fleet.CancelAt(ctx, listed[jid].GetRun(), jid, user)
	}
	return s.CancelHere(ctx, jid, user)
}

// CancelHere is Cancel for a rollout that this master drives.
func (s *Set) CancelHere(ctx context.Context, jid, user string) error {
	s.mu.Lock()
	d := s.drivers[jid]
	s.mu.Unlock()
	notDriven := errors.New("the rollout is not cancelled, since it is passing from one master to another; try again in a moment")
	if d == nil {
		return notDriven
	}
	request := cancel{"The rollout was cancelled by " + user + ".", make(chan error, 1)}
	select {
	case d.cancels <- request:
		return <-request.done
	case <-d.ended:
		return notDriven
	case <-ctx.Done():
		return ctx.Err()
	}
}
