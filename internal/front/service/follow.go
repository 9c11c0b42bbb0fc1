package service

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// followPoll is how often a follower is brought up to date.
	followPoll = 50 * time.Millisecond
	// maxOutputReads keeps output that never pauses from holding back outcomes.
	maxOutputReads = 128
)

// attach is Run for a job that has been sent already.
func (s *Service) attach(ctx context.Context, jid string, emit func(*wire.JobUpdate) error) error {
	a, err := s.master.Attach(ctx, jid)
	if err != nil {
		return err
	}
	selection := &wire.Selection{Match: a.Record.GetMinions(), NoSuch: a.Record.GetNoSuch()}
	first := &wire.JobUpdate{
		Jid: jid, Selection: selection, Rollout: a.Record.GetRollout() != nil,
		Target: a.Record.GetTarget(), Calls: a.Record.GetCalls(), User: a.Record.GetUser(),
	}
	if err := emit(first); err != nil {
		return err
	}
	if u := master.AskerOf(ctx).Limited; u != nil {
		entry := entryFor(wire.Control_Run_FullMethodName, u.Name, "attached")
		entry.Kind, entry.Jid = audit.Query, jid
		s.master.Audit.Add(entry)
		emit = s.limitUpdates(u, a.Record, emit)
	}
	return s.follow(ctx, jid, func() ([]*wire.Outcome, error) { return a.Take(ctx) }, emit)
}

// limitUpdates keeps to the part of a job that a user could see on attaching, and to what their rules still allow of that.
func (s *Service) limitUpdates(u *access.User, part *wire.JobRecord, emit func(*wire.JobUpdate) error) func(*wire.JobUpdate) error {
	return func(update *wire.JobUpdate) error {
		now, err := s.master.Access.Again(u)
		if err != nil {
			return err
		} else if !now.HasSameRules(u) {
			u, part = now, s.master.Sight(now).Job(part)
		}
		if part == nil {
			return &master.DeniedError{User: u.Name, What: "see this job any longer"}
		}
		update.Output = slices.DeleteFunc(slices.Clone(update.GetOutput()), func(o *wire.Output) bool { return !master.Shows(part, o.GetId()) })
		update.Outcomes = slices.DeleteFunc(update.GetOutcomes(), func(o *wire.Outcome) bool { return !master.Shows(part, o.GetId()) })
		if len(update.GetOutput())+len(update.GetOutcomes()) == 0 {
			return nil
		}
		return emit(update)
	}
}

// follow emits a job's output and its outcomes, each minion's in that order, until take ends.
func (s *Service) follow(ctx context.Context, jid string, take func() ([]*wire.Outcome, error), emit func(*wire.JobUpdate) error) error {
	request := &wire.OutputRequest{Jid: jid}
	for poll := time.Tick(followPoll); ; {
		outcomes, err := take()
		if errors.Is(err, io.EOF) {
			return nil
		}
		for reads, more := 0, true; more && reads < maxOutputReads && err == nil; reads++ {
			reply := s.master.Output(ctx, request)
			if request.After, more = reply.GetPosition(), reply.GetMore(); len(reply.GetOutput()) > 0 {
				err = emit(&wire.JobUpdate{Output: reply.GetOutput()})
			}
		}
		if err == nil {
			err = jobs.InBursts(outcomes, func(some []*wire.Outcome) error { return emit(&wire.JobUpdate{Outcomes: some}) })
		}
		if err != nil {
			return err
		}
		select {
		case <-poll:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
