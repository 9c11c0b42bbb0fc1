package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/master/tree"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

const (
	// cloneNoticeFor outlasts a refused clone's wait before it tries again.
	cloneNoticeFor = time.Minute

	// changedGrainsGrace is how long a starting master waits before it rules a minion out on stored
	// facts. One whose grains changed while the master was away is trying more often than that.
	changedGrainsGrace = 500 * time.Millisecond

	// graceRecheck spaces out fresh looks at the roster while a fleet is reconnecting.
	graceRecheck = 10 * time.Millisecond
)

// A Resolution is a target's answer at one moment, on the roster and below the syndics.
type Resolution struct {
	target.Selection
	Spec    target.Spec
	Target  *target.Target
	Roster  *roster.Snapshot // the master's own
	Minions []*roster.Minion // those of Match
	Syndics []*wire.Member   // those whose ids alone match; they run no jobs
	Notices []string

	groups         *data.Map
	below          *tree.View // nil if syndics were not looked at
	explain        string
	explainedBelow []*wire.Explanation
	limited        *limitation   // nil if the asker has every right
	newJID         func() string // nil unless the asker is to be told of jobs
}

// A query is how a target is to be resolved.
type query struct {
	groups   *data.Map // a higher master's nodegroups; nil for this one's
	presence bool      // also wait for expected minions that match
	until    time.Time // stop waiting then; zero to wait out the grace
	explain  string
}

// Resolve is how every feature of the master finds its minions. It waits for facts that the answer
// needs and that are on their way: from minions that are expected back, and from renders of pillar.
func (m *Master) Resolve(ctx context.Context, spec target.Spec) (*Resolution, error) {
	return m.resolve(ctx, spec, query{})
}

// ResolveExplained is Resolve, ready to explain the answer for the ids that fit a glob.
func (m *Master) ResolveExplained(ctx context.Context, spec target.Spec, ids string) (*Resolution, error) {
	return m.resolve(ctx, spec, query{explain: ids})
}

// ResolvePresence is Resolve for a caller that asks who is connected: it also waits for expected
// minions that match. It waits for no minion for longer than timeout.
func (m *Master) ResolvePresence(ctx context.Context, spec target.Spec, timeout time.Duration) (*Resolution, error) {
	asker := AskerOf(ctx)
	asker.Timeout = timeout
	return m.resolve(WithAsker(ctx, asker), spec, query{presence: true, until: time.Now().Add(timeout)})
}

