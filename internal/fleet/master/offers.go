package master

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// roomForReturns bounds the bytes of large returns that have been asked for and are not yet stored.
	roomForReturns = 32 << 20

	// A return that has not arrived by then gives up its room, so that a slow link holds no one else up. It is still taken.
	invitationLife = 2 * time.Second

	// Past this many offers of one session that wait for room, its next are asked for at once.
	maxOffers = 1000
)

// An invitation is a large return that waits for room, or has it.
type invitation struct{ arrived, stored chan struct{} }

func (s *session) takeOffer(ctx context.Context, offer *wire.Offer) {
	m, jid := s.master, wire.Clip(offer.GetJid(), wire.MaxName)
	m.Jobs.Started(jid, s.peer.ID, s.owner)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.invited[jid] != nil:
		return
	case len(s.invited) >= maxOffers:
		s.askFor(jid)
		return
	case s.invited == nil:
		s.invited = map[string]*invitation{}
	}
	i := &invitation{make(chan struct{}), make(chan struct{})}
	s.invited[jid] = i
	m.workers.Go(func() { s.invite(ctx, jid, min(max(offer.GetSize(), 0), roomForReturns), i) })
}

func (s *session) invite(ctx context.Context, jid string, size int64, i *invitation) {
	if s.master.room.Acquire(ctx, size) != nil {
		return
	}
	defer s.master.room.Release(size)
	s.askFor(jid)
	select {
	case <-i.arrived:
		<-i.stored
	case <-time.After(invitationLife):
		s.arrived(jid)() // It may end a later invitation, which then waits for this.
	case <-ctx.Done():
	}
}

func (s *session) askFor(jid string) {
	s.out.send(&wire.FromMaster{Message: &wire.FromMaster_Resend{Resend: jid}})
}

// arrived ends a return's invitation, if it has one. Its room is free once leave is called.
func (s *session) arrived(jid string) (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.invited[jid]
	if i == nil {
		return func() {}
	}
	delete(s.invited, jid)
	close(i.arrived)
	return func() { close(i.stored) }
}
