package tree

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// A syndic that falls this many messages behind loses its link.
	maxQueued = 10_000

	// challengeTimeout is how long a link has to prove that it is alive when a newcomer claims its id.
	challengeTimeout = 3 * time.Second
)

var errEnded = errors.New("the syndic's link has ended")

// A Link is the live session of one syndic. It is a roster.Relay.
type Link struct {
	id, address string
	key         []byte // the owner of the one that it proved
	close       func()

	queue  chan *wire.FromAbove
	events chan *wire.EventBatch
	ended  chan struct{} // closed when it takes no more
	gone   chan struct{} // closed when the tree and the jobs have let go of it
	heard  atomic.Bool

	mu      sync.Mutex
	serial  uint64
	waiting map[uint64]chan *wire.Answer
}

// Jobs is told what becomes of the jobs that a Link carries.
type Jobs interface {
	Relayed(roster.Relay, *wire.Report)
	RelayEnded(roster.Relay)
}

// Serve runs a syndic's session until it ends. life ends when the master stops.
func (t *Tree) Serve(life context.Context, p *link.Peer, owner []byte, stream wire.Tree_JoinServer, jobs Jobs, events Events, heartbeat time.Duration) error {
	l := &Link{
		id: p.ID, key: owner, address: p.Address, close: p.Close, waiting: map[uint64]chan *wire.Answer{},
		queue: make(chan *wire.FromAbove, maxQueued), ended: make(chan struct{}), gone: make(chan struct{}),
		events: make(chan *wire.EventBatch, 1),
	}
	impatience := time.AfterFunc(link.HandshakeTimeout, p.Close)
	first, err := stream.Recv()
	impatience.Stop()
	if err != nil {
		return err
	}
	l.send(&wire.FromAbove{Message: &wire.FromAbove_Welcome{Welcome: &wire.Welcomed{Master: t.self.Name}}})
	if err := t.claim(stream.Context(), l, first.GetMembers()); err != nil {
		return &RefusalError{err}
	}
	defer func() {
		t.detach(l, life.Err() != nil)
		close(l.ended)
		jobs.RelayEnded(l)
		close(l.gone)
	}()
	p.OnUnanswered(func() { l.send(&wire.FromAbove{}) })
	go l.write(stream) // These end with the stream, and so when Serve returns.
	go l.watch(heartbeat)
	go t.pullEvents(l, events)
	t.log.Info("syndic connected", "syndic", l.id, "address", l.address)
	defer t.log.Info("syndic disconnected", "syndic", l.id)
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		l.heard.Store(true)
		switch message := message.GetMessage().(type) {
		case *wire.FromBelow_Members:
			if err := t.update(l, message.Members); err != nil {
				return &RefusalError{err}
			}
		case *wire.FromBelow_Report:
			jobs.Relayed(l, message.Report)
		case *wire.FromBelow_Events:
			l.takeEvents(message.Events)
		case *wire.FromBelow_Answer:
			l.answered(message.Answer)
		}
	}
}

// AnnounceKey returns when a syndic has pinned the master's new key.
func (t *Tree) AnnounceKey(ctx context.Context, id string, key *wire.KeyClaim, patience time.Duration) error {
	l := t.View().links[id]
	if l == nil {
		return errEnded
	}
	l.send(&wire.FromAbove{Message: &wire.FromAbove_MasterKey{MasterKey: key}})
	_, err := l.ping(ctx, patience) // One that cannot pin it ends the link.
	return err
}

// A RefusalError is why a master will not have a syndic. Trying again at once would not help.
type RefusalError struct{ error }

// claim attaches a link. It replaces one that fails a ping; one that answers is another machine, and stays.
func (t *Tree) claim(ctx context.Context, l *Link, all *wire.Members) error {
	if len(all.GetMasterKey()) == 0 {
		return errors.New("a syndic must open with what is below it")
	}
	for {
		err := t.attach(l, all)
		taken, ok := errors.AsType[errTaken](err)
		if !ok {
			return err
		}
		if _, failure := taken.holder.ping(ctx, challengeTimeout); failure == nil || ctx.Err() != nil {
			return err
		}
		taken.holder.close()
		<-taken.holder.gone
	}
}

func (l *Link) write(stream wire.Tree_JoinServer) {
	for {
		select {
		case message := <-l.queue:
			if stream.Send(message) != nil {
				l.close()
				return
			}
		case <-l.ended:
			return
		}
	}
}

// watch ends a link whose master has gone silent. The connection's own heartbeat would be answered
// by salt-syndic, which may outlive the master that it speaks for.
func (l *Link) watch(heartbeat time.Duration) {
	for {
		select {
		case <-time.After(heartbeat):
		case <-l.ended:
			return
		}
		if l.heard.Swap(false) {
			continue
		}
		if _, err := l.ping(context.Background(), heartbeat); err != nil && !l.heard.Load() {
			l.close()
			return
		}
		l.heard.Store(false)
	}
}

func (l *Link) send(message *wire.FromAbove) bool {
	select {
	case <-l.ended:
		return false
	default:
	}
	select {
	case l.queue <- message:
		return true
	default:
		l.close()
		return false
	}
}

// Forward implements roster.Relay.
func (l *Link) Forward(job *wire.Forward) bool {
	return l.send(&wire.FromAbove{Message: &wire.FromAbove_Job{Job: job}})
}

func (l *Link) warn(text string) {
	if len(l.queue) < maxQueued/2 { // Warnings are not worth the link.
		l.send(&wire.FromAbove{Message: &wire.FromAbove_Warning{Warning: text}})
	}
}

// ping returns the round trip to the syndic's master.
func (l *Link) ping(ctx context.Context, patience time.Duration) (time.Duration, error) {
	began := time.Now()
	_, err := l.ask(ctx, &wire.Question{}, patience)
	return time.Since(began), err
}

// ask returns the syndic's answer. The master below gets a little less time, so that it can say
// what it knows even if one below it is silent.
func (l *Link) ask(ctx context.Context, about *wire.Question, patience time.Duration) (*wire.Answer, error) {
	answer := make(chan *wire.Answer, 1)
	l.mu.Lock()
	l.serial++
	question := &wire.Question{Serial: l.serial, PatienceMs: max(1, patience.Milliseconds()*4/5), About: about.GetAbout()}
	l.waiting[question.GetSerial()] = answer
	l.mu.Unlock()
	defer l.answered(&wire.Answer{Serial: question.GetSerial()})

	l.send(&wire.FromAbove{Message: &wire.FromAbove_Question{Question: question}})
	select {
	case got := <-answer:
		if got.GetError() != "" {
			return nil, errors.New(wire.Clip(got.GetError(), wire.MaxNotice))
		}
		return got, nil
	case <-l.ended:
		return nil, errEnded
	case <-time.After(patience):
		return nil, errors.New("it did not answer in time")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *Link) answered(answer *wire.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if waiter := l.waiting[answer.GetSerial()]; waiter != nil {
		waiter <- answer
		delete(l.waiting, answer.GetSerial())
	}
}