func (m *Master) resolve(ctx context.Context, spec target.Spec, q query) (*Resolution, error) {
	r, err := m.parse(ctx, spec, q)
	if err != nil {
		return nil, err
	}
	if err := m.member.checkResolvable(ctx, r.Target.NamesGroups() && q.groups == nil); err != nil {
		return nil, err
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	if AskerOf(ctx).renders > 0 {
		stop() // A render that waited could be waiting for itself.
	} else if !q.until.IsZero() {
		defer time.AfterFunc(time.Until(q.until), stop).Stop()
	}
	r.selectOn(m.Roster.Snapshot())
	m.awaitArrivals(waiting, r, q.presence)
	m.awaitRenders(waiting, r)
	if m.Config.OrderMasters {
		m.addBelow(ctx, waiting, r, q)
	} else {
		r.Minions = r.Roster.Pick(r.Match)
	}
	r.addNotices()
	if err := m.limit(AskerOf(ctx), r); err != nil {
		return nil, err
	}
	return r, ctx.Err()
}

func (m *Master) parse(ctx context.Context, spec target.Spec, q query) (_ *Resolution, err error) {
	r, supplied := &Resolution{Spec: spec, groups: q.groups, explain: q.explain}, AskerOf(ctx).supplied
	if onJob := AskerOf(ctx).onJob; onJob != nil {
		r.newJID = func() string {
			jid := m.Jobs.NewJID()
			onJob(jid)
			return jid
		}
	}
	var fault error
	if r.groups == nil {
		r.groups, fault = m.nodegroups.current()
	}
	if r.Target, err = target.Parse(spec, r.groups); err == nil && supplied && r.Target.HasPillarPattern() {
		err = m.checkSupplied(spec)
	}
	switch {
	case fault == nil || supplied || AskerOf(ctx).Limited != nil: // A broken configuration is only an operator's business.
	case err != nil:
		err = fmt.Errorf("%w (%s)", err, fault.Error())
	default:
		r.Notices = []string{wire.Text(fault.Error())}
	}
	return r, err
}

// packedGroups returns the nodegroups for another master to use, if the target names one.
func (r *Resolution) packedGroups() []byte {
	if !r.Target.NamesGroups() {
		return nil
	}
	packed, _ := data.Pack(r.groups) // They came from YAML.
	return packed
}

func (r *Resolution) selectOn(s *roster.Snapshot) {
	if s != r.Roster {
		r.Roster, r.Selection = s, r.Target.Select(s.Facts)
	}
}

func (r *Resolution) anyExpected(ids []string) bool {
	return r.Roster.Expected > 0 && slices.ContainsFunc(ids, func(id string) bool { return r.Roster.Get(id).Expected })
}

// ruledOutOnTrust counts the expected minions that only their stored facts rule out.
func (r *Resolution) ruledOutOnTrust() (count int) {
	if r.Roster.Expected == 0 {
		return 0
	}
	for _, minion := range r.Roster.Minions {
		if minion.Expected && minion.BackBy.IsZero() && r.Target.Match(target.Facts{ID: minion.ID}) == target.Unknown && r.Target.Match(minion.Facts) == target.No {
			count++
		}
	}
	return count
}

// anyAbsent reports whether a minion that its id does not rule out is not connected.
func (r *Resolution) anyAbsent() bool {
	return slices.ContainsFunc(r.Roster.Minions, func(minion *roster.Minion) bool {
		return !minion.Connected() && r.Target.Match(target.Facts{ID: minion.ID}) != target.No
	})
}

// awaitArrivals waits for the minions that the answer needs, while they may be on their way: after
// their own restart or the master's, and just after the cluster could not serve them.
func (m *Master) awaitArrivals(waiting context.Context, r *Resolution, presence bool) {
	settled, trusted := m.member.settledAt(), m.opened.Add(changedGrainsGrace)
	for waiting.Err() == nil {
		var timeUp <-chan time.Time
		switch now := time.Now(); {
		case now.Before(settled) && r.anyAbsent():
			timeUp = time.After(graceRecheck) // The roster announces only those that it expects.
		case r.anyExpected(r.Unknown), presence && r.anyExpected(r.Match):
		case now.Before(trusted) && r.ruledOutOnTrust() > 0:
			timeUp = time.After(trusted.Sub(now))
		default:
			return
		}
		select {
		case <-r.Roster.Arrival:
			time.Sleep(graceRecheck)
		case <-timeUp:
		case <-waiting.Done():
		}
		r.selectOn(m.Roster.Snapshot())
	}
}

// awaitRenders waits for the renders that are under way now, where the answer hangs on pillar.
func (m *Master) awaitRenders(waiting context.Context, r *Resolution) {
	if !r.Target.ReadsPillar() || waiting.Err() != nil {
		return
	}
	needed := slices.DeleteFunc(m.pillars.underWay(), func(id string) bool {
		minion := m.Roster.Get(id)
		return minion == nil || r.Target.Match(target.Facts{ID: id, Grains: minion.Grains}) != target.Unknown
	})
	m.pillars.await(waiting, needed...)
	r.selectOn(m.Roster.Snapshot())
}

// AwaitPillars waits for the renders that are under way for the resolved minions, and then
// brings their facts up to date.
func (m *Master) AwaitPillars(ctx context.Context, r *Resolution) error {
	if AskerOf(ctx).renders > 0 {
		return nil
	}
	m.pillars.await(ctx, r.Match...)
	for i, minion := range r.Minions {
		if minion.Via == "" {
			r.Minions[i] = cmp.Or(m.Roster.Get(minion.ID), minion)
		}
	}
	return ctx.Err()
}

func (r *Resolution) addNotices() {
	if len(r.Unknown) > 0 {
		r.Notices = append(r.Notices, target.UnknownNotice(r.Unknown))
	}
	if notice := ImportedNotice("grains", r.decidedByImport()); notice != "" {
		r.Notices = append(r.Notices, notice)
	}
	if count := r.ruledOutOnTrust(); count > 0 {
		r.Notices = append(r.Notices, fmt.Sprintf("the master has just started, and stored facts rule out %d minion(s) that have yet to reconnect", count))
	}
	for _, minion := range r.Minions {
		if !minion.CloneSeen.IsZero() && time.Since(minion.CloneSeen) < cloneNoticeFor {
			r.Notices = append(r.Notices, fmt.Sprintf("conflict: a second machine, at %s, has the id and key of %s, and was refused", minion.CloneAddress, minion.ID))
		}
	}
}

// Start sends calls to the resolved minions. A timeout of zero is the master's default.
func (m *Master) Start(r *Resolution, calls []*wire.Call, user string, timeout time.Duration) (*jobs.Watch, error) {
	if err := m.authorize(r, calls); err != nil {
		return nil, err
	}
	return m.start(r.order(calls, user, timeout))
}

func (r *Resolution) order(calls []*wire.Call, user string, timeout time.Duration) jobs.Order {
	jid := ""
	if r.newJID != nil {
		jid = r.newJID()
	}
	return jobs.Order{
		JID: jid, Spec: r.Spec, Target: r.Target, Nodegroups: r.packedGroups(), Minions: r.Minions, NoSuch: r.NoSuch,
		Calls: calls, User: user, Timeout: timeout,
	}
}

func (m *Master) start(order jobs.Order) (*jobs.Watch, error) {
	if order.Timeout <= 0 {
		order.Timeout = m.Config.Timeout
	}
	if size := proto.Size(&wire.Job{Calls: order.Calls}); size > wire.MaxValue { // Sending it would end each minion's session.
		return nil, fmt.Errorf("the job was not sent, because its arguments take more than %d MiB", wire.MaxValue>>20)
	}
	start := m.Jobs.Start
	if order.Rollout != nil {
		start = m.Rollouts.Start
	}
	watch, err := start(order)
	if errors.Is(err, rollout.ErrInDoubt) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("the job was not sent, because it could not be recorded: %w", err)
	}
	m.log.Info("job sent", "jid", watch.JID, "function", order.Calls[0].GetFunction(), "minions", len(order.Minions), "user", order.User)
	return watch, nil
}

// NoSuchNotice tells the user which of the ids that they listed have no accepted key.
func NoSuchNotice(ids []string) string { return "no such minion: " + strings.Join(ids, ", ") }
