package master

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// challengeTimeout is how long a session has to prove that it is alive when a newcomer claims its id.
const challengeTimeout = 3 * time.Second

// A sessionTable gives each id to one session at a time.
type sessionTable struct {
	mu      sync.Mutex
	holders map[string]*session
}

func (t *sessionTable) has(id string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.holders[id] != nil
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
		challenge, cancel := context.WithTimeout(ctx, challengeTimeout)
		err = holder.ping(challenge, &wire.Ping{})
		cancel()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			m.log.Warn("conflict: a second machine has the id and key of a connected minion, and is refused",
				"minion", p.ID, "connected", holder.peer.Address, "refused", p.Address)
			m.Roster.NoteClone(p.ID, p.Key, p.Address)
			return status.Errorf(codes.AlreadyExists, "conflict: another machine, at %s, is connected with this id and key", holder.peer.Address)
		}
		holder.Close(errors.New("it failed a ping, and a new session replaces it"))
		<-holder.ended
	}
}

// take returns the id's holder, or makes s the holder if there is none.
func (t *sessionTable) take(s *session, limit int) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if holder := t.holders[s.peer.ID]; holder != nil {
		return holder, nil
	}
	if limit > 0 && len(t.holders) >= limit {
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
