package minion

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
)

const (
	// An attempt has a head start on the next route in line, and goes on after it: a master that
	// hangs delays no longer, and a busy one is still waited for.
	failoverHeadStart = link.ConnectTimeout
	clusterHeadStart  = 2 * time.Second

	// memberJitter keeps the nearest member of a cluster from winning every minion that starts.
	memberJitter = 100 * time.Millisecond
)

// A stage is how far a route has got.
type stage int

const (
	waiting stage = iota // for its turn
	trying
	passed // it failed, or its key is pending
	serving
	leaving // it has a session only until its master has had every return
)

// A route is one address in the master setting.
type route struct {
	*switchboard
	dialer *link.Dialer
	log    *slog.Logger

	// The switchboard's lock guards these.
	master *master
	stage  stage
	since  time.Time
}

// A switchboard decides which routes hold sessions. Of a set of rivals only one serves: with
// master_type failover all routes are rivals, and otherwise those that lead to one cluster.
type switchboard struct {
	agent    *Agent
	failover bool
	home     *route   // where master_failback returns to, or nil
	previous []string // addresses that expect the minion back from a restart

	mu      sync.Mutex
	line    []*route // in the order of their turns
	masters map[string]*master
	changed chan struct{} // closed and replaced
}

// mastersInOrder returns the addresses in the order that they are tried.
func mastersInOrder(cfg *config.Minion, shuffle bool) []string {
	addresses := slices.Clone(cfg.Masters)
	if shuffle {
		rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	}
	return addresses
}

func newSwitchboard(a *Agent, identity *link.Identity) *switchboard {
	b := &switchboard{agent: a, failover: a.cfg.MasterType == "failover", masters: map[string]*master{}, changed: make(chan struct{})}
	for _, address := range mastersInOrder(a.cfg, a.cfg.RandomMaster || !b.failover) {
		r := &route{switchboard: b, dialer: newDialer(a.cfg, identity, address), log: a.log.With("master", address)}
		r.master = a.newMaster("", r)
		b.line = append(b.line, r)
	}
	if b.failover && a.cfg.MasterFailback && len(b.line) > 0 {
		b.home = b.line[0]
	}
	return b
}

// reconsider wakes the routes that are waiting for a turn.
func (b *switchboard) reconsider() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.announce()
}

func (b *switchboard) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}

// inUse returns the masters that should hear of a change, whether or not they are connected.
func (b *switchboard) inUse() (masters []*master) {
	b.mu.Lock()
	defer b.mu.Unlock()
	clustered := slices.ContainsFunc(b.line, func(r *route) bool { return r.master.movable.Load() })
	for _, r := range b.line {
		standby := b.failover && r.stage < serving
		likelyMember := clustered && r.master.name == ""
		if !standby && !likelyMember && !slices.Contains(masters, r.master) {
			masters = append(masters, r.master)
		}
	}
	if len(masters) == 0 && len(b.line) > 0 {
		masters = append(masters, b.line[0].master)
	}
	return masters
}

func (r *route) enter(s stage) {
	r.stage, r.since = s, time.Now()
	r.announce()
}

func (r *route) rivals(other *route) bool { return r.failover || r.master == other.master }

// holder returns the rival that is serving, or nil.
func (r *route) holder() *route {
	for _, other := range r.line {
		if other.stage == serving && r.rivals(other) {
			return other
		}
	}
	return nil
}

// hasSession reports whether any route to this one's master has a session.
func (r *route) hasSession() bool {
	return slices.ContainsFunc(r.line, func(other *route) bool { return other.stage >= serving && other.master == r.master })
}

// owes reports whether a return is held for this route's master, or will be. Until the address has
// answered, it may be that of any master that the journal names and no route has found.
func (r *route) owes() bool {
	return slices.ContainsFunc(r.agent.journal.Owed(), func(name string) bool {
		return name == r.master.name || r.master.name == "" && r.masters[name] == nil
	})
}

// Await implements uplink.Turns.
func (r *route) Await(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.enter(waiting)
	for ctx.Err() == nil {
		wait := r.untilTurn()
		if wait <= 0 {
			break
		}
		changed := r.changed
		r.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
	r.enter(trying)
}

// untilTurn returns how long the route must wait, if nothing changes.
func (r *route) untilTurn() (wait time.Duration) {
	const indefinitely = time.Hour
	switch holder := r.holder(); {
	case r.hasSession():
		return indefinitely
	case holder == nil:
	case r.owes():
		return 0
	case r == r.home:
		return r.agent.cfg.FailbackInterval - min(time.Since(r.since), time.Since(holder.since))
	default:
		return indefinitely
	}
	headStart := clusterHeadStart
	if r.failover && !r.master.movable.Load() {
		headStart = failoverHeadStart
	}
	for _, ahead := range r.line[:slices.Index(r.line, r)] {
		switch {
		case !r.rivals(ahead):
		case ahead.stage == waiting && !ahead.hasSession():
			return indefinitely
		case ahead.stage == trying:
			wait = max(wait, headStart-time.Since(ahead.since))
		}
	}
	return wait
}

// Pass implements uplink.Turns. A route whose session has ended goes to the back of the line.
func (r *route) Pass() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stage == serving {
		next := slices.Index(r.line, r) + 1
		r.line = slices.Concat(r.line[next:], r.line[:next])
	}
	r.enter(passed)
}

// identify learns which master has answered, and reports whether the route has never led to it before.
// Independent masters may share a key, so among several a master is also known by its cluster or address.
func (r *route) identify(conn *link.Conn) (m *master, isNew bool) {
	name, several := link.Fingerprint(conn.Master.Origin()), len(r.agent.cfg.Masters) > 1
	if several {
		name += " " + cmp.Or(conn.Cluster, r.dialer.Address)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if m = r.masters[name]; m == nil {
		m = r.agent.newMaster(name, r)
		m.movable.Store(several && conn.Cluster != "")
		r.masters[name] = m
	}
	isNew, r.master = r.master != m, m
	return m, isNew
}

// claim reports whether the route may open a session.
func (r *route) claim() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch holder := r.holder(); {
	case r.hasSession():
		return false
	case holder == nil:
		r.enter(serving)
	case r == r.home:
		holder.enter(leaving)
		r.enter(serving)
		if s := holder.master.session.Load(); s != nil {
			r.agent.jobs.Go(s.leaveIfDone)
		}
	case r.owes():
		r.enter(leaving)
	default:
		return false
	}
	r.master.route.Store(r)
	return true
}

// isDone reports whether the route's session is no longer wanted. One that was leaving stays on if
// no other serves.
func (r *route) isDone() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stage == leaving && r.holder() == nil {
		r.enter(serving)
	}
	return r.stage == leaving && !r.owes()
}

// hasNews makes the route try sooner, so that a master that starts again does not go on matching
// the minion on old grains.
func (r *route) hasNews() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.holder() == nil && r.master.hasNews()
}

// serve runs a session on conn, if one is wanted.
func (r *route) serve(ctx context.Context, conn *link.Conn) error {
	m, isNew := r.identify(conn)
	if isNew && m.movable.Load() && !r.failover && !slices.Contains(r.previous, r.dialer.Address) {
		sleep(ctx, time.After(rand.N(memberJitter)))
		r.yieldToPrevious(ctx)
	}
	if r.agent.stopping.Load() || !r.claim() {
		return nil
	}
	return m.serve(ctx, r, conn)
}
