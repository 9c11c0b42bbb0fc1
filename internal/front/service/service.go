// Package service is what every front end calls: it resolves, authorizes and runs each request.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// A Service runs requests on one master, for users whom a front end has authenticated.
type Service struct{ master *master.Master }

// New returns the service of a master.
func New(m *master.Master) *Service { return &Service{master: m} }

// A StrictError refuses a target because it is unknown whether some minions match.
type StrictError struct{ Unknown []string }

func (e *StrictError) Error() string {
	return "refused by --strict: " + target.NoFactsNotice(e.Unknown) + ", so it is unknown whether the target matches"
}

// Hint returns what to do about it.
func (*StrictError) Hint() string {
	return "connect those minions, delete their keys, or rule them out by id in the target"
}

func (s *Service) resolve(ctx context.Context, t *wire.Target, strict bool, explain string) (*master.Resolution, *wire.Selection, error) {
	r, err := s.master.ResolveExplained(ctx, t.Spec(), explain)
	if err != nil {
		return nil, nil, err
	}
	if strict && len(r.Unknown) > 0 {
		return nil, nil, &StrictError{Unknown: r.Unknown}
	}
	return r, &wire.Selection{Match: r.Match, Unknown: r.Unknown, NoSuch: r.NoSuch, Notices: r.Notices}, nil
}

// Run sends a job, and calls emit with the selection and then with outcomes, until each minion has one.
func (s *Service) Run(ctx context.Context, user string, request *wire.JobRequest, emit func(*wire.JobUpdate) error) error {
	if len(request.GetCalls()) == 0 {
		return errors.New("a job needs a function")
	}
	timeout := time.Duration(request.GetTimeoutMs()) * time.Millisecond
	ctx = master.WithAsker(ctx, master.Asker{User: user, Timeout: timeout})
	r, selection, err := s.resolve(ctx, request.GetTarget(), request.GetStrict(), "")
	if err != nil {
		return err
	}
	if len(r.Match)+len(r.NoSuch) == 0 {
		return emit(&wire.JobUpdate{Selection: selection})
	}
	watch, err := s.master.Start(r, request.GetCalls(), user, timeout)
	if err != nil {
		return err
	}
	defer watch.Close()
	first := &wire.JobUpdate{Jid: watch.JID, Selection: selection}
	if request.GetAsync() {
		first.Notices = unreachable(r)
		return emit(first)
	}
	if err = emit(first); err == nil {
		err = watch.Each(ctx, func(outcomes []*wire.Outcome) error { return emit(&wire.JobUpdate{Outcomes: outcomes}) })
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// unreachable names those that a job will not reach, for a caller who does not wait for outcomes.
func unreachable(r *master.Resolution) (notices []string) {
	var absent []string
	for _, m := range r.Minions {
		if !m.Connected() && !m.Expected {
			absent = append(absent, m.ID)
		}
	}
	if len(absent) > 0 {
		notices = append(notices, "not connected: "+strings.Join(absent, ", "))
	}
	if len(r.NoSuch) > 0 {
		notices = append(notices, master.NoSuchNotice(r.NoSuch))
	}
	return notices
}

// Preview returns the minions that a job would get, and explanations if they are asked for.
func (s *Service) Preview(ctx context.Context, request *wire.PreviewRequest) (*wire.PreviewReply, error) {
	r, selection, err := s.resolve(ctx, request.GetTarget(), request.GetStrict(), request.GetExplain())
	if err != nil {
		return nil, err
	}
	explanations, err := r.Explain()
	if err == nil {
		err = CheckExplained(explanations, request.GetExplain())
	}
	return &wire.PreviewReply{Selection: selection, Explanations: explanations}, err
}

// CheckExplained fails if some ids were to be explained, and no minion has them.
func CheckExplained(explanations []*wire.Explanation, ids string) error {
	if ids != "" && len(explanations) == 0 {
		return errors.New("--explain takes a minion's id, and there is " + master.NoSuchNotice([]string{ids}))
	}
	return nil
}

// CallRunner runs a function on the master.
func (s *Service) CallRunner(ctx context.Context, user string, request *wire.RunnerRequest) (*wire.RunnerReply, error) {
	args, err := request.GetCall().Args()
	if err != nil {
		return nil, err
	}
	ctx = master.WithAsker(ctx, master.Asker{User: user, Timeout: time.Duration(request.GetTimeoutMs()) * time.Millisecond})
	env := s.master.RunnerEnv()
	result, err := env.Functions().Call(ctx, env, request.GetCall().GetFunction(), args)
	if err != nil {
		for _, notice := range env.Notices() { // They may be why it failed.
			err = fmt.Errorf("%w; %s", err, notice)
		}
		return nil, err
	}
	encoded, err := wire.EncodeResult(result, env.Notices())
	return &wire.RunnerReply{Result: encoded, SaveAs: env.SaveAs}, err
}

// ListKeys returns every key, the master's own among them.
func (s *Service) ListKeys(ctx context.Context) (*wire.KeyList, error) {
	keys, err := s.master.ListKeys(ctx)
	identity := s.master.Identity
	return &wire.KeyList{Keys: keys, MasterPublic: identity.Public, MasterPrivateFingerprint: identity.PrivateFingerprint()}, err
}

// ChangeKeys accepts, rejects or deletes keys, and returns those that it changed.
func (s *Service) ChangeKeys(user string, change *wire.KeyChange) (*wire.KeyList, error) {
	changed, err := s.master.ChangeKeys(change.GetKeys(), change.GetTo(), user)
	return &wire.KeyList{Keys: changed}, err
}
