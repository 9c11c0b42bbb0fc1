package stock

import (
	"container/list"
	"context"
	"sync"
)

// A lobby lets so many sign in at once, and of those who wait, the newest first.
//
// A minion gives a sign-in five seconds, then hangs up and sends another. In order of arrival, a long
// queue would serve only those who are about to hang up, and the work would be lost each time.
// Each who waits is a connection, and leaves with it.
type lobby struct {
	mu      sync.Mutex
	room    int
	waiting list.List // a channel for each, which is closed to let it in
}

func (l *lobby) enter(ctx context.Context) error {
	l.mu.Lock()
	if l.room > 0 {
		l.room--
		l.mu.Unlock()
		return nil
	}
	admitted := make(chan struct{})
	place := l.waiting.PushBack(admitted)
	l.mu.Unlock()
	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-admitted:
		l.passOn()
	default:
		l.waiting.Remove(place)
	}
	return ctx.Err()
}

func (l *lobby) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.passOn()
}

func (l *lobby) passOn() {
	if newest := l.waiting.Back(); newest != nil {
		close(l.waiting.Remove(newest).(chan struct{}))
	} else {
		l.room++
	}
}
