package minion

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/beacon"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/schedule"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const inPillar = "pillar"

// routines are what a minion does unasked: its schedule, its beacons and its startup states.
// While it has none, they have no goroutine and no timer.
type routines struct {
	wire.UnimplementedRoutinesServer
	host         *host
	stateRunning func(context.Context, fn.Env) bool
	hasPillar    chan struct{} // closed by the first good one

	// These are set by start, and so stay nil under salt-call.
	agent           *Agent
	life            context.Context
	results, events *outbox

	mu        sync.Mutex
	cfg       *config.Minion // the last good one
	stamp     config.Stamp
	jobs      book
	beacons   book
	pillars   []masterPillar // in the order of their masters' addresses
	scheduler *schedule.Scheduler
	posts     *beacon.Set
	lastJID   int64
}

// A masterPillar is a pillar that has routines in it.
type masterPillar struct {
	from   *master // nil if the minion has one pillar at a time
	values *data.Map
}

func newRoutines(h *host, stateRunning func(context.Context, fn.Env) bool) *routines {
	return &routines{
		host: h, stateRunning: stateRunning, hasPillar: make(chan struct{}), cfg: h.cfg, stamp: h.cfg.Stamp,
		jobs: book{section: "schedule", fileName: "_schedule.conf"}, beacons: book{section: "beacons", fileName: "beacons.conf"},
	}
}

// start runs the routines until ctx ends, on goroutines that a waits for.
func (r *routines) start(ctx context.Context, a *Agent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.agent, r.life = a, ctx
	r.results, r.events = &outbox{routines: r, what: "results of scheduled jobs"}, &outbox{routines: r, what: "events of beacons"}
	r.apply()
	if a.alone != nil {
		a.jobs.Go(func() {
			if _, err := r.newEnv(nil).Pillar(ctx); err != nil && ctx.Err() == nil {
				a.log.Error("cannot compile the pillar, so its schedule and beacons do not run", "error", err)
			}
		})
	}
	r.runStartupStates()
}

func (r *routines) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.scheduler != nil {
		r.scheduler.Stop()
	}
}

func (r *routines) noticeEdits() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stamp.Changed() && r.readConfig() == nil {
		r.apply()
	}
}

func (r *routines) readConfig() error {
	cfg, err := config.LoadMinion(r.cfg.ConfigDir, data.MapOf("id", r.cfg.ID))
	if err == nil {
		r.jobs.forgetEdited(r.cfg, cfg)
		r.beacons.forgetEdited(r.cfg, cfg)
		r.cfg, r.stamp = cfg, cfg.Stamp
	} else if failure, ok := errors.AsType[*config.Error](err); ok {
		r.stamp = failure.Stamp
	}
	return err
}

// takeDelivery leaves a pillar packed unless it may have routines in it.
func (r *routines) takeDelivery(from *master, packed []byte, d *delivery) {
	if r.host.alone != nil || d.values == nil {
		return
	}
	var values *data.Map
	if len(packed) == 0 || slices.ContainsFunc([]string{"schedule", "beacons", "whens"}, func(key string) bool { return bytes.Contains(packed, []byte(key)) }) {
		var err error
		if values, err = d.values(); err != nil {
			return
		}
	}
	if r.host.cfg.MasterType == "failover" || len(r.host.cfg.Masters) == 1 {
		from = nil
	}
	r.takePillar(from, values)
}

func (r *routines) takePillar(from *master, values *data.Map) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.pillars, masterPillar{from, values}) && r.host.alone != nil {
		return // A minion without a master comes here at each use of its pillar.
	}
	r.pillars = slices.DeleteFunc(r.pillars, func(p masterPillar) bool { return p.from == from })
	if values != nil {
		r.pillars = append(r.pillars, masterPillar{from, values})
		slices.SortFunc(r.pillars, func(a, b masterPillar) int { return r.rank(a.from) - r.rank(b.from) })
	}
	r.apply()
	select {
	case <-r.hasPillar:
	default:
		close(r.hasPillar)
	}
}

// rank is a master's place in the setting master.
func (r *routines) rank(m *master) int {
	if m == nil {
		return -1
	}
	return slices.Index(r.host.cfg.Masters, m.address())
}

// definitions returns the minion's own, and those of its pillars that have other names.
func (r *routines) definitions(b *book) []config.Definition {
	all := b.definitions(r.cfg)
	for _, p := range r.pillars {
		where := inPillar
		if p.from != nil {
			where += " from " + p.from.address()
		}
		for _, d := range config.DefinitionsIn(p.values, b.section, func(...string) string { return where }) {
			if indexOf(all, d.Name) < 0 {
				all = append(all, d)
			}
		}
	}
	return all
}

func isInPillar(d config.Definition) bool { return strings.HasPrefix(d.Where, inPillar) }

// owner returns the master whose pillar defines a routine, or nil if any master may have its output.
func (r *routines) owner(b *book, name string) *master {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pillars {
		if section, _ := p.values.Value(b.section).(*data.Map); p.from != nil && section.Has(name) && indexOf(b.definitions(r.cfg), name) < 0 {
			return p.from
		}
	}
	return nil
}

func (r *routines) whens() *data.Map {
	sources := []*data.Map{r.host.grains.current().values}
	for _, p := range slices.Backward(r.pillars) {
		sources = append(sources, p.values)
	}
	return schedule.Whens(sources...)
}

// apply brings the scheduler and the beacons into line with the definitions.
func (r *routines) apply() {
	if r.life == nil || r.life.Err() != nil {
		return
	}
	a, jobs, beacons := r.agent, r.definitions(&r.jobs), r.definitions(&r.beacons)
	if r.scheduler == nil && len(jobs) > 0 {
		r.scheduler = schedule.New(r.life, schedule.Options{Run: r.runScheduled, Go: a.jobs.Go, Log: a.log, Seed: a.cfg.ID})
	}
	if r.scheduler != nil {
		r.scheduler.Update(jobs, r.whens())
	}
	if r.posts == nil && len(beacons) > 0 {
		r.posts = beacon.NewSet(r.life, beacon.Host{
			ID: a.cfg.ID, Log: a.log, Go: a.jobs.Go, Send: r.sendEvent, StateRunning: r.stateRunning,
			Env: func() fn.Env { return r.newEnv(nil) },
		})
	}
	if r.posts != nil {
		r.posts.Update(beacons)
	}
}
