package master

import (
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

// Resolve is how every feature of the master finds its minions. During the start-up grace it
// waits for minions that are expected back and are unknown without their facts.
func (m *Master) Resolve(ctx context.Context, spec target.Spec) (*Resolution, error) {
	return m.resolve(ctx, spec, func(r *Resolution) bool { return anyExpected(r.Roster, r.Unknown) })
}

// ResolvePresence is Resolve for a caller that asks who is connected: it also waits for expected
// minions that match, for up to timeout.
func (m *Master) ResolvePresence(ctx context.Context, spec target.Spec, timeout time.Duration) (*Resolution, error) {
	deadline := time.Now().Add(timeout)
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	r, err := m.resolve(waiting, spec, func(r *Resolution) bool {
		return anyExpected(r.Roster, r.Unknown) || anyExpected(r.Roster, r.Match)
	})
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		return m.resolve(ctx, spec, func(*Resolution) bool { return false })
	}
	return r, err
}

func anyExpected(s *roster.Snapshot, ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return s.Get(id).Expected })
}

func (m *Master) resolve(ctx context.Context, spec target.Spec, mustWait func(*Resolution) bool) (*Resolution, error) {
	groups, fault := m.nodegroups.current()
	parsed, err := target.Parse(spec, groups)
	if err != nil {
		if fault != nil {
			err = fmt.Errorf("%w (%s)", err, fault.Error())
		}
		return nil, err
	}
	r := &Resolution{Spec: spec, Target: parsed}
	for {
		r.Roster = m.Roster.Snapshot()
		r.Selection = parsed.Select(r.Roster.Facts)
		if !mustWait(r) {
			break
		}
		select {
		case <-r.Roster.Arrival:
			time.Sleep(graceRecheck)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if fault != nil {
		r.Notices = append(r.Notices, wire.Text(fault.Error()))
	}
	if len(r.Unknown) > 0 {
		r.Notices = append(r.Notices, UnknownNotice(r.Unknown))
	}
	r.Minions = r.Roster.Pick(r.Match)
	for _, minion := range r.Minions {
		if !minion.CloneSeen.IsZero() && time.Since(minion.CloneSeen) < cloneNoticeFor {
			r.Notices = append(r.Notices, fmt.Sprintf("conflict: a second machine, at %s, has the id and key of %s, and was refused", minion.CloneAddress, minion.ID))
		}
	}
	return r, nil
}

// UnknownNotice tells the user which minions could be neither selected nor ruled out.
func UnknownNotice(ids []string) string {
	return NoFactsNotice(ids) + ": unknown whether the target matches, so left out"
}

// NoFactsNotice names minions whose facts the master lacks.
func NoFactsNotice(ids []string) string { return "no facts for " + strings.Join(ids, ", ") }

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
