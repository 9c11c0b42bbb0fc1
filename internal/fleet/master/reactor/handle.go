package reactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An event is reacted to once because of this order. Its reactions' jids are synced in the ledger.
// Each is then recorded under its jid, and only then started. The event stays open in the ledger
// until its minions have acknowledged. So after a crash, a jid without a record has started nowhere,
// and one with a record can be sent again, since a minion runs no jid twice.

// renderLimit stops a template that waits for something that never comes.
const renderLimit = 5 * time.Minute

// handle takes an event through its reactions. promised holds the jids from before a restart.
func (s *shift) handle(ctx context.Context, event events.Event, promised map[uint64]string) {
	defer func() { <-s.room }()
	// An event counts towards a loop only if something comes of it.
	admit := sync.OnceValues(func() (lineage, bool) { return s.admit(event) })
	onJob := func(jid string) {
		from, _ := admit()
		s.loops.note(jid, from)
	}
	reactions, err := s.reactionsTo(ctx, event, onJob)
	if err == nil && len(reactions) > 0 {
		if _, admitted := admit(); admitted {
			err = s.react(ctx, event, reactions, promised, onJob)
		}
	}
	if err != nil {
		s.end(err)
	} else {
		s.ledger.close(event.Position)
	}
}

func (s *shift) reactionsTo(ctx context.Context, event events.Event, onJob func(string)) ([]Reaction, error) {
	if s.loops.hasStopped(s.entry, causeOf(event)) {
		return nil, nil
	}
	if err := enter(ctx, s.rendering); err != nil {
		return nil, err
	}
	defer func() { <-s.rendering }()
	limited, stop := context.WithTimeout(ctx, renderLimit)
	defer stop()
	limited, env := s.host.Env(limited, onJob)
	p := plan(limited, env, s.entry, event.Tag, event.Data)
	if ctx.Err() != nil { // Then the faults are not the files'.
		return nil, context.Cause(ctx)
	}
	if len(p.Faults) > 0 { // Nor are they if a template could not ask the cluster.
		if err := s.store.Sync(ctx); err != nil {
			return nil, err
		}
	}
	for _, fault := range p.Faults {
		s.report(fault, event.Tag)
	}
	for _, warning := range p.Warnings {
		if s.isNews(warning) {
			s.log.Warn("a reactor file has something that has no effect", "file", warning.File, "cause", warning.Cause)
		}
	}
	return p.Reactions, nil
}

// causeOf returns the jid of the job that fired an event, if that is known.
func causeOf(event events.Event) string {
	if _, isJID := jobs.StartTime(event.Tag); isJID {
		return event.Tag
	}
	jid, _ := event.Data.Value("jid").(string)
	return cmp.Or(event.Cause, jid)
}

func (s *shift) admit(event events.Event) (from lineage, admitted bool) {
	about, _ := event.Data.Value("id").(string)
	cause := causeOf(event)
	from, verdict := s.loops.admit(s.entry, cause, about, time.Now())
	if event.Origin == "" && cause == "" && (about != "" || strings.HasPrefix(event.Tag, "minion/refresh/")) {
		verdict = s.loops.admitUntraced(s.entry, event.Tag, about, time.Now())
	}
	if verdict == stopNow {
		s.reportLoop(event, about)
	}
	return from, verdict == proceed
}

func (s *shift) react(ctx context.Context, event events.Event, reactions []Reaction, promised map[uint64]string, onJob func(string)) error {
	if err := s.promises.Acquire(ctx, int64(len(reactions))); err != nil {
		return err
	}
	defer s.promises.Release(int64(len(reactions)))
	jids := make(map[uint64]string, len(reactions))
	for _, r := range reactions {
		if jids[r.key] = promised[r.key]; jids[r.key] == "" {
			jids[r.key] = s.tracker.NewJID()
		}
		onJob(jids[r.key])
	}
	if err := s.ledger.promise(event.Position, jids); err != nil {
		return err
	}
	var started sync.WaitGroup
	failures := make([]error, len(reactions))
	for i, r := range reactions {
		a := Attempt{Reaction: r, JID: jids[r.key], OnJob: onJob}
		begun := make(chan struct{})
		started.Go(func() {
			failures[i] = s.start(ctx, a, promised[r.key] != "", event.Tag, sync.OnceFunc(func() { close(begun) }))
		})
		<-begun
	}
	started.Wait()
	return errors.Join(failures...)
}

