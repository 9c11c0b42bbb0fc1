package minion

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/version"
)

// A session is the minion's side of one live link.
type session struct {
	*master
	via    *route
	log    *slog.Logger
	link   *link.Conn
	stream wire.Link_SessionClient
	ended  chan struct{}
	left   atomic.Bool // the minion has ended it by choice
	opened atomic.Bool // the master has welcomed it

	hasPillar chan struct{} // closed by the first delivery
	mine      mineKeeper

	// The master's clock read clockMs at welcomed.
	clockMs  int64
	welcomed time.Time

	// Grains are read under this lock too, so a later message never carries older ones.
	sending sync.Mutex
	serial  uint64

	mu      sync.Mutex
	waiting map[uint64]chan error // for replies, by serial
}

// serve runs a session until it ends. Jobs get ctx, so they outlive the session.
func (m *master) serve(ctx context.Context, via *route, conn *link.Conn) error {
	stream, err := conn.Session(ctx)
	if err != nil {
		return err
	}
	s := &session{master: m, via: via, log: via.log, link: conn, hasPillar: make(chan struct{}), stream: stream, ended: make(chan struct{})}
	defer close(s.ended)
	defer m.session.Store(nil)
	held := s.hello()
	for {
		envelope, err := stream.Recv()
		if err != nil && s.left.Load() {
			if !m.agent.stopping.Load() {
				s.log.Info("left the master for another")
			}
			return nil // The master has closed its side in turn.
		} else if err != nil {
			return err
		}
		if welcome := envelope.GetWelcome(); welcome != nil {
			s.clockMs, s.welcomed = welcome.GetClockMs(), time.Now()
			s.opened.Store(true)
			s.log.Info("connected to the master")
			m.agent.jobs.Go(func() {
				if m.agent.isRestarting() {
					s.announce()
				}
				for _, ret := range held {
					s.sendReturn(ret)
				}
			})
		}
		if s.welcomed.IsZero() {
			return errors.New("the master did not open the session with a welcome")
		}
		s.handle(ctx, envelope)
		if via.failover && envelope.GetJob() == nil {
			m.agent.jobs.Go(s.leaveIfDone)
		}
	}
}

// leaveIfDone closes the minion's side of a session that is no longer wanted. A job that is already
// on its way is still run, and the minion comes back with its return.
func (s *session) leaveIfDone() {
	if s.via.isDone() {
		s.leave()
	}
}

