package master

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// challengeTimeout is how long a session has to prove that it is alive when a newcomer claims its id.
const challengeTimeout = 3 * time.Second

// A sessionTable gives each id to one session at a time.
type sessionTable struct {
	mu      sync.Mutex
	holders map[string]*session
}

func (t *sessionTable) get(id string) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.holders[id]
}

func (t *sessionTable) all() []*session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.holders))
}

func (t *sessionTable) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.holders)
}

// claim gives the newcomer its id. It replaces a session that fails a ping, as one does whose
// minion restarted behind a middlebox; one that answers is another machine, and stays.
func (t *sessionTable) claim(ctx context.Context, newcomer *session) error {
	m, p := newcomer.master, newcomer.peer
	for {
		holder, err := t.take(newcomer, m.Config.MaxMinions)
		if holder == nil {
			return err
		}
		if survives := holder.survivesChallenge(ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if survives {
			return m.refuseClone(p, holder.peer.Address)
		}
	}
}

// survivesChallenge reports whether the session answers a ping. If it fails one, it has ended.
func (s *session) survivesChallenge(ctx context.Context) bool {
	challenge, cancel := context.WithTimeout(ctx, challengeTimeout)
	defer cancel()
	if s.ping(challenge, &wire.Ping{}) == nil || ctx.Err() != nil {
		return true
	}
	s.Close(errors.New("it failed a ping, and a new session replaces it"))
	<-s.ended
	return false
}

func (m *Master) refuseClone(p *link.Peer, connected string) error {
	m.log.Warn("conflict: a second machine has the id and key of a connected minion, and is refused",
		"minion", p.ID, "connected", connected, "refused", p.Address)
	m.fireClone(p, connected)
	m.Roster.NoteClone(p.ID, m.Keys.Owner(p.ID, p.Key), p.Address)
	return status.Errorf(codes.AlreadyExists, "conflict: another machine, at %s, is connected with this id and key", connected)
}

// take returns the id's holder, or makes s the holder if there is none.
func (t *sessionTable) take(s *session, limit int) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if holder := t.holders[s.peer.ID]; holder != nil {
		return holder, nil
	}
	if limit > 0 && len(t.holders) >= limit {
		s.master.fireAuthAs(s.peer, "full", true)
		return nil, status.Errorf(codes.ResourceExhausted, "the master is full: max_minions is %d", limit)
	}
	if t.holders == nil {
		t.holders = map[string]*session{}
	}
	t.holders[s.peer.ID] = s
	return nil, nil
}

func (t *sessionTable) release(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.holders, s.peer.ID)
	close(s.ended)
}