// start returns when nothing more need be done for a reaction. It calls next as soon as the one that
// follows it may start. Its error is the master's, and means that the event must be gone over again.
func (s *shift) start(ctx context.Context, a Attempt, mayHaveStarted bool, tag string, next func()) (err error) {
	defer next()
	var record *wire.JobRecord
	if mayHaveStarted {
		record, err = s.tracker.Recorded(a.JID)
	}
	if err = errors.Join(err, context.Cause(ctx), s.checkRun()); err != nil {
		return err
	}
	switch {
	case record == nil && a.Kind == Local:
		err = s.host.Send(ctx, a)
	case record == nil:
		err = s.call(ctx, a, tag, next)
	case a.Kind == Local:
		err = s.host.Resend(ctx, record)
	default:
		err = s.checkFinished(a)
	}
	if refusal, refused := errors.AsType[*Refusal](err); refused && ctx.Err() == nil {
		s.report(a.fault(refusal.Brief, refusal.Cause), tag)
		return nil
	}
	if next(); err == nil && a.Kind == Local {
		err = s.tracker.AwaitAcknowledged(ctx, a.JID)
	}
	return err
}

func (r Reaction) fault(brief string, cause error) Fault {
	f := Fault{File: r.File, Cause: fmt.Sprintf("reaction '%s': %s", r.label, brief)}
	if cause != nil {
		f.Full = fmt.Sprintf("reaction '%s': %v", r.ID, cause)
	}
	return f
}

// call starts a runner or a wheel function. Only the latter, which is quick, is waited for.
func (s *shift) call(ctx context.Context, a Attempt, tag string, next func()) error {
	if a.Kind == Runner {
		next()
		if err := enter(ctx, s.calling); err != nil {
			return err
		}
	}
	run, err := s.host.Begin(ctx, a)
	finish := func() {
		if a.Kind == Runner {
			defer func() { <-s.calling }()
		}
		if run == nil {
			return
		}
		if failure := run(s.life); failure != nil && s.life.Err() == nil {
			fault := a.fault(a.Kind+"."+a.Function+" failed", failure)
			if misuse, isMisuse := errors.AsType[*Refusal](failure); isMisuse {
				fault = a.fault(misuse.Brief, misuse.Cause)
			}
			fault.JID = a.JID
			s.report(fault, tag)
		}
	}
	if a.Kind == Runner {
		s.runners.Go(finish)
	} else {
		finish()
	}
	return err
}

// checkFinished tells of a call that a crash cut short. It is not made again, since it may have done anything.
func (s *shift) checkFinished(a Attempt) error {
	_, outcomes, err := s.tracker.Lookup(a.JID)
	if err == nil && len(outcomes) > 0 && outcomes[0].GetKind() == wire.Outcome_LOST {
		return &Refusal{Brief: "the master stopped while job " + a.JID + " ran, and it is not run again"}
	}
	return err
}

func (s *shift) reportLoop(event events.Event, about string) {
	s.log.Error("stopped a reaction that feeds itself", "file", s.entry, "tag", event.Tag, "minion", about, "reactor_loop_limit", s.config.LoopLimit)
	s.events.Fire(events.Event{Tag: LoopTag, Data: data.MapOf("file", s.entry, "event", event.Tag, "id", about, "limit", s.config.LoopLimit)})
}

// report logs a fault and fires an event about it, unless it has just done so.
func (r *Reactor) report(fault Fault, tag string) {
	if !r.isNews(fault) {
		return
	}
	attributes := []any{"file", fault.File, "cause", wire.Clip(fault.Cause, wire.MaxNotice), "tag", tag}
	if fault.JID != "" {
		attributes = append(attributes, "jid", fault.JID)
	}
	r.log.Error("a reactor file failed", attributes...)
	if !strings.HasPrefix(tag, ErrorTag) { // Or a broken file that listens for errors would feed itself.
		full := wire.Clip(fault.String(), wire.MaxNotice)
		r.events.Fire(events.Event{Tag: ErrorTag, Data: data.MapOf("file", fault.File, "error", full, "event", tag)})
	}
}