// leave has the master end the session, once it has read all that was sent.
func (s *session) leave() {
	_, held := s.agent.journal.Held(s.name)
	for _, ret := range held {
		if ret.IsLarge() { // It may have been offered, and cannot wait to be asked for.
			s.sendWhole(ret)
		}
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	s.left.Store(true)
	_ = s.stream.CloseSend() // It never fails.
}

// hello opens the session, and returns the returns that the master has yet to store.
// The session is published first: a grain change or a return from now on follows the hello, and
// an earlier one is covered by it.
func (s *session) hello() []*wire.Return {
	s.agent.noticeEdits()
	s.sending.Lock()
	defer s.sending.Unlock()
	s.session.Store(s)
	s.told.Store(s.agent.grains.current())
	running, held := s.agent.journal.Held(s.name)
	heldJIDs := make([]string, len(held))
	for i, ret := range held {
		heldJIDs[i] = ret.GetJid()
	}
	s.sendLocked(&wire.FromMinion{Message: &wire.FromMinion_Hello{Hello: &wire.Hello{
		Grains: s.told.Load().packed, Running: running, Held: heldJIDs, Version: version.Brine, PillarEnv: s.agent.pillarEnv(fn.PillarRequest{}),
	}}})
	return held
}

// handle must not block on the link: if both sides did, neither would read.
func (s *session) handle(ctx context.Context, envelope *wire.FromMaster) {
	a := s.agent
	switch message := envelope.GetMessage().(type) {
	case *wire.FromMaster_Job:
		now := s.clockMs + time.Since(s.welcomed).Milliseconds()
		a.jobs.Go(func() { s.takeJob(ctx, message.Job, now) })
	case *wire.FromMaster_Reply:
		s.takeReply(message.Reply)
	case *wire.FromMaster_Pillar:
		s.takePillar(ctx, message.Pillar)
	case *wire.FromMaster_Follow:
		s.follow(message.Follow)
	case *wire.FromMaster_Ping:
		a.jobs.Go(func() { s.answerPing(ctx, message.Ping) })
	case *wire.FromMaster_Resend:
		a.jobs.Go(func() { s.sendWhole(a.journal.Return(s.name, message.Resend)) })
	}
	for _, jid := range envelope.GetStored() {
		if err := a.journal.Stored(s.name, jid); err != nil {
			s.log.Error("the job journal is failing", "error", err)
		}
	}
}

func (s *session) send(message *wire.FromMinion) {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.sendLocked(message)
}

func (s *session) sendLocked(message *wire.FromMinion) {
	if !s.left.Load() {
		_ = s.stream.Send(message) // A failure ends the stream, and Recv gives the cause.
	}
}

// sendReturn only offers a large return, so that a whole fleet's are never in the master's memory at once.
func (s *session) sendReturn(ret *wire.Return) {
	if ret.IsLarge() {
		s.send(&wire.FromMinion{Message: &wire.FromMinion_Offer{Offer: &wire.Offer{Jid: ret.GetJid(), Size: int64(len(ret.GetResult().GetValue()))}}})
	} else {
		s.sendWhole(ret)
	}
}

func (s *session) sendWhole(ret *wire.Return) {
	if ret != nil {
		s.send(&wire.FromMinion{Message: &wire.FromMinion_Return{Return: ret}})
	}
}

func (s *session) answerPing(ctx context.Context, ping *wire.Ping) {
	if key := ping.GetMasterKey(); key != nil {
		if err := s.link.Repin(key); err != nil {
			s.log.Error("the master has announced a new key", "error", err)
			return
		}
	}
	if ping.GetWantGrains() {
		s.agent.logProblems(s.agent.grains.collect(ctx))
		_ = s.sync(ctx, true) // The master knows of any failure.
	}
	if ping.GetWantMine() && s.agent.cfg.MineEnabled {
		s.updateMine(ctx)
	}
	s.send(&wire.FromMinion{Message: &wire.FromMinion_Pong{Pong: ping.GetSerial()}})
}

// sendUpdate asks for a fresh pillar, after the current grains if withGrains. If stored is not
// nil, it gets the master's answer.
func (s *session) sendUpdate(withGrains bool, stored chan error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.serial++
	update := &wire.GrainsUpdate{Serial: s.serial}
	if withGrains {
		s.told.Store(s.agent.grains.current())
		update.Grains = s.told.Load().packed
	}
	if stored != nil {
		s.expectReply(stored)
	}
	s.sendLocked(&wire.FromMinion{Message: &wire.FromMinion_Grains{Grains: update}})
}

// expectReply is for the latest serial. The caller holds sending.
func (s *session) expectReply(stored chan error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = map[uint64]chan error{}
	}
	s.waiting[s.serial] = stored
}

// request returns when the master has stored what it asks.
func (s *session) request(ctx context.Context, request *wire.Request) error {
	stored := make(chan error, 1)
	s.sending.Lock()
	s.serial++
	request.Serial = s.serial
	s.expectReply(stored)
	s.sendLocked(&wire.FromMinion{Message: &wire.FromMinion_Request{Request: request}})
	s.sending.Unlock()
	return s.awaitReply(ctx, stored)
}

func (s *session) awaitReply(ctx context.Context, stored <-chan error) error {
	select {
	case err := <-stored:
		return err
	case <-s.ended:
		return errNoSession
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A pillarError is why the master could not render the pillar. It did store the grains.
type pillarError string

func (e pillarError) Error() string { return string(e) }

func (s *session) takeReply(reply *wire.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.waiting[reply.GetSerial()]
	delete(s.waiting, reply.GetSerial())
	switch {
	case stored == nil:
	case reply.GetError() != "":
		stored <- errors.New(reply.GetError())
	case reply.GetPillarError() != "":
		stored <- pillarError(reply.GetPillarError())
	default:
		stored <- nil
	}
}
