package minion

import (
	"sync"
	"time"
)

const (
	busyAfter = 50 * time.Millisecond
	restAfter = 2 * time.Second
)

// A Pace fits a process's share of its host to its work.
type Pace interface {
	Busy()    // jobs have been running for a while
	Resting() // none has for a while
}

// A pacer counts the running jobs for a Pace. A nil pacer does nothing.
type pacer struct {
	mu         sync.Mutex
	running    int
	busy, rest *time.Timer
}

func newPacer(pace Pace) *pacer {
	if pace == nil {
		return nil
	}
	p := &pacer{busy: time.AfterFunc(busyAfter, pace.Busy), rest: time.AfterFunc(restAfter, pace.Resting)}
	p.busy.Stop()
	return p
}

func (p *pacer) jobBegan() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running++; p.running == 1 {
		p.rest.Stop()
		p.busy.Reset(busyAfter)
	}
}

func (p *pacer) jobEnded() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running--; p.running == 0 {
		p.busy.Stop()
		p.rest.Reset(restAfter)
	}
}
