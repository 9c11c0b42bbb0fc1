package master

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// A job is good for its timeout and this much more; a minion refuses it after that.
	jobLife = 2 * time.Minute

	// resendAfter is the pause before a return that could not be stored is asked for again.
	resendAfter = 2 * time.Second

	// Jobs that a minion lists past this many show as lost, rather than running, until they return.
	maxRunning = 10_000

	// With this many messages waiting for a render or the store, a session reads no more.
	maxWaiting = 256
)

// A session is the master's side of the link to one connected minion.
type session struct {
	master *Master
	peer   *link.Peer
	owner  []byte // of the peer's key
	out    outbox
	ended  chan struct{} // closed once the roster and the jobs have let go of it

	// The wall clock read clockMs at opened. Jobs expire by that reading, so a later jump ends none.
	clockMs int64
	opened  time.Time

	run         string // the member's, when it opened
	pillarEnv   *wire.PillarEnv
	restartWait time.Duration // as announced; only the goroutine that receives uses it
	waiting     chan struct{} // has a token for each message that waits

	mu         sync.Mutex
	running    map[string]bool          // jobs from before the session
	pings      map[uint64]chan struct{} // by serial; closed by the pong
	invited    map[string]*invitation   // by jid
	serial     uint64
	pillarHash []byte // of the last that was sent
}

func (s *linkServer) Session(stream wire.Link_SessionServer) error {
	m, p := s.master, link.PeerOf(stream.Context())
	impatience := time.AfterFunc(link.HandshakeTimeout, p.Close)
	first, err := stream.Recv()
	impatience.Stop()
	if err != nil {
		return err
	}
	minion := m.minionAt(p)
	if minion == nil {
		return errNotAccepted
	}
	hello := first.GetHello()
	grains, err := m.Roster.Decode(p.ID, hello.GetGrains())
	if err != nil {
		return status.Errorf(codes.InvalidArgument, "a session must open with grains: %v", err)
	}

	this := newSession(m, p, minion.Key, stream, append(hello.GetRunning(), hello.GetHeld()...))
	if err := m.sessions.claim(stream.Context(), this); err != nil {
		return err
	}
	if err := m.member.claim(stream.Context(), this); err != nil {
		m.sessions.release(this)
		return err
	}
	defer func() {
		this.out.close()
		this.disconnect(s.stopping.Err() != nil || this.run != m.member.run())
		m.sessions.release(this)
	}()

	if m.Keys.Owner(p.ID, p.Key) == nil { // Its key may have ended before the session could be found and closed.
		return errNotAccepted
	}

	// The welcome is queued before any job can be, and leaves once the minion can be targeted.
	this.out.send(&wire.FromMaster{Message: &wire.FromMaster_Welcome{Welcome: &wire.Welcome{ClockMs: this.clockMs}}})
	this.pillarEnv = hello.GetPillarEnv()
	arrival := roster.Arrival{Session: this, Run: this.run, Grains: grains.For(this.pillarEnv), Address: p.Address, Version: wire.Clip(hello.GetVersion(), wire.MaxName)}
	m.pillars.after(p.ID, func() { err = m.Roster.Connect(p.ID, this.owner, arrival) })
	if errors.Is(err, roster.ErrNotAccepted) {
		return errNotAccepted
	} else if err != nil {
		m.log.Error("a minion's facts are only in memory", "minion", p.ID, "error", err)
	}
	m.Jobs.Connected(p.ID, this.owner)
	this.out.open()

	m.log.Info("minion connected", "minion", p.ID, "address", p.Address)
	err = this.receive(stream)
	m.log.Info("minion disconnected", "minion", p.ID, "cause", err)
	return err
}

func newSession(m *Master, p *link.Peer, owner []byte, stream wire.Link_SessionServer, running []string) *session {
	s := &session{master: m, peer: p, owner: owner, run: m.member.run(), ended: make(chan struct{}), waiting: make(chan struct{}, maxWaiting)}
	s.clockMs, s.opened = clock.Now().UnixMilli(), time.Now()
	s.out.stream, s.out.fail = stream, s.Close
	// A return puts off the next heartbeat, so its acknowledgement must come well within one.
	s.out.acknowledgeAfter = min(maxAcknowledgeAfter, m.Config.HeartbeatInterval/4)
	running = running[:min(len(running), maxRunning)]
	if len(running) > 0 {
		s.running = make(map[string]bool, len(running))
	}
	for _, jid := range running {
		if _, wellFormed := jobs.StartTime(jid); wellFormed {
			s.running[jid] = true
		}
	}
	return s
}

// receive handles the minion's messages in order, until the session ends.
func (s *session) receive(stream wire.Link_SessionServer) error {
	m, id, key := s.master, s.peer.ID, s.owner
	for {
		envelope, err := stream.Recv()
		if err != nil {
			return err
		}
		switch message := envelope.GetMessage().(type) {
		case *wire.FromMinion_Return:
			if _, wellFormed := jobs.StartTime(message.Return.GetJid()); !wellFormed {
				return status.Error(codes.InvalidArgument, "a return needs a jid")
			}
			s.takeReturn(message.Return)
		case *wire.FromMinion_Request:
			s.takeRequest(stream.Context(), message.Request)
		case *wire.FromMinion_Offer:
			s.takeOffer(stream.Context(), message.Offer)
		case *wire.FromMinion_Started:
			m.Jobs.Started(message.Started, id, key)
		case *wire.FromMinion_Stale:
			s.takeStale(message.Stale)
		case *wire.FromMinion_Grains:
			s.takeGrains(message.Grains)
		case *wire.FromMinion_Restarting:
			s.takeRestarting(message.Restarting)
		case *wire.FromMinion_Postponed:
			m.Jobs.Postponed(message.Postponed, id, key)
		case *wire.FromMinion_Output:
			s.takeOutput(message.Output)
		case *wire.FromMinion_Pong:
			s.takePong(message.Pong)
		}
	}
}

