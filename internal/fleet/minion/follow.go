package minion

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	// A job keeps at least this much of its latest output, and at most twice that.
	keptUnfollowed = 32 << 10
	keptFollowed   = 512 << 10

	// followPause gathers lines that come one by one into fewer messages.
	followPause = 20 * time.Millisecond
)

// A backlog is the end of what a job has shown. The job never waits for a follower: the oldest lines go.
type backlog struct {
	mu    sync.Mutex
	text  []byte
	start int64 // the offset of text in all that was shown
	pump  *pump // nil unless the job is followed
	over  bool
}

// A pump sends a backlog down one session.
type pump struct {
	next int64 // the offset to send; the backlog's lock guards it
	wake chan struct{}
	stop context.CancelFunc
	done chan struct{}
}

func (b *backlog) add(lines []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := keptUnfollowed
	if b.text = append(b.text, lines...); b.pump != nil {
		kept = keptFollowed
		b.pump.nudge()
	}
	if len(b.text) > 2*kept {
		cut := len(b.text) - kept
		cut += bytes.IndexByte(b.text[cut:], '\n') + 1
		b.text, b.start = append(b.text[:0], b.text[cut:]...), b.start+int64(cut)
	}
}

func (p *pump) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// take returns the next piece for a pump. With nothing new it has no text.
func (b *backlog) take(p *pump) (piece *wire.Output, over bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	offset := max(p.next, b.start)
	text := b.text[offset-b.start:]
	if len(text) > wire.MaxOutputPiece {
		text = text[:wire.MaxOutputPiece]
		if end := bytes.LastIndexByte(text, '\n'); end >= 0 {
			text = text[:end+1]
		}
	}
	p.next = offset + int64(len(text))
	return &wire.Output{Offset: offset, Text: slices.Clone(text)}, b.over
}

// follow starts or stops sending a job's output. Only the master that sent the job may have it.
func (s *session) follow(request *wire.Follow) {
	for _, j := range s.agent.running.all() {
		if j.sender == s.master && j.about.GetJid() == request.GetJid() {
			j.followOn(s, !request.GetStop())
		}
	}
}

// followOn replaces any earlier follower, and starts again from the oldest line.
func (j *runningJob) followOn(s *session, wanted bool) {
	b := &j.output
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.over {
		return
	}
	if b.pump != nil {
		b.pump.stop()
	}
	if b.pump = nil; !wanted {
		return
	}
	ctx, stop := context.WithCancel(s.stream.Context())
	p := &pump{wake: make(chan struct{}, 1), stop: stop, done: make(chan struct{})}
	b.pump = p
	s.agent.jobs.Go(func() {
		defer close(p.done)
		defer stop()
		for first := true; ctx.Err() == nil; first = false {
			piece, over := b.take(p)
			if piece.Jid = j.about.GetJid(); len(piece.GetText()) > 0 || (first && !over) { // The first also says that it was heard.
				s.send(&wire.FromMinion{Message: &wire.FromMinion_Output{Output: piece}})
			}
			switch size := len(piece.GetText()); {
			case over && size == 0:
				return
			case over || size > wire.MaxOutputPiece/2:
			case size > 0:
				sleep(ctx, time.After(followPause))
			default:
				select {
				case <-p.wake:
				case <-ctx.Done():
				}
			}
		}
	})
}

// finish returns when the last lines have been sent, so that they come before the job's return.
func (b *backlog) finish() {
	b.mu.Lock()
	p := b.pump
	b.over = true
	if b.mu.Unlock(); p != nil {
		p.nudge()
		<-p.done
	}
}
