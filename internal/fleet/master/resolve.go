package master

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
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

// A Resolution is a target's answer on the roster at one moment.
type Resolution struct {
	target.Selection
	Spec    target.Spec
	Target  *target.Target
	Roster  *roster.Snapshot
	Minions []*roster.Minion // those of Match
	Notices []string
}

// Resolve is how every feature of the master finds its minions. It waits for facts that the answer
// needs and that are on their way: from minions that are expected back, and from renders of pillar.
func (m *Master) Resolve(ctx context.Context, spec target.Spec) (*Resolution, error) {
	return m.resolve(ctx, spec, time.Time{})
}

// ResolvePresence is Resolve for a caller that asks who is connected: it also waits for expected
// minions that match. It waits for no minion for longer than timeout.
func (m *Master) ResolvePresence(ctx context.Context, spec target.Spec, timeout time.Duration) (*Resolution, error) {
	return m.resolve(ctx, spec, time.Now().Add(timeout))
}

func (m *Master) resolve(ctx context.Context, spec target.Spec, presenceBy time.Time) (*Resolution, error) {
	groups, fault := m.nodegroups.current()
	parsed, err := target.Parse(spec, groups)
	asker := AskerOf(ctx)
	if asker.supplied {
		fault = nil // It is not the minion's business.
		if err == nil && parsed.HasPillarPattern() {
			err = m.checkSupplied(spec)
		}
	}
	if err != nil {
		if fault != nil {
			err = fmt.Errorf("%w (%s)", err, fault.Error())
		}
		return nil, err
	}
	r := &Resolution{Spec: spec, Target: parsed}
	r.selectOn(m.Roster.Snapshot())
	if asker.renders == 0 { // A render that waited could be waiting for itself.
		if err := m.awaitExpected(ctx, r, presenceBy); err != nil {
			return nil, err
		}
		if err := m.awaitRenders(ctx, r); err != nil {
			return nil, err
		}
	}
	r.Minions = r.Roster.Pick(r.Match)
	if fault != nil {
		r.Notices = append(r.Notices, wire.Text(fault.Error()))
	}
	r.addNotices()
	return r, nil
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
		if minion.Expected && r.Target.Match(target.Facts{ID: minion.ID}) == target.Unknown && r.Target.Match(minion.Facts) == target.No {
			count++
		}
	}
	return count
}

// awaitExpected waits, just after the master starts, for the minions that the answer needs.
func (m *Master) awaitExpected(ctx context.Context, r *Resolution, presenceBy time.Time) error {
	for r.Roster.Expected > 0 {
		var timeUp <-chan time.Time
		switch settled := m.opened.Add(changedGrainsGrace); {
		case presenceBy.IsZero() && r.anyExpected(r.Unknown):
		case time.Now().Before(presenceBy) && (r.anyExpected(r.Unknown) || r.anyExpected(r.Match)):
			timeUp = time.After(time.Until(presenceBy))
		case time.Now().Before(settled) && r.ruledOutOnTrust() > 0:
			timeUp = time.After(time.Until(settled))
		default:
			return nil
		}
		select {
		case <-r.Roster.Arrival:
			time.Sleep(graceRecheck)
		case <-timeUp:
		case <-ctx.Done():
			return ctx.Err()
		}
		r.selectOn(m.Roster.Snapshot())
	}
	return nil
}

// awaitRenders waits for the renders that are under way now, where the answer hangs on pillar.
func (m *Master) awaitRenders(ctx context.Context, r *Resolution) error {
	if !r.Target.ReadsPillar() {
		return nil
	}
	for id, rendering := range m.pillars.underWay() {
		if minion := m.Roster.Get(id); minion != nil && r.Target.Match(target.Facts{ID: id, Grains: minion.Grains}) == target.Unknown {
			_ = rendering.wait(ctx) // After a failure, the last good pillar stands.
		}
	}
	r.selectOn(m.Roster.Snapshot())
	return ctx.Err()
}

// AwaitPillars waits for the renders that are under way for the resolved minions, and then
// brings their facts up to date.
func (m *Master) AwaitPillars(ctx context.Context, r *Resolution) error {
	if AskerOf(ctx).renders > 0 {
		return nil
	}
	renders := m.pillars.underWay()
	for i, minion := range r.Minions {
		if rendering := renders[minion.ID]; rendering != nil {
			_ = rendering.wait(ctx) // After a failure, the last good pillar stands.
		}
		r.Minions[i] = cmp.Or(m.Roster.Get(minion.ID), minion)
	}
	return ctx.Err()
}

func (r *Resolution) addNotices() {
	if len(r.Unknown) > 0 {
		r.Notices = append(r.Notices, target.UnknownNotice(r.Unknown))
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
	if timeout <= 0 {
		timeout = m.Config.Timeout
	}
	if size := proto.Size(&wire.Job{Calls: calls}); size > wire.MaxValue { // Sending it would end each minion's session.
		return nil, fmt.Errorf("the job was not sent, because its arguments take more than %d MiB", wire.MaxValue>>20)
	}
	watch, err := m.Jobs.Start(jobs.Order{
		Spec: r.Spec, Target: r.Target, Minions: r.Minions, NoSuch: r.NoSuch, Calls: calls, User: user, Timeout: timeout,
	})
	if err != nil {
		return nil, fmt.Errorf("the job was not sent, because it could not be recorded: %w", err)
	}
	m.log.Info("job sent", "jid", watch.JID, "function", calls[0].GetFunction(), "minions", len(r.Minions), "user", user)
	return watch, nil
}

// NoSuchNotice tells the user which of the ids that they listed have no accepted key.
func NoSuchNotice(ids []string) string { return "no such minion: " + strings.Join(ids, ", ") }