// aside does work that may wait, and meanwhile lets the session read on.
func (s *session) aside(work func()) {
	s.waiting <- struct{}{}
	s.master.workers.Go(func() {
		work()
		<-s.waiting
	})
}

func (s *session) afterRender(r *render, then func()) {
	s.aside(func() {
		<-r.done
		then()
	})
}

func (s *session) takeRequest(ctx context.Context, request *wire.Request) {
	s.aside(func() {
		reply := &wire.Reply{Serial: request.GetSerial()}
		_, err := answer(ctx, s.master, func(ctx context.Context, minion *roster.Minion) (*wire.Empty, error) {
			if start := request.GetStart(); start != nil {
				return nil, s.master.fireStart(ctx, minion, start)
			}
			return nil, s.master.changeMine(minion, request.GetMine())
		})
		if err != nil {
			reply.Error = status.Convert(err).Message()
		}
		s.out.send(&wire.FromMaster{Message: &wire.FromMaster_Reply{Reply: reply}})
	})
}

func (s *session) takeGrains(update *wire.GrainsUpdate) {
	m, stored := s.master, &wire.Reply{Serial: update.GetSerial()}
	rendering := m.pillars.after(s.peer.ID, func() {
		if len(update.GetGrains()) == 0 {
			return
		}
		if err := m.setGrains(s.peer, update.GetGrains(), s.pillarEnv); err != nil {
			m.log.Error("a minion's grains were not stored", "minion", s.peer.ID, "error", err)
			stored.Error = wire.Text(err.Error())
		}
	})
	s.afterRender(rendering, func() {
		if rendering.err != nil {
			stored.PillarError = wire.Text(rendering.err.Error())
		}
		s.out.send(&wire.FromMaster{Message: &wire.FromMaster_Reply{Reply: stored}})
	})
}

// takeStale decides again about a job, on the new grains and the pillar that follows from them.
func (s *session) takeStale(jid string) {
	m := s.master
	decide := func() { m.Jobs.Stale(jid, s.peer.ID, s.owner) }
	if m.Jobs.ReadsPillar(jid) {
		s.afterRender(m.pillars.refresh(s.peer.ID), decide)
	} else {
		decide()
	}
}

func (s *session) takeReturn(ret *wire.Return) {
	jid := ret.GetJid()
	ret = &wire.Return{Jid: jid, Result: ret.GetResult().Clipped(), Unfinished: wire.Clip(ret.GetUnfinished(), wire.MaxNotice)}
	leave := s.arrived(jid)
	s.master.Jobs.Return(s.peer.ID, s.owner, ret, func(err error) {
		if leave(); err != nil {
			time.AfterFunc(resendAfter, func() { s.askFor(jid) })
			return
		}
		s.returned(jid)
		s.out.acknowledge(jid)
	})
}

func (s *session) returned(jid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, jid)
}

// SendJob implements roster.Session.
func (s *session) SendJob(job *wire.JobRecord, timeout time.Duration, grainsHash []byte) {
	s.out.send(&wire.FromMaster{Message: &wire.FromMaster_Job{Job: &wire.Job{
		Jid:        job.GetJid(),
		Recipient:  s.peer.ID,
		ExpiresMs:  s.clockMs + (time.Since(s.opened) + timeout + jobLife).Milliseconds(),
		Calls:      job.GetCalls(),
		GrainsHash: grainsHash,
		Follow:     s.master.follows.wants(job, s),
		User:       job.GetUser(),
		Target:     wire.Clip(job.GetTarget().GetExpr(), wire.MaxShownTarget),
		TargetType: job.GetTarget().GetType(),
	}}})
}

// Running implements roster.Session.
func (s *session) Running(jid string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running[jid]
}

// FetchGrains implements roster.Session.
func (s *session) FetchGrains(ctx context.Context) error {
	return s.ping(ctx, &wire.Ping{WantGrains: true})
}

// FetchMine implements roster.Session.
func (s *session) FetchMine(ctx context.Context) error {
	return s.ping(ctx, &wire.Ping{WantMine: true})
}

// SendPillar implements roster.Session.
func (s *session) SendPillar(packed []byte, failure string) {
	hash := roster.PillarHash(packed)
	s.mu.Lock()
	defer s.mu.Unlock()
	if bytes.Equal(hash, s.pillarHash) {
		packed = nil
	} else if packed != nil {
		s.pillarHash = hash
	}
	s.out.send(&wire.FromMaster{Message: &wire.FromMaster_Pillar{Pillar: &wire.Pillar{Value: packed, Error: failure}}})
}

// Close implements roster.Session.
func (s *session) Close(reason error) {
	s.master.log.Info("closing a minion's session", "minion", s.peer.ID, "cause", reason)
	s.peer.Close()
}

var errSessionEnded = errors.New("the minion's session ended")

// ping returns when the minion has answered, and so when all that it sent before has been handled.
func (s *session) ping(ctx context.Context, ping *wire.Ping) error {
	answered := make(chan struct{})
	s.mu.Lock()
	s.serial++
	serial := s.serial
	if s.pings == nil {
		s.pings = map[uint64]chan struct{}{}
	}
	s.pings[serial] = answered
	s.mu.Unlock()
	defer s.takePong(serial)

	ping.Serial = serial
	s.out.send(&wire.FromMaster{Message: &wire.FromMaster_Ping{Ping: ping}})
	select {
	case <-answered:
		return nil
	case <-s.ended:
		return errSessionEnded
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) takePong(serial uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answered := s.pings[serial]; answered != nil {
		close(answered)
		delete(s.pings, serial)
	}
}
