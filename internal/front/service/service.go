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
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// maxUpdateBytes splits a burst of outcomes, so that printing starts early and messages stay small.
const maxUpdateBytes = 1 << 20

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

func (s *Service) resolve(ctx context.Context, t *wire.Target, strict bool) (*master.Resolution, *wire.Selection, error) {
	r, err := s.master.Resolve(ctx, t.Spec())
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
	r, selection, err := s.resolve(ctx, request.GetTarget(), request.GetStrict())
	if err != nil {
		return err
	}
	if len(r.Match)+len(r.NoSuch) == 0 {
		return emit(&wire.JobUpdate{Selection: selection})
	}
	watch, err := s.master.Start(r, request.GetCalls(), user, time.Duration(request.GetTimeoutMs())*time.Millisecond)
	if err != nil {
		return err
	}
	defer watch.Close()
	first := &wire.JobUpdate{Jid: watch.JID, Selection: selection}
	if request.GetAsync() {
		first.Notices = unreachable(r)
		return emit(first)
	}
	err = emit(first)
	for err == nil {
		var outcomes []*wire.Outcome
		outcomes, err = watch.Next(ctx)
		for len(outcomes) > 0 && err == nil {
			n := fitting(outcomes)
			err = emit(&wire.JobUpdate{Outcomes: outcomes[:n]})
			outcomes = outcomes[n:]
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// fitting returns how many outcomes go in the next update: at least one.
func fitting(outcomes []*wire.Outcome) (n int) {
	for size := 0; n < len(outcomes) && size < maxUpdateBytes; n++ {
		size += len(outcomes[n].GetResult().GetValue())
	}
	return n
}

// unreachable names those that a job will not reach, for a caller who does not wait for outcomes.
func unreachable(r *master.Resolution) (notices []string) {
	var absent []string
	for _, m := range r.Minions {
		if m.Session == nil && !m.Expected {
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
	r, selection, err := s.resolve(ctx, request.GetTarget(), request.GetStrict())
	if err != nil {
		return nil, err
	}
	explanations, err := Explain(r.Target, r.Roster.Facts, request.GetExplain())
	return &wire.PreviewReply{Selection: selection, Explanations: explanations}, err
}

// Explain explains a target for each minion whose id fits a glob; for none if it is empty.
func Explain(t *target.Target, fleet []target.Facts, ids string) ([]*wire.Explanation, error) {
	if ids == "" {
		return nil, nil
	}
	var explanations []*wire.Explanation
	pattern := glob.Compile(ids)
	for _, facts := range fleet {
		if facts.ID != ids && !pattern.Match(facts.ID) {
			continue
		}
		explanation := t.Explain(facts)
		packed, err := data.Pack(explanation.Data())
		if err != nil {
			return nil, err
		}
		explanations = append(explanations, &wire.Explanation{Id: facts.ID, Text: wire.Text(explanation.String()), Data: packed})
	}
	if len(explanations) == 0 {
		return nil, errors.New("--explain takes a minion's id, and there is " + master.NoSuchNotice([]string{ids}))
	}
	return explanations, nil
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
func (s *Service) ListKeys() *wire.KeyList {
	identity := s.master.Identity
	return &wire.KeyList{Keys: s.master.Keys.List(), MasterPublic: identity.Public, MasterPrivateFingerprint: identity.PrivateFingerprint()}
}

// ChangeKeys accepts, rejects or deletes keys, and returns those that it changed.
func (s *Service) ChangeKeys(user string, change *wire.KeyChange) (*wire.KeyList, error) {
	changed, err := s.master.ChangeKeys(change.GetKeys(), change.GetTo(), user)
	return &wire.KeyList{Keys: changed}, err
}
