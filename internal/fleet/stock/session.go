package stock

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxUnread bounds what the master has yet to read from a session. Past it, senders wait.
const maxUnread = 16

// A session is a bound subscriber, as the master's side of a Link session sees it.
type session struct {
	grpc.ServerStream // nil: the master uses only the methods below

	sub     *subscriber
	server  *Server
	account *account
	ctx     context.Context
	env     *wire.PillarEnv
	inbox   chan *wire.FromMinion

	fetching   sync.Mutex // held from asking for grains until they are stored, so that they are stored in order
	wantsFetch atomic.Bool
	grainsHash atomic.Pointer[[]byte]
	stored     chan *wire.Reply

	mu   sync.Mutex
	jobs map[string]*job
}

func newSession(sub *subscriber, a *account, hello *wire.Hello) *session {
	s := &session{
		sub: sub, server: sub.server, account: a, env: hello.GetPillarEnv(), jobs: map[string]*job{},
		inbox: make(chan *wire.FromMinion, maxUnread), stored: make(chan *wire.Reply, 1),
	}
	s.grainsHash.Store(new(wire.GrainsHash(hello.GetGrains())))
	s.inbox <- &wire.FromMinion{Message: &wire.FromMinion_Hello{Hello: hello}}
	for _, jid := range hello.GetRunning() {
		s.adopt(jid)
	}
	return s
}

// Context implements wire.Link_SessionServer.
func (s *session) Context() context.Context { return s.ctx }

// Recv implements wire.Link_SessionServer.
func (s *session) Recv() (*wire.FromMinion, error) {
	select {
	case message := <-s.inbox:
		return message, nil
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	}
}

func (s *session) tell(message *wire.FromMinion) {
	select {
	case s.inbox <- message:
	case <-s.ctx.Done():
	}
}

// Send implements wire.Link_SessionServer. It may wait for the network; the master's queue for the session is bounded.
func (s *session) Send(envelope *wire.FromMaster) error {
	switch message := envelope.GetMessage().(type) {
	case *wire.FromMaster_Welcome:
		s.bind()
	case *wire.FromMaster_Job:
		s.sendJob(message.Job)
	case *wire.FromMaster_Reply:
		if reply := message.Reply; reply.GetSerial() != startSerial {
			s.stored <- reply
		} else if reply.GetError() != "" {
			s.server.Log.Warn("a minion's start events were not fired", "minion", s.account.id, "error", reply.GetError())
		}
	case *wire.FromMaster_Ping:
		s.server.workers.start(func() { s.answerPing(message.Ping) })
	}
	return context.Cause(s.ctx)
}

// bind is called once the master has given the session its id.
func (s *session) bind() {
	a := s.account
	a.mu.Lock()
	if s.ctx.Err() == nil {
		a.session = s
	}
	a.mu.Unlock()
	s.announce()
}

func (s *session) unbind() {
	s.sub.end(nil)
	a := s.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == s {
		a.session = nil
	}
}

func (s *session) answerPing(ping *wire.Ping) {
	pong := &wire.FromMinion{Message: &wire.FromMinion_Pong{Pong: ping.GetSerial()}}
	var err error
	if ping.GetWantGrains() {
		if _, err = s.ask(call{"saltutil.refresh_grains", fn.Args{Keyword: data.MapOf("refresh_pillar", false)}}); err == nil {
			err = s.awaitDaemon()
		}
		if err == nil {
			err = s.fetchGrains(false)
		}
	}
	if ping.GetWantMine() && err == nil {
		_, err = s.ask(callOf("mine.update"))
	}
	if err == nil {
		s.sub.ping(func() { s.tell(pong) })
	}
}

// ask returns the value of an errand.
func (s *session) ask(question call) (data.Value, error) {
	answer, err := s.sub.run(s.account.id, errandPatience, question)
	if err != nil {
		return nil, err
	}
	return answer.Value("return"), nil
}

// awaitDaemon returns when the minion's daemon has reloaded its grains, if a job has asked it to. A job asks
// on the minion's own event bus, which the next job can overtake; this function goes the same way, and waits.
func (s *session) awaitDaemon() error {
	_, err := s.ask(callOf("beacons.list"))
	return err
}

// holds reports whether the master has these grains for the minion.
func (s *session) holds(grains []byte) bool {
	return bytes.Equal(*s.grainsHash.Load(), wire.GrainsHash(grains))
}

// uses reports whether the minion's usual pillar comes from these environments.
func (s *session) uses(env *wire.PillarEnv) bool {
	return env.GetSaltenv() == s.env.GetSaltenv() && env.GetPillarenv() == s.env.GetPillarenv()
}

// fetchGrainsSoon has at most one fetch waiting, however often it is called.
func (s *session) fetchGrainsSoon() {
	if !s.wantsFetch.Swap(true) {
		s.server.workers.start(func() { s.warnUnlessEnded(s.fetchGrains(false)) })
	}
}

func (s *session) warnUnlessEnded(err error) {
	if id := s.account.id; err != nil && s.ctx.Err() == nil {
		s.server.complaints.warn(id, "a Salt minion's grains could not be fetched", "minion", id, "cause", err)
	}
}

// fetchGrains returns when the daemon's grains are stored, and the pillar that follows from them.
// If they are unchanged, pillar is rendered again only with render.
func (s *session) fetchGrains(render bool) error {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	s.wantsFetch.Store(false)
	items, err := s.ask(callOf("grains.items"))
	if err != nil {
		return err
	}
	update := &wire.GrainsUpdate{}
	grains, err := s.account.grainsFrom(loadOf(items))
	switch {
	case err == nil && !s.holds(grains):
		update.Grains = grains
	case !render: // A minion that refuses, and has reported nothing new, keeps the grains that it had.
		return nil
	}
	s.tell(&wire.FromMinion{Message: &wire.FromMinion_Grains{Grains: update}})
	select {
	case stored := <-s.stored:
		if stored.GetError() != "" {
			s.grainsHash.Store(new([]byte))
			return errors.New(stored.GetError())
		} else if len(update.GetGrains()) > 0 {
			s.grainsHash.Store(new(wire.GrainsHash(grains)))
		}
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}
