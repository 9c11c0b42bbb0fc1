// Package service is what every front end calls: it resolves, authorizes and runs each request.
package service

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A Service runs requests on one master, for the master.Asker that the gate has put in their contexts.
type Service struct{ master *master.Master }

// New returns the service of a master.
func New(m *master.Master) *Service { return &Service{master: m} }

func withTimeout(ctx context.Context, milliseconds int64) context.Context {
	asker := master.AskerOf(ctx)
	asker.Timeout = time.Duration(milliseconds) * time.Millisecond
	return master.WithAsker(ctx, asker)
}

// Run sends a job, and calls emit with the selection and then with outcomes, until each minion has one.
func (s *Service) Run(ctx context.Context, request *wire.JobRequest, emit func(*wire.JobUpdate) error) error {
	ctx = withTimeout(ctx, request.GetTimeoutMs())
	if jid := request.GetAttach(); jid != "" {
		return s.attach(ctx, jid, emit)
	}
	job, err := s.master.Prepare(ctx, request)
	if err != nil {
		return err
	}
	if job.IsEmpty() {
		return emit(&wire.JobUpdate{Selection: job.Selected()})
	}
	watch, err := s.master.Send(job, master.AskerOf(ctx).User)
	if err != nil {
		return err
	}
	defer watch.Close()
	first := &wire.JobUpdate{Jid: watch.JID, Selection: job.Selected(), Rollout: job.Rollout != nil}
	if request.GetAsync() {
		first.Notices = unreachable(job)
		return emit(first)
	}
	if err = emit(first); err == nil && request.GetFollow() {
		err = s.follow(ctx, watch.JID, watch.Take, emit)
	} else if err == nil {
		err = watch.Each(ctx, func(outcomes []*wire.Outcome) error { return emit(&wire.JobUpdate{Outcomes: outcomes}) })
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// unreachable names those that a job will not reach, for a caller who does not wait for outcomes.
func unreachable(r *master.Job) (notices []string) {
	var absent []string
	for _, m := range r.Minions {
		if !m.Connected() && !m.Expected {
			absent = append(absent, m.ID)
		}
	}
	if len(absent) > 0 && r.Rollout.GetHoldUntilMs() > 0 {
		notices = append(notices, "held until they connect: "+strings.Join(absent, ", "))
	} else if len(absent) > 0 {
		notices = append(notices, "not connected: "+strings.Join(absent, ", "))
	}
	if len(r.NoSuch) > 0 {
		notices = append(notices, master.NoSuchNotice(r.NoSuch))
	}
	return notices
}

// Preview returns the minions that a job would get, and explanations if they are asked for.
func (s *Service) Preview(ctx context.Context, request *wire.PreviewRequest) (*wire.PreviewReply, error) {
	r, err := s.master.ResolveExplained(ctx, request.GetTarget().Spec(), request.GetExplain())
	if err == nil && request.GetStrict() {
		err = r.CheckKnown()
	}
	if err != nil {
		return nil, err
	}
	explanations, err := r.Explain()
	if err == nil {
		err = CheckExplained(explanations, request.GetExplain())
	}
	return &wire.PreviewReply{Selection: r.Selected(), Explanations: explanations}, err
}

type unexplainedError struct{ ids string }

func (e *unexplainedError) Error() string {
	return "--explain takes a minion's id, and there is " + master.NoSuchNotice([]string{e.ids})
}

// CheckExplained fails if some ids were to be explained, and no minion has them.
func CheckExplained(explanations []*wire.Explanation, ids string) error {
	if ids != "" && len(explanations) == 0 {
		return &unexplainedError{ids}
	}
	return nil
}

// Call runs a runner or a wheel function.
func (s *Service) Call(ctx context.Context, client master.Client, request *wire.RunnerRequest) (*wire.RunnerReply, error) {
	ctx = withTimeout(ctx, request.GetTimeoutMs())
	if request.GetAsync() {
		jid, err := s.master.StartCall(ctx, client, request.GetCall())
		return &wire.RunnerReply{Jid: jid}, err
	}
	return s.master.Call(ctx, client, request.GetCall())
}

// ListKeys returns every key, the master's own among them.
func (s *Service) ListKeys(ctx context.Context) (*wire.KeyList, error) {
	keys, err := s.master.ListKeys(ctx)
	identity := s.master.Identity
	return &wire.KeyList{Keys: keys, MasterPublic: identity.Public(), MasterPrivateFingerprint: identity.PrivateFingerprint(), MasterStock: identity.Claim().SaltKey()}, err
}

// ChangeKeys accepts, rejects or deletes keys, and returns those that it changed.
func (s *Service) ChangeKeys(ctx context.Context, change *wire.KeyChange) (*wire.KeyList, error) {
	if err := s.authorizeKeys(ctx, change); err != nil {
		return nil, err
	}
	changed, err := s.master.ChangeKeys(change.GetKeys(), change.GetTo(), master.AskerOf(ctx).User)
	return &wire.KeyList{Keys: changed}, err
}
