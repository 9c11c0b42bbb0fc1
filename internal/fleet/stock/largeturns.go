package stock

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// One address has only a share of the turns, so that a host whose requests stall holds up no other.
const (
	maxLargeAtOnce      = 8
	maxLargeFromAddress = 2
)

// largeTurns bound the large requests that are in memory.
type largeTurns struct {
	all *semaphore.Weighted

	mu     sync.Mutex
	shares map[string]*semaphore.Weighted // by address, for those that have users
	users  counts                         // who hold a turn, or wait for one
}

func (t *largeTurns) take(ctx context.Context, address string) (end func(), err error) {
	share := t.join(address)
	if err = share.Acquire(ctx, 1); err == nil {
		if err = t.all.Acquire(ctx, 1); err == nil {
			return func() {
				t.all.Release(1)
				share.Release(1)
				t.leave(address)
			}, nil
		}
		share.Release(1)
	}
	t.leave(address)
	return nil, err
}

func (t *largeTurns) join(address string) *semaphore.Weighted {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shares == nil {
		t.shares = map[string]*semaphore.Weighted{}
	}
	if t.users.add(address, 1); t.shares[address] == nil {
		t.shares[address] = semaphore.NewWeighted(maxLargeFromAddress)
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
