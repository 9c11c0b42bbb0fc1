package stock

import (
	"context"
	"sync"
)

// One address has only a share of the turns, so that a host whose requests stall holds up no other.
const (
	maxLargeAtOnce      = 8
	maxLargeFromAddress = 2
)

// largeTurns bound the large requests that are in memory.
type largeTurns struct {
	all turns

	mu     sync.Mutex
	shares map[string]turns // by address, for those that have users
	users  counts           // who hold a turn, or wait for one
}

func (t *largeTurns) take(ctx context.Context, address string) (end func(), err error) {
	share := t.join(address)
	if err = share.take(ctx); err == nil {
		if err = t.all.take(ctx); err == nil {
			return func() {
				t.all.end()
				share.end()
				t.leave(address)
			}, nil
		}
		share.end()
	}
	t.leave(address)
	return nil, err
}

func (t *largeTurns) join(address string) turns {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shares == nil {
		t.shares = map[string]turns{}
	}
	if t.users.add(address, 1); t.shares[address] == nil {
		t.shares[address] = make(turns, maxLargeFromAddress)
	}
	return t.shares[address]
}

func (t *largeTurns) leave(address string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.users.add(address, -1); t.users[address] == 0 {
		delete(t.shares, address)
	}
}
