package reactor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

const (
	// maxOpen bounds the events that an entry has in hand. At that it stops reading, and the rest wait in the store.
	maxOpen = 512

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
	handlers sync.WaitGroup
}

// take returns the lane's ledger, or nil while another member has it.
func (l *lane) take() (*ledger, error) {
	own, others := l.host.Runs()
	isOthers := func(book *ledger) bool {
		holder := book.record.GetRun()
		alive, foundGone := slices.Contains(others, holder), l.suspect == holder
		if l.suspect = holder; alive {
			l.suspect = ""
		}
		return own != "" && holder != "" && holder != own && (alive || !foundGone)
	}
	book, err := loadLedger(l.table, l.entry)
	if err != nil || isOthers(book) {
		return nil, err
	}
	now, err := l.events.Position()
	if err == nil {
		err = book.take(own, l.patterns, now) // If this member's replica was behind, this fails.
	}
	return book, err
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
		err := s.events.Listen(ctx, at, func(batch []events.Event) error {
			stale := 0
			for _, event := range batch {
				wanted := s.wants(event, since)
				tooOld := wanted && time.Since(event.Time) > s.config.MaxAge
				jids, due := s.ledger.reach(at, event.Position, wanted)
				if at = event.Position; due && tooOld {
					s.ledger.close(at)
					stale++
				} else if due {
					if err := enter(ctx, s.room); err != nil {
						return err
					}
					s.handlers.Go(func() { s.handle(ctx, event, jids) })
				}
			}
			if stale > 0 {
				s.report(Fault{File: s.entry, Cause: "events older than reactor_max_age were passed over"}, "")
			}
			return nil
		})
		expired, isExpired := errors.AsType[*events.ExpiredError](err)
		if !isExpired {
			return err
		}
		s.report(Fault{File: s.entry, Cause: "some events expired before they could be reacted to"}, "")
		at = expired.Oldest
		s.ledger.skipTo(at)
	}
}

func enter(ctx context.Context, room chan<- struct{}) error {
	select {
	case room <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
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
