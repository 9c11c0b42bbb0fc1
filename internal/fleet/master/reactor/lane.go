package reactor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

const (
	// maxOpen bounds the events that an entry has in hand. At that it stops reading, and the rest wait in the store.
	maxOpen = 512

	// maxReactions bounds the reactions of those events, so that their jids fit in the ledger's one record.
	maxReactions = 10_000

	// patrolEvery is how often an entry that is not this member's is looked at.
	patrolEvery, firstPause = time.Second, 50 * time.Millisecond
)

var errRunEnded = errors.New("this member has lost its place in the cluster")

// A lane reacts for one entry of the reactor setting. It reads the events for itself, so it holds up no other.
type lane struct {
	*Reactor
	entry    string
	patterns []string
	globs    []glob.Pattern

	rendering, calling chan struct{} // each has room for reactor_worker_threads
	suspect            string        // the run that had the entry, and was gone at the last look
}

// A shift is a lane's work for as long as it has the ledger.
type shift struct {
	*lane
	life     context.Context // of the reactor; a runner outlasts the shift that started it
	ledger   *ledger
	run      string
	end      context.CancelCauseFunc
	room     chan struct{}
	promises *semaphore.Weighted
	handlers sync.WaitGroup
}

// take returns the lane's ledger, or nil while it is another member's. Only the member that leads
// the job log takes one that is free, so that entries stay together and a loop through several is seen.
func (l *lane) take() (*ledger, error) {
	book, err := loadLedger(l.store.Reactor, l.entry)
	if err != nil {
		return nil, err
	}
	own, others := l.host.Runs()
	holder, suspect := book.record.GetRun(), l.suspect
	if l.suspect = ""; own != "" && holder != "" && holder != own {
		if slices.Contains(others, holder) {
			return nil, nil
		} else if l.suspect = holder; suspect != holder { // It must be found gone twice.
			return nil, nil
		}
	}
	mine := holder == own || l.store.LeadsJobs()
	if !mine && (holder != "" || book.knows(l.patterns)) {
		return nil, nil
	} else if !mine {
		own = "" // It only marks where the new patterns start.
	}
	now, err := l.events.Position()
	if err == nil {
		err = book.take(own, l.patterns, now) // If this member's replica was behind, this fails.
	}
	if err != nil || !mine {
		return nil, err
	}
	return book, nil
}

// run reacts whenever the entry is this member's, until ctx ends. It calls settled once some member has the entry.
func (l *lane) run(ctx context.Context, settled func()) {
	defer settled()
	for pause := firstPause; ; pause = min(2*pause, patrolEvery) {
		book, err := l.take()
		if err == nil { // Otherwise the cluster, or the store, says what is wrong.
			settled()
		}
		if err == nil && book != nil {
			if err := l.work(ctx, book); ctx.Err() == nil {
				l.log.Warn("a reactor file is held up, and will go on from where it was", "file", l.entry, "error", err)
			}
		}
		if err == nil {
			pause = patrolEvery
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (l *lane) work(life context.Context, book *ledger) error {
	ctx, end := context.WithCancelCause(life)
	s := &shift{lane: l, life: life, ledger: book, run: book.record.GetRun(), end: end, room: make(chan struct{}, maxOpen)}
	s.promises = semaphore.NewWeighted(maxReactions)
	at := book.resumeAt()
	s.handlers.Go(func() { end(book.keepSaved(ctx)) })
	s.handlers.Go(func() { end(s.watchRun(ctx)) })
	end(s.listen(ctx, at))
	s.handlers.Wait()
	if life.Err() != nil && s.checkRun() == nil {
		book.change(func() { book.record.Run = "" }) // So that another member need not wait to be sure.
	}
	_ = book.save() // What it would have saved is safe to go over again.
	return context.Cause(ctx)
}

func (s *shift) checkRun() error {
	if own, _ := s.host.Runs(); own != s.run {
		return errRunEnded
	}
	return nil
}

func (s *shift) watchRun(ctx context.Context) (err error) {
	for err == nil && ctx.Err() == nil {
		var tick <-chan time.Time
		if s.run != "" {
			tick = time.After(patrolEvery)
		}
		select {
		case <-tick:
			err = s.checkRun()
		case <-ctx.Done():
		}
	}
	return err
}

func (s *shift) listen(ctx context.Context, at events.Position) error {
	since := s.ledger.record.GetSince()
	for {
		err := s.events.ListenFor(ctx, at, s.fits, func(batch []events.Event, through events.Position) error {
			for _, event := range batch {
				if err := s.dispatch(ctx, event, at, s.wants(event, since)); err != nil {
					return err
				}
				at = event.Position
			}
			at = through
			s.ledger.pass(at)
			return nil
		})
		expired, isExpired := errors.AsType[*events.ExpiredError](err)
		if !isExpired {
			return err
		}
		s.report(Fault{File: s.entry, Cause: "some events expired before it had read them"}, "")
		at = expired.Oldest
		s.ledger.pass(at)
	}
}

// dispatch has an event handled, unless that is done already. before is the position that it follows.
func (s *shift) dispatch(ctx context.Context, event events.Event, before events.Position, wanted bool) error {
	jids, due := s.ledger.reach(before, event.Position, wanted)
	if due && clock.Since(event.Time) > s.config.MaxAge {
		s.ledger.close(event.Position)
		s.report(Fault{File: s.entry, Cause: "events older than reactor_max_age were passed over"}, event.Tag)
	} else if due {
		if err := enter(ctx, s.room); err != nil {
			return err
		}
		s.handlers.Go(func() { s.handle(ctx, event, jids) })
	}
	return nil
}

func enter(ctx context.Context, room chan<- struct{}) error {
	select {
	case room <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *lane) fits(tag string) bool {
	return slices.ContainsFunc(l.globs, func(pattern glob.Pattern) bool { return pattern.Match(tag) })
}

// wants reports whether an event fits a pattern that was configured before it.
func (l *lane) wants(event events.Event, since map[string]uint64) bool {
	for i, pattern := range l.globs {
		if pattern.Match(event.Tag) && uint64(event.Position) > since[l.patterns[i]] {
			return !isOwn(event)
		}
	}
	return false
}

// isOwn reports the events of the reactor's own runner and wheel calls, which Salt's does not react to either.
func isOwn(event events.Event) bool {
	return event.Origin == "" && event.Data.Value("user") == data.Value(User) && (glob.Match("salt/run/*", event.Tag) || glob.Match("salt/wheel/*", event.Tag))
}
